"""Recognises a child that an earlier run killed and that the kernel has not let go.

Each child inherits an unnamed socket. When one survives SIGKILL, the run that abandons it gives
that socket an abstract name, which then lasts exactly as long as the process. No file is
involved, so this works on a full or read-only disk and leaves nothing to clean up.
"""

import os
import signal
import socket
import zlib
from contextlib import suppress
from typing import Optional

_PREFIX = "nodecheck-stuck"


def new_marker() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)


def mark(marker: socket.socket, task: str, pid: int) -> None:
    with suppress(OSError):
        marker.bind(f"\0{_PREFIX}/{_digest(task)}/{pid}/{os.urandom(4).hex()}")


class StuckProcesses:
    def __init__(self) -> None:
        self._marks: list[list[str]] = []
        with suppress(OSError), open("/proc/net/unix", errors="replace") as sockets:
            names = (line.partition(f" @{_PREFIX}/")[2] for line in sockets)
            self._marks = [name.split("/") for name in names if name.count("/") == 2]

    def find(self, task: str, uid: int) -> int:
        """The process that is stuck in `task` as `uid`, or 0."""
        for digest, pid, _ in self._marks:
            # Anyone can bind such a name, so believe only a killed process of the right account.
            if digest == _digest(task) and pid.isdecimal() and is_killed(int(pid), uid):
                return int(pid)
        return 0


def _digest(task: str) -> str:
    return f"{zlib.crc32(task.encode(errors='replace')):08x}"


def is_killed(pid: int, uid: Optional[int] = None) -> bool:
    """Whether it is still there after SIGKILL."""
    try:
        with open(f"/proc/{pid}/status", errors="replace") as status:
            fields = dict(line.split(":", 1) for line in status)
    except (OSError, ValueError):
        return False
    pending = int(fields["SigPnd"], 16) | int(fields["ShdPnd"], 16)
    is_pending = bool(pending & 1 << (signal.SIGKILL - 1))
    return is_pending and uid in (None, int(fields["Uid"].split()[0]))
