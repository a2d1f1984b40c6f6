"""Throwaway home folders: drivers and runtimes keep caches there, and some fail without one."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

IN_MEMORY = "/dev/shm"
_PREFIX = "nodecheck-home-"
_MARK = ".locked"  # there only while the lock is held, so that no sweep comes before or after it


@contextmanager
def temp_home() -> Iterator[None]:
    with temp_folder() as home:
        os.environ.update(HOME=home, XDG_CACHE_HOME=home, CUDA_CACHE_DISABLE="1")
        yield


@contextmanager
def temp_folder() -> Iterator[str]:
    """It is locked while in use, so that one left by a killed probe can be told apart."""
    import tempfile

    parent = IN_MEMORY if os.access(IN_MEMORY, os.W_OK) else "/tmp"
    sweep_homes(parent)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as folder, _locked(folder):
        os.mkdir(f"{folder}/{_MARK}")
        try:
            yield folder
        finally:
            os.rmdir(f"{folder}/{_MARK}")


def sweep_homes(parent: str) -> None:
    """Remove those that nobody uses."""
    import shutil

    with suppress(OSError):
        for home in [one.path for one in os.scandir(parent) if one.name.startswith(_PREFIX)]:
            if os.path.isdir(mark := f"{home}/{_MARK}"):
                with suppress(OSError), _locked(home):
                    os.rmdir(mark)
                    shutil.rmtree(home)


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    opened = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(opened)
