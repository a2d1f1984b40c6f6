"""What stands between an account and a file."""

import grp
import os
import stat
from contextlib import suppress
from typing import NamedTuple, Optional


class Barrier(NamedTuple):
    path: str
    mode: int
    group: str


def barrier(path: str, mode: int = os.R_OK) -> Optional[Barrier]:
    """The first thing on the way to `path` that refuses this account."""
    for step, last in _steps(path):
        if not os.path.exists(step):
            break
        if not os.access(step, mode if last else os.X_OK):
            return _describe(step)
    return None


def barrier_to_others(path: str) -> Optional[Barrier]:
    """The same for an account that is neither owner nor in the group. Root can see this."""
    for step, last in _steps(path):
        with suppress(OSError):
            if not os.stat(step).st_mode & (stat.S_IROTH if last else stat.S_IXOTH):
                return _describe(step)
    return None


def _steps(path: str) -> list[tuple[str, bool]]:
    parts = os.path.realpath(path).split("/")
    return [("/".join(parts[:end]), end == len(parts)) for end in range(2, len(parts) + 1)]


def _describe(path: str) -> Barrier:
    status = os.stat(path)
    group = str(status.st_gid)
    with suppress(KeyError):
        group = grp.getgrgid(status.st_gid).gr_name
    return Barrier(path, stat.S_IMODE(status.st_mode), group)
