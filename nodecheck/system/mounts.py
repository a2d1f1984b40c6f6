"""The table of mounts."""

import re

from nodecheck.model.record import Record
from nodecheck.system.files import read_text


class Mount(Record):
    point: str
    type: str
    source: str
    options: tuple[str, ...] = ()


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
