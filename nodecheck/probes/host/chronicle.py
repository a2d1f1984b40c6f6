"""Keeps the node's history: its recent part in memory, and all of it on disk.

The hook's account and root each have both. A run reads only those in memory, which cannot hang.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from nodecheck.condor.knobs import Config
from nodecheck.model.chronicle import Chronicle, Look
from nodecheck.model.facts import Attempt, NotApplicable, Unavailable, known
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Request
from nodecheck.probes.host.accounts import Identities
from nodecheck.system import lasting, state
from nodecheck.system.private import MAX_BYTES, locked, read_private, write_private

_FILE, _RECENT_FILE = "history.json", "recent-history.json"
_USUAL_LOG = "/var/log/condor"


class Addition(Record):
    look: Look
    past: Chronicle  # as the run had it


class Noted(Record):
    recent: Chronicle


class Filed(Record):
    done: bool = True


class WholeHistory(Record):
    chronicle: Chronicle


@probe(deadline=3, quick=True)
def recall(request: Request, config: Attempt[Config], who: Attempt[Identities]) -> Chronicle:
    """the node's history"""
    own, others = _in_memory(os.geteuid()), [_in_memory(uid) for uid in _keepers(who)]
    if request.mode.periodic and own == Chronicle():  # the first run since the boot
        for folder in _own_folder_on_disk(config):
            _, kept = state.read(folder, _FILE, os.geteuid(), Chronicle) or (0, own)
            own = replace(kept, is_on_disk=False)
    recent = own.joined(*others).recent(time.time())
    is_on_disk = own.is_on_disk and set(recent.spells) <= set(own.spells)
    return replace(recent, is_on_disk=is_on_disk)


@probe(deadline=2, stretches=False)
def note_in_memory(addition: Addition) -> Noted:
    """the node's history, being noted"""
    for folder in state.folders_of(os.geteuid()):
        with suppress(OSError), locked(folder, "recent-history"):
            noted = _in_memory(os.geteuid()).joined(addition.past).after(addition.look)
            _write(folder, _RECENT_FILE, replace(noted, is_on_disk=False))
            return Noted(noted)
    return Noted(addition.past.after(addition.look))  # the disk may yet take it


@probe(deadline=4, stretches=False)
def file_away(addition: Addition, noted: Noted, config: Attempt[Config]) -> Filed:
    """the node's history, being written to disk"""
    look, uid = replace(addition.look, lost=()), os.geteuid()
    for folder in _own_folder_on_disk(config):
        with locked(folder, "history"):
            whole = noted.recent.joined(_read_to_replace(folder)).after(look)
            _write(folder, _FILE, whole, durably=True)
        filed = noted.recent.bounded(now=look.time).spells
        for memory in state.folders_of(uid):
            with suppress(OSError), locked(memory, "recent-history"):
                if _in_memory(uid).spells == filed:  # or more has come
                    _write(memory, _RECENT_FILE, replace(whole.recent(look.time), is_on_disk=True))
                break
    return Filed()


def _each_copy(config: Attempt[Config], who: Attempt[Identities]) -> list[Target]:
    """A disk that hangs must not hide the others."""
    return [Target(folder) for folder in ("memory", *dict(_folders_on_disk(config, who)))]


@probe(plan=_each_copy, deadline=5)
def read_history(target: Target, config: Attempt[Config], who: Attempt[Identities]) -> WholeHistory:
    """the history in {}"""
    if target.key == "memory":
        return WholeHistory(Chronicle().joined(*map(_in_memory, {os.geteuid(), *_keepers(who)})))
    try:
        os.stat(path := f"{target.key}/{_FILE}")
    except (FileNotFoundError, NotADirectoryError):
        raise NotApplicable(f"there is no {path}") from None
    except OSError as error:
        raise Unavailable(f"cannot read {path}: {error.strerror}") from None
    owner = dict(_folders_on_disk(config, who))[target.key]
    if not (copy := state.read(target.key, _FILE, owner, Chronicle)):
        raise Unavailable(f"{path} is damaged, another account's, or of a later version")
    return WholeHistory(copy[1])


def _keepers(who: Attempt[Identities]) -> set[int]:
    """The other accounts that keep one."""
    return ({0, who.condor.uid} if isinstance(who, Identities) else {0}) - {os.geteuid()}


def _in_memory(uid: int) -> Chronicle:
    copies = (state.read(one, _RECENT_FILE, uid, Chronicle) for one in state.folders_of(uid))
    return max(filter(None, copies), key=lambda copy: copy[0], default=(0, Chronicle()))[1]


def _folders_on_disk(config: Attempt[Config], who: Attempt[Identities]) -> list[tuple[str, int]]:
    """Each with its owner."""
    if chosen := state.chosen_folder():
        return [(chosen, os.geteuid())]
    log = known(config, Config({})).text("LOG") or _USUAL_LOG
    condor = who.condor.uid if isinstance(who, Identities) else os.geteuid()
    return [(lasting.FOLDER, 0), (f"{log}/nodecheck", condor)]


def _own_folder_on_disk(config: Attempt[Config]) -> Iterator[str]:
    """LOG is the one place where any startd's hook may write, and which HTCondor leaves alone."""
    if state.chosen_folder() or os.geteuid() == 0:
        yield state.chosen_folder() or lasting.FOLDER
    elif log := known(config, Config({})).text("LOG"):
        yield f"{log}/nodecheck"


def _read_to_replace(folder: str) -> Chronicle:
    """A file that makes no sense is kept beside the new one: a later version may have made it."""
    try:
        return state.decoded(read_private(folder, _FILE, os.geteuid()), Chronicle)[1]
    except ValueError:
        os.replace(f"{folder}/{_FILE}", f"{folder}/{_FILE}.unreadable")
    except FileNotFoundError:
        pass
    return Chronicle()


def _write(folder: str, file: str, chronicle: Chronicle, durably: bool = False) -> None:
    for share in (1, 0.5, 0.1, 0):
        if len(data := state.encoded(chronicle.bounded(share, time.time()))) <= MAX_BYTES:
            write_private(folder, file, data, durably)
            break
