"""The network file systems that /etc/fstab wants mounted."""

import os

from nodecheck.model.facts import NotApplicable
from nodecheck.model.mount import Mount
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.model.request import Request
from nodecheck.probes.host.mounts import paths_checked_by_name
from nodecheck.system.mounts import is_within, listed_mounts, mount_of, mount_table

_MOST_LINKS = 40


class Fstab(Record):
    mounted: list[Mount]  # or waiting for the automounter
    absent: list[Mount]


@probe(deadline=5, quick=True)
def read_fstab(request: Request) -> Fstab:
    """/etc/fstab"""
    named = paths_checked_by_name(request, "mount")
    wanted = [
        one
        for one in listed_mounts()
        if one.needs_a_server and _is_due(one)
        if not any(is_within(path, one.point) for path in named)
    ]
    if not wanted:
        raise NotApplicable("not here: /etc/fstab asks for no other network file system")
    absent = [one for one in wanted if not _may_be_mounted(one.point)]
    return Fstab([one for one in wanted if one not in absent], absent)


def _is_due(listed: Mount) -> bool:
    """While an automount of systemd's is idle, autofs stands at its point."""
    if "x-systemd.automount" in listed.options:
        return os.path.isdir("/run/systemd/system")
    return "noauto" not in listed.options


def _may_be_mounted(point: str, links_left: int = _MOST_LINKS) -> bool:
    """Links are followed only on the node's own disks, so nothing hangs or is mounted for this."""
    if point in mount_table():
        return True
    reached, parts = "/", list(filter(None, point.split("/")))
    while parts and not (holder := mount_of(reached)).is_remote:
        if holder.type == "autofs":  # what lies below an idle automount is mounted with it
            return True
        reached = os.path.join(reached, parts.pop(0))
        if reached not in mount_table() and os.path.islink(reached) and links_left:
            onward = os.path.join(os.path.dirname(reached), os.readlink(reached), *parts)
            return _may_be_mounted(os.path.normpath(onward), links_left - 1)
    return False
