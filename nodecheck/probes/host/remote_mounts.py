"""The network and FUSE mounts that no setting names. Only those that are mounted are touched."""

import re
from collections import Counter
from typing import TypeVar

from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import execute_folders
from nodecheck.model.facts import Attempt, Each, NoAnswer, NotApplicable, known
from nodecheck.model.mount import Mount
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import Request
from nodecheck.probes.host.mounts import paths_checked_by_name
from nodecheck.system.mounts import is_automounted, is_within, mount_of, mount_table
from nodecheck.system.remote_fs import ask_the_server, is_of_the_server, is_withdrawn

_DEADLINE = 2
# A few of each server go first, so that one that hangs does not cost a process for each mount.
_FIRST_MOUNTS, _FIRST_OF_A_SERVER = 64, 8
MOST_MOUNTS = 1024


class RemoteMounts(Record):
    chosen: dict[str, Mount]
    left_out: int = 0  # those of autofs, while they rest
    later: dict[str, Mount] = {}
    past_the_limit: int = 0


class MountAnswer(Record):
    error: str = ""
    opened_a_file: bool = True
    is_withdrawn: bool = False  # its server refuses this host


class LaterAnswer(MountAnswer):
    """Of a mount that waited for the first ones."""


_Answer = TypeVar("_Answer", bound=MountAnswer)


@probe(deadline=5, quick=True)
def list_remote_mounts(request: Request, config: Attempt[Config]) -> RemoteMounts:
    """the table of mounts"""
    knobs = known(config, Config({}))
    named = [
        *paths_checked_by_name(request, "mount", "path"),
        *execute_folders(knobs),
        *filter(None, map(knobs.text, ("LOG", "SPOOL", "LOCK"))),
    ]
    checked = {mount_of(path).point for path in named}  # by other checks
    remote = [m for m in mount_table().values() if _serves_jobs(m) and m.point not in checked]
    if not remote:
        raise NotApplicable("not here: no other network or FUSE mount was found")
    due = [m for m in remote if not (request.spares_automounts and is_automounted(m.point))]
    first, later, tally = dict[str, Mount](), dict[str, Mount](), Counter[str]()
    for mount in due[:MOST_MOUNTS]:
        server = _server_of(mount)
        tally[server] += 1
        is_first = tally[server] <= _FIRST_OF_A_SERVER and len(first) < _FIRST_MOUNTS
        (first if is_first else later)[mount.point] = mount
    return RemoteMounts(first, len(remote) - len(due), later, len(due[MOST_MOUNTS:]))


def _server_of(mount: Mount) -> str:
    """Of server:/export or //server/share. Any other mount is taken to have its own."""
    named = re.match(r"(.+?):|//([^/]+)", mount.source)
    return named[1] or named[2] if named else mount.point


def _serves_jobs(mount: Mount) -> bool:
    is_the_kernels = is_within(mount.point, "/proc") or is_within(mount.point, "/sys")
    return mount.is_remote and not mount.is_one_accounts and not is_the_kernels


def _each_mount(mounts: RemoteMounts) -> list[Target]:
    return [Target(point) for point in mounts.chosen]


@probe(plan=_each_mount, deadline=_DEADLINE, stretches=False, quick=True)
def try_mount(target: Target) -> MountAnswer:
    """{}"""
    return _try(target.key, MountAnswer)


def _each_later_mount(mounts: RemoteMounts, first: Each[MountAnswer]) -> list[Target]:
    silent = (point for point, answer in first.items() if isinstance(answer, NoAnswer))
    hung = {_server_of(mounts.chosen[point]) for point in silent}
    return [Target(point) for point, one in mounts.later.items() if _server_of(one) not in hung]


@probe(plan=_each_later_mount, deadline=_DEADLINE, stretches=False, quick=True)
def try_later_mount(target: Target) -> LaterAnswer:
    """{}"""
    return _try(target.key, LaterAnswer)


def _try(point: str, answer: type[_Answer]) -> _Answer:
    if not (mount := mount_of(point)).is_remote:  # it has expired, and a visit would mount it again
        return answer(opened_a_file=False)
    try:
        return answer(opened_a_file=ask_the_server(point))
    except OSError as error:
        if is_of_the_server(error):
            return answer(error.strerror or str(error))
        return answer(opened_a_file=False, is_withdrawn=is_withdrawn(mount))
