"""Small reads that several probes share."""

import os
import re
import stat
from typing import NamedTuple


class Mount(NamedTuple):
    point: str
    type: str
    source: str
    options: tuple[str, ...] = ()


def read_text(path: str, limit: int = 4 * 1024 * 1024) -> str:
    """The start of a file; empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read(limit).decode(errors="replace")
    except OSError:
        return ""


def read_tail(path: str, limit: int) -> str:
    """The whole lines at the end of a file in a folder that another account may own."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | _link_policy(path)), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return ""
        skipped = file.seek(max(0, status.st_size - limit))
        text = file.read(limit).decode(errors="replace")
    return text.partition("\n")[2] if skipped else text


def _link_policy(path: str) -> int:
    planted = os.geteuid() == 0 and os.stat(os.path.dirname(path)).st_uid != 0
    return os.O_NOFOLLOW if planted else 0


def parse_mounts(mountinfo: str) -> list[Mount]:
    mounts = []
    for line in mountinfo.split("\n"):
        mine, _, shared = (part.split(" ") for part in line.partition(" - "))
        if len(mine) >= 6 and len(shared) >= 3:
            options = (*mine[5].split(","), *shared[2].split(","))
            mounts.append(Mount(_unescaped(mine[4]), shared[0], _unescaped(shared[1]), options))
    return mounts


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), field)


def mount_of(path: str) -> Mount:
    """The mount that holds `path`. Only the table is read, so a hung mount costs nothing."""
    mounts = parse_mounts(read_text("/proc/self/mountinfo", 64 * 1024 * 1024))
    holding = [mount for mount in mounts if is_within(path, mount.point)]
    return max(reversed(holding), key=lambda mount: len(mount.point), default=Mount("/", "", ""))


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def planted_link(path: str) -> str:
    """A link on the way to `path` that another account made, and that root must not follow."""
    while os.geteuid() == 0 and path != os.path.dirname(path):
        if os.path.islink(path) and os.lstat(path).st_uid != 0:
            return path
        path = os.path.dirname(path)
    return ""
