"""Who can get to a path, or change what it leads to. Each question is a test on one walk."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Optional

from nodecheck.model.record import Record
from nodecheck.system.accounts import group_with_id


class Step(Record):
    path: str
    status: os.stat_result  # of a link, not of its target
    rest: list[str]  # the parts of the path that follow

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.status.st_mode)


class Barrier(Record):
    path: str
    mode: int
    group: str


def _way_to(path: str) -> Iterator[Step]:
    """From the root down. Raises OSError at the first step that this account cannot see."""
    absolute = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    parts = ["/", *filter(None, absolute.split("/"))]
    for end in range(1, len(parts) + 1):
        reached = os.path.join(*parts[:end])
        yield Step(reached, os.lstat(reached), parts[end:])


def _visible_way_to(path: str) -> Iterator[Step]:
    with suppress(OSError):
        yield from _way_to(path)


def deepest_visible(path: str) -> str:
    return [step.path for step in _visible_way_to(os.path.realpath(path))][-1]


def barrier(path: str, mode: int = os.R_OK) -> Optional[Barrier]:
    """The first thing on the way to `path` that refuses this account."""
    return _first_barrier(path, lambda step: os.access(step.path, os.X_OK if step.rest else mode))


def barrier_to_others(path: str) -> Optional[Barrier]:
    """The same for an account that is neither owner nor in the group. Root can see this."""
    return _first_barrier(
        path, lambda step: step.status.st_mode & (stat.S_IXOTH if step.rest else stat.S_IROTH)
    )


def _first_barrier(path: str, admits: Callable[[Step], object]) -> Optional[Barrier]:
    for step in _visible_way_to(os.path.realpath(path)):
        if not admits(step):
            group = group_with_id(step.status.st_gid)
            name = group.gr_name if group else str(step.status.st_gid)
            return Barrier(step.path, stat.S_IMODE(step.status.st_mode), name)
    return None


def closed_to_jobs(path: str) -> str:
    """The deepest thing on the way to `path` that no job's account may enter or execute."""
    _, *below_the_root = _way_to(os.path.realpath(path))
    return next((step.path for step in reversed(below_the_root) if not _may_admit_jobs(step)), "")


def _may_admit_jobs(step: Step) -> bool:
    """A group lets no job in only if it is root's or condor's own, and there is no ACL."""
    mode, gid = step.status.st_mode, step.status.st_gid
    if mode & stat.S_IXOTH or not mode & stat.S_IXGRP:
        return bool(mode & stat.S_IXOTH)
    if gid not in (0, os.getegid()) or not (group := group_with_id(gid)) or group.gr_mem:
        return True
    try:
        return any("acl" in name for name in os.listxattr(step.path))
    except OSError:
        return True


def planted_link(path: str) -> str:
    """A link on the way to `path` that another account made, and that root must not follow."""
    steps = _visible_way_to(path) if os.geteuid() == 0 else ()
    return next((step.path for step in steps if step.is_link and step.status.st_uid != 0), "")


def writable_by_others(path: str, links_left: int = 40) -> str:
    """The first thing on the way to `path` that an account other than root can change, if any."""
    for step in _way_to(path):
        mode = step.status.st_mode
        if step.status.st_uid != 0 or not links_left:
            return os.path.normpath(step.path)
        if step.is_link:
            onward = os.path.join(os.path.dirname(step.path), os.readlink(step.path), *step.rest)
            return writable_by_others(onward, links_left - 1)
        others = stat.S_IWOTH | (stat.S_IWGRP if step.status.st_gid else 0)
        # In a sticky folder such as /tmp, only its owner can replace an entry.
        if mode & others and not (stat.S_ISDIR(mode) and mode & stat.S_ISVTX):
            return os.path.normpath(step.path)
    return ""
