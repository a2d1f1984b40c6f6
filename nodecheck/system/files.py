"""Bounded reads of files."""

import os
import stat


def read_text(path: str, limit: int = 4 * 1024 * 1024) -> str:
    """The start of a file; empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read(limit).decode(errors="replace")
    except OSError:
        return ""


def read_tail(path: str, limit: int, start: int = 0) -> str:
    """The whole lines at the end of a file in a folder that another account may own."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | _link_policy(path)), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return ""
        skipped = file.seek(max(start, status.st_size - limit)) > start
        text = file.read(limit).decode(errors="replace")
    return text.partition("\n")[2] if skipped else text


def _link_policy(path: str) -> int:
    planted = os.geteuid() == 0 and os.stat(os.path.dirname(path)).st_uid != 0
    return os.O_NOFOLLOW if planted else 0
