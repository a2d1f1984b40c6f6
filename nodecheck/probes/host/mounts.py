"""The required paths. No other mount is touched, so a hung one that nothing needs costs nothing."""

import errno
import os
import stat
from functools import cache

from nodecheck.model.facts import Attempt, NoAnswer, NotApplicable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import Request
from nodecheck.probes.host.accounts import Identities
from nodecheck.system.files import read_text
from nodecheck.system.mounts import Mount, is_within, lineage, mount_of


class RequiredPath(Record):
    mount: Mount
    error: str = ""  # such as ESTALE
    message: str = ""
    empty: bool = False
    awaited: str = ""  # the mount point that /etc/fstab has for it, if that is not mounted


def _each_required(request: Request, identities: Attempt[Identities]) -> list[Target]:
    if not request.settings.mounts.required:
        raise NotApplicable("mounts.required names no path")
    as_whom = Target if isinstance(identities, NoAnswer) else identities.target
    return [as_whom(path) for path in request.settings.mounts.required]


@probe(plan=_each_required, deadline=10, quick=True)
def visit(target: Target) -> RequiredPath:
    """{}"""
    path, empty = target.key, False
    try:
        path = os.path.realpath(path)
        empty = _is_empty(path)
        os.statvfs(path)  # unlike a listing, this is not answered from the kernel's cache
    except OSError as error:
        code = errno.errorcode.get(error.errno or 0, "EIO")
        return RequiredPath(mount_of(path), code, error.strerror or "", awaited=_awaited(path))
    return RequiredPath(mount_of(path), empty=empty, awaited=_awaited(path))


def _is_empty(path: str) -> bool:
    if stat.S_ISREG(mode := os.stat(path).st_mode):
        with open(path, "rb") as file:
            file.read(1)
    if not stat.S_ISDIR(mode):
        return False
    with os.scandir(path) as entries:  # opening it is also what makes autofs mount it
        return next(entries, None) is None


def _awaited(path: str) -> str:
    points = map(os.path.realpath, _listed_points().intersection(lineage(path)))
    deepest = max(points, key=len, default="/")
    return "" if is_within(mount_of(path).point, deepest) else deepest


@cache
def _listed_points() -> set[str]:
    lines = (line.partition("#")[0].split() for line in read_text("/etc/fstab").split("\n"))
    return {line[1].rstrip("/") for line in lines if line[1:]}
