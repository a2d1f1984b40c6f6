"""The LVM volume group from which the startd gives each job a volume."""

import os

from nodecheck.condor.features import Feature
from nodecheck.condor.knobs import LVM_KNOB, Config
from nodecheck.model.facts import NeedsRoot, NotApplicable, Unavailable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.probes.host.accounts import Identities
from nodecheck.system.programs import find_program, run


class Volumes(Record):
    has_tools: bool = True
    lacking: str = ""  # the group, or group/pool, that is named and is not there


def named_volumes(config: Config) -> tuple[str, str]:
    """The group and its thin pool. With no group, the startd makes its own in a file."""
    group, pool = config.text("THINPOOL_VOLUME_GROUP_NAME"), config.text("THINPOOL_NAME")
    if not config.lacks(Feature.LVM_KNOBS):
        group = config.text("LVM_VOLUME_GROUP_NAME") or group
        pool = config.text("LVM_THINPOOL_NAME") or pool
        if not config.flag("LVM_USE_THIN_PROVISIONING"):
            return group, ""
    return (group, pool) if group and pool else ("", "")


def _if_jobs_get_volumes(config: Config, who: Identities) -> Target:
    if not config.flag(LVM_KNOB) or not who.started_by_root:
        raise NotApplicable("jobs get no LVM volumes")
    return Target()


@probe(plan=_if_jobs_get_volumes)
def find_volumes(config: Config) -> Volumes:
    """LVM"""
    group, pool = named_volumes(config)
    if not find_program("vgs"):
        return Volumes(has_tools=False)
    if not group:
        raise NotApplicable("the startd makes a volume group of its own")
    if os.geteuid() != 0:
        raise NeedsRoot("needs root to list LVM's volume groups")
    if group not in _list_column("vgs", "vg_name"):
        return Volumes(lacking=group)
    if pool and pool not in _list_column("lvs", "lv_name", group):
        return Volumes(lacking=f"{group}/{pool}")
    return Volumes()


def _list_column(program: str, column: str, *groups: str) -> list[str]:
    """With --readonly it takes no lock, and so cannot hold up a job's volume."""
    path = find_program(program) or program
    said = run([path, "--readonly", "--noheadings", "--options", column, *groups])
    if said.status != 0:
        raise Unavailable(f"{program} failed: {said.complaint}")
    return said.stdout.split()
