"""Follows a file that is added to and now and then rotated, as `tail -F` does."""

import os
from typing import BinaryIO, Optional

_CHUNK_BYTES = 1024 * 1024


class FollowedFile:
    def __init__(self, path: str) -> None:
        self.path = path
        self._file: Optional[BinaryIO] = None

    def last_bytes(self, most: int) -> bytes:
        """Of what it holds so far. `read` goes on from there. Raises OSError."""
        if not (file := self._opened()):
            return b""
        file.seek(max(0, file.seek(0, os.SEEK_END) - most))
        return file.read(most)

    def read(self) -> bytes:
        """Some of what is new. Raises OSError, but not if there is no such file yet."""
        if not (file := self._opened()):
            return b""
        # Looked at first, since more can come between the last read and a rotation.
        is_replaced = self._is_replaced(file)
        if (data := file.read(_CHUNK_BYTES)) or not is_replaced:
            return data
        self.close()
        return self.read()

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _opened(self) -> Optional[BinaryIO]:
        try:
            self._file = self._file or open(self.path, "rb", buffering=0)  # noqa: SIM115
        except FileNotFoundError:
            return None
        return self._file

    def _is_replaced(self, file: BinaryIO) -> bool:
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            return False
        return not os.path.samestat(status, os.fstat(file.fileno())) or status.st_size < file.tell()
