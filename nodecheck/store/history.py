"""The node's history: its recent part in memory, and all of it on disk.

The hook's account and root each have both. A run reads only those in memory, which cannot hang.
"""

import os
import time
from contextlib import suppress

from nodecheck.model.history import History, HistoryUpdate
from nodecheck.model.record import replace
from nodecheck.store import HISTORY, RECENT_HISTORY
from nodecheck.store.cache import Cache, chosen_folder, folders_of
from nodecheck.store.durable import keep_aside
from nodecheck.store.format import DISK_FOLDER
from nodecheck.system.private import MAX_BYTES, locked, write_private


def disk_folder(uid: int, log: str) -> str:
    """LOG is the one place where any startd's hook may write, and which HTCondor leaves alone."""
    if chosen_folder() or uid == 0:
        return chosen_folder() or DISK_FOLDER
    return f"{log}/nodecheck" if log else ""


def add_in_memory(past: History, update: HistoryUpdate) -> History:
    for folder in folders_of(os.geteuid()):
        with suppress(OSError), locked(folder, RECENT_HISTORY.name):
            recent = RECENT_HISTORY.load(History).joined(past).after(update)
            _write(RECENT_HISTORY, folder, replace(recent, is_on_disk=False))
            return recent
    return past.after(update)  # the disk may yet take it


def add_on_disk(folder: str, recent: History, update: HistoryUpdate) -> None:
    with locked(folder, HISTORY.name):
        whole = recent.joined(_read_to_replace(folder)).after(replace(update, lost=()))
        _write(HISTORY, folder, whole)
    written = recent.bounded(now=update.time).episodes
    for memory in folders_of(os.geteuid()):
        with suppress(OSError), locked(memory, RECENT_HISTORY.name):
            if RECENT_HISTORY.load(History).episodes == written:  # or more has come
                _write(RECENT_HISTORY, memory, replace(whole.recent(update.time), is_on_disk=True))
            break


def _read_to_replace(folder: str) -> History:
    """A file that makes no sense is kept beside the new one: a later version may have made it."""
    try:
        return HISTORY.read_file(folder, os.geteuid(), History)[1]
    except ValueError:
        keep_aside(f"{folder}/{HISTORY.file}")
    except FileNotFoundError:
        pass
    return History()


def _write(record: Cache, folder: str, history: History) -> None:
    for share in (1, 0.5, 0.1, 0):
        if len(data := record.encode(history.bounded(share, time.time()))) <= MAX_BYTES:
            write_private(folder, record.file, data, durably=record is HISTORY)
            break
