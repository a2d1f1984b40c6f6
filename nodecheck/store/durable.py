"""Root's records that may not be lost. A disk can hang, so only a child may use them.

The copy in memory is read first, and serves alone while the disk is full or read-only. A copy that
cannot be read is never taken for an empty one, and never overwritten.
"""

import os
import stat
from contextlib import suppress
from typing import Optional

from nodecheck.model.record import Record
from nodecheck.store.format import DISK_FOLDER, RUN_FOLDER, Format, Value
from nodecheck.system.private import write_private


class Unreadable(Exception):
    """There is a copy, or there may be one, and it is of no use."""

    def __init__(self, reason: str, is_damaged: bool) -> None:
        super().__init__(reason)
        self.is_damaged = is_damaged  # or of a later version; else it could not be reached


class Order(Format):
    @property
    def path(self) -> str:
        return f"{RUN_FOLDER}/{self.file}"

    def read(self, kind: type[Value]) -> Value:
        """Empty only if there is no copy. Raises Unreadable if none of them is of use."""
        errors = []
        for folder in (RUN_FOLDER, DISK_FOLDER):
            try:
                if (copy := self.read_copy(folder, kind)) is not None:
                    return copy
            except Unreadable as error:
                errors.append(error)
        if errors:
            raise max(errors, key=lambda error: error.is_damaged)
        return kind()

    def read_copy(self, folder: str, kind: type[Value]) -> Optional[Value]:
        """None if there is none. Raises Unreadable."""
        path = f"{folder}/{self.file}"
        try:
            os.lstat(path)  # a folder that is not to be trusted may simply hold no copy
            return self.read_file(folder, 0, kind)[1]
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise Unreadable(f"{path} cannot be read ({error.strerror or error})", False) from None
        except ValueError:
            raise Unreadable(f"{path} is damaged, or of a later version", True) from None

    def save(self, value: Record) -> None:
        """Raises OSError if not even the copy in memory is written. `disk_error` tells the rest."""
        self.write_copy(RUN_FOLDER, value)
        with suppress(OSError):
            self.write_copy(DISK_FOLDER, value)

    def write_copy(self, folder: str, value: Record) -> None:
        """Raises OSError."""
        try:
            self.read_copy(folder, type(value))
        except Unreadable:
            keep_aside(f"{folder}/{self.file}")
        write_private(folder, self.file, self.encode(value), durably=folder == DISK_FOLDER)

    def disk_error(self, kind: type[Record]) -> str:
        """What a reboot would lose, or has lost; empty if nothing."""
        try:
            if (self.read_copy(DISK_FOLDER, kind) or kind()) == self.read(kind):
                return ""
        except Unreadable as error:
            return str(error) if error.is_damaged or os.geteuid() == 0 else ""
        path = f"{DISK_FOLDER}/{self.file}"
        return f"{path} is not up to date, so a reboot would undo the last change"


def keep_aside(path: str) -> None:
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
