"""Root's state that outlives a reboot. A disk can hang, so only a probe may use this.

The copy in memory is read first, and serves alone while the disk is full or read-only.
"""

import os
import stat
from contextlib import suppress
from typing import Optional

from nodecheck.model.record import Record
from nodecheck.system import state
from nodecheck.system.private import read_private, write_private

FOLDER = "/var/lib/nodecheck"


class Unreadable(Exception):
    """There is a copy, or there may be one, and it is of no use."""

    def __init__(self, reason: str, is_damaged: bool) -> None:
        super().__init__(reason)
        self.is_damaged = is_damaged  # or of a later format; else it could not be reached


def read_copy(folder: str, file: str, kind: type[state.State]) -> Optional[state.State]:
    """None if there is none. Raises Unreadable."""
    path = f"{folder}/{file}"
    try:
        os.lstat(path)  # a folder that is not to be trusted may simply hold no copy
        return state.decoded(read_private(folder, file, 0), kind)[1]
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Unreadable(f"{path} cannot be read ({error.strerror or error})", False) from None
    except ValueError:
        raise Unreadable(f"{path} is damaged, or of a later version", True) from None


def read(file: str, kind: type[state.State]) -> state.State:
    """Empty only if there is no copy. Raises Unreadable if none of those there are is of use."""
    troubles = []
    for folder in (state.RUN_FOLDER, FOLDER):
        try:
            if (copy := read_copy(folder, file, kind)) is not None:
                return copy
        except Unreadable as trouble:
            troubles.append(trouble)
    if troubles:
        raise max(troubles, key=lambda trouble: trouble.is_damaged)
    return kind()


def load(file: str, kind: type[state.State]) -> state.State:
    """The same, where `flaw_of` is left to tell of a record that cannot be read."""
    with suppress(Unreadable):
        return read(file, kind)
    return kind()


def save(file: str, value: Record) -> None:
    """Raises OSError if not even the copy in memory can be written. `flaw_of` tells the rest."""
    write_copy(state.RUN_FOLDER, file, value)
    with suppress(OSError):
        write_copy(FOLDER, file, value)


def write_copy(folder: str, file: str, value: Record) -> None:
    """One that cannot be read is kept beside the new one. Raises OSError."""
    try:
        read_copy(folder, file, type(value))
    except Unreadable:
        _keep_aside(f"{folder}/{file}")
    write_private(folder, file, state.encoded(value), durably=folder == FOLDER)


def _keep_aside(path: str) -> None:
    """By a second name, so that it stays in force if the new one cannot be written."""
    status, spare, number = os.lstat(path), f"{path}.unreadable", 1
    while os.path.lexists(spare):
        if os.path.samestat(os.lstat(spare), status):
            return
        number += 1
        spare = f"{path}.unreadable.{number}"
    if stat.S_ISDIR(status.st_mode):
        os.rename(path, spare)
    else:
        os.link(path, spare, follow_symlinks=False)


def flaw_of(file: str, kind: type[Record]) -> str:
    """What a reboot would lose, or has lost; empty if nothing."""
    try:
        on_disk = read_copy(FOLDER, file, kind) or kind()
    except Unreadable as trouble:
        return str(trouble) if trouble.is_damaged or os.geteuid() == 0 else ""
    if load(file, kind) == on_disk:
        return ""
    return f"{FOLDER}/{file} is not up to date, so a reboot would undo the last change"
