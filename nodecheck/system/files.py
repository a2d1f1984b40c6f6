"""Bounded reads of files, and files that exist only in memory."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from nodecheck.model.facts import Unavailable

MAX_FILE_BYTES = 64 * 1024 * 1024
_BLOCK_BYTES = 64 * 1024  # /proc/sys refuses a read of some megabytes


def read_text(path: str) -> str:
    """A whole file; empty if it cannot be read. Raises Unavailable rather than give a part."""
    data = _first_bytes(path, MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Unavailable(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return data.decode(errors="replace")


def read_head(path: str, limit: int) -> str:
    """The start of a file; empty if it cannot be read."""
    return _first_bytes(path, limit).decode(errors="replace")


def _first_bytes(path: str, limit: int) -> bytes:
    data = bytearray()
    try:
        with open(path, "rb") as file:
            while block := file.read(min(_BLOCK_BYTES, limit - len(data))):
                data += block
    except OSError:
        return b""
    return bytes(data)


def names_in(folder: str) -> list[str]:
    """In order; none if it cannot be read."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def process_ids() -> Iterator[int]:
    return map(int, filter(str.isdecimal, os.listdir("/proc")))


def new_memory_file(name: str) -> int:
    """The descriptor of an empty one."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    import ctypes  # a Python that is built for any Linux, as conda's is, lacks that function

    if (file := ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), 0)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    os.set_inheritable(file, False)
    return int(file)


@contextmanager
def memory_file(name: str, text: str) -> Iterator[int]:
    """Its descriptor, which the programs that we start inherit."""
    with open(new_memory_file(name), "w") as file:
        os.set_inheritable(file.fileno(), True)
        file.write(text)
        file.flush()
        yield file.fileno()


def read_tail(path: str, limit: int, start: int = 0) -> str:
    """The whole lines at the end of a file in a folder that another account may own."""
    may_be_planted = os.geteuid() == 0 and os.stat(os.path.dirname(path)).st_uid != 0
    no_links = os.O_NOFOLLOW if may_be_planted else 0
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | no_links), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return ""
        skipped = file.seek(max(start, status.st_size - limit)) > start
        text = file.read(limit).decode(errors="replace")
    return text.partition("\n")[2] if skipped else text


def stamps_of(paths: Iterable[str]) -> dict[str, str]:
    """A stamp changes when its file is written, replaced, removed or closed to this account."""
    return {path: _stamp(path) for path in paths}


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError as error:
        return error.strerror or ""
    return f"{status.st_dev} {status.st_ino} {status.st_ctime_ns}"
