"""Waits, at no cost, for files to be written, and reads what was added to them."""

import os
import struct
from collections.abc import Iterable
from contextlib import suppress

from nodecheck.system.files import read_tail

_IN_MODIFY = 2
_EVENT = struct.Struct("iIII")
_MAX_ADDED_BYTES = 256 * 1024


class Inotify:
    """Of the files in some folders. Raises OSError if they cannot be watched."""

    def __init__(self, folders: Iterable[str]) -> None:
        import ctypes

        libc = ctypes.CDLL(None, use_errno=True)
        self._fd = libc.inotify_init1(os.O_CLOEXEC)
        self._folders: dict[int, str] = {}
        self._sizes: dict[str, int] = {}
        for folder in folders:
            if (watch := libc.inotify_add_watch(self._fd, os.fsencode(folder), _IN_MODIFY)) < 0:
                raise OSError(ctypes.get_errno(), f"cannot watch {folder}")
            self._folders[watch] = folder
            for entry in os.scandir(folder):
                with suppress(OSError):
                    self._sizes[entry.path] = entry.stat().st_size

    def fileno(self) -> int:
        return int(self._fd)

    def written(self) -> set[str]:
        """The files that were, since the last call. It waits for the first."""
        events, paths, at = os.read(self._fd, 1 << 17), set(), 0
        while at < len(events):
            watch, _, _, length = _EVENT.unpack_from(events, at)
            at += _EVENT.size + length
            paths.add((watch, events[at - length : at]))
        return {
            os.path.join(self._folders[watch], os.fsdecode(name.rstrip(b"\0")))
            for watch, name in paths
            if watch in self._folders
        }

    def added_to(self, path: str) -> str:
        """Since the last call for it. A file that has shrunk is a new one."""
        try:
            size, before = os.stat(path).st_size, self._sizes.get(path, 0)
            self._sizes[path] = size
            return read_tail(path, _MAX_ADDED_BYTES, start=before if before <= size else 0)
        except OSError:
            self._sizes.pop(path, None)
            return ""
