"""The table of mounts."""

import os
import re
import select
from collections.abc import Iterator
from functools import cache

from nodecheck.model.mount import LOCAL_TYPES, Mount
from nodecheck.system.files import read_text

_MOUNTINFO = "/proc/self/mountinfo"


def parse_mounts(mountinfo: str) -> list[Mount]:
    """Without those that a later mount, on a folder above, has hidden."""
    mounts, parents = {}, {}
    for line in mountinfo.split("\n"):
        mine, _, shared = (part.split(" ") for part in line.partition(" - "))
        if len(mine) >= 6 and len(shared) >= 3:
            options = (*mine[5].split(","), *shared[2].split(","))
            mounts[mine[0]] = Mount(_unescaped(mine[4]), shared[0], _unescaped(shared[1]), options)
            parents[mine[0]] = mine[1]
    taken = {(parents[id_], one.point) for id_, one in mounts.items() if one.point != "/"}

    def is_hidden(id_: str) -> bool:
        while id_ in mounts and mounts[id_].point != "/":
            above, id_ = lineage(os.path.dirname(mounts[id_].point)), parents[id_]
            if any((id_, folder) in taken for folder in above):
                return True
        return False

    return [one for id_, one in mounts.items() if not is_hidden(id_)]


@cache
def listed_mounts() -> list[Mount]:
    """What /etc/fstab asks for."""
    return parse_fstab(read_text("/etc/fstab"))


def parse_fstab(fstab: str) -> list[Mount]:
    mounts = []
    for fields in map(str.split, fstab.split("\n")):
        if len(fields) >= 3 and not fields[0].startswith("#") and fields[1].startswith("/"):
            source, point, kind, options = map(_unescaped, (*fields, "defaults")[:4])
            mounts.append(Mount(os.path.normpath(point), kind, source, tuple(options.split(","))))
    return mounts


def _unescaped(field: str) -> str:
    if "\\" not in field:
        return field
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), field)


def mount_of(path: str) -> Mount:
    """The mount that holds `path`. Only the table is read, so a hung mount costs nothing."""
    mounts = mount_table()
    return next((mounts[one] for one in lineage(path) if one in mounts), Mount("/", "", ""))


def mount_table() -> dict[str, Mount]:
    """By mount point; of several at one point, the topmost."""
    return _table_of(os.getpid()).current()


def is_automounted(path: str) -> bool:
    return not _automount_points().isdisjoint(lineage(path))


@cache
def _automount_points() -> set[str]:
    """Those of direct maps too, which what is mounted there covers."""
    return {one.point for one in parse_mounts(read_text(_MOUNTINFO)) if one.type == "autofs"}


def processes_are_hidden() -> bool:
    """From this account, if they are another's."""
    hiding = any(option.startswith("hidepid=") for option in mount_of("/proc").options)
    return hiding and not read_text("/proc/1/stat")


class _Table:
    """It is read again only after a change, which the kernel tells to whoever holds it open."""

    def __init__(self) -> None:
        self._changes = select.poll()
        self._changes.register(os.open(_MOUNTINFO, os.O_RDONLY), select.POLLPRI)
        self._by_point: dict[str, Mount] = {}

    def current(self) -> dict[str, Mount]:
        if self._changes.poll(0) or not self._by_point:
            self._by_point = {one.point: one for one in parse_mounts(read_text(_MOUNTINFO))}
        return self._by_point


@cache
def _table_of(_pid: int) -> _Table:
    """A child closes the files that it inherits, and so needs its own."""
    return _Table()


def lineage(path: str) -> Iterator[str]:
    """`path`, and each folder above it."""
    while path := path.rstrip("/"):
        yield path
        path = path.rpartition("/")[0]
    yield "/"


def is_local(path: str) -> bool:
    """Whether it is on a file system that no server can hang."""
    return mount_of(path).type in LOCAL_TYPES


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")
