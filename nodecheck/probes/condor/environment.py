"""The variable in the startd's environment that HTCondor takes for the number of CPUs."""

import os
import re
from typing import Optional

from nodecheck.model.facts import NeedsRoot, NotApplicable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.probes.condor.processes import Daemons, children_of
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.machine import Machine
from nodecheck.system.files import read_text
from nodecheck.system.parent import parent_startd

CPUS_VARIABLE = "OMP_NUM_THREADS"


class StartdEnvironment(Record):
    cpus: int = 0  # that it was told it has; 0 if it counted them


def _if_the_counts_differ(machine: Machine, slots: Slots) -> Target:
    if (slots.machine.number("DetectedCpus") or 0) <= machine.cpus:
        raise NotApplicable("the startd has no more CPUs than the node")
    return Target()


@probe(plan=_if_the_counts_differ, deadline=3)
def read_startd_environment(daemons: Daemons) -> StartdEnvironment:
    """the startd's environment"""
    value = os.environ.get(CPUS_VARIABLE, "") if parent_startd().pid else _value_in(daemons)
    if value is None:
        raise NeedsRoot("needs root to read the startd's environment")
    number = re.match(r"\s*\+?([0-9]{1,9})", value)  # as atoi reads it: "8,2" is 8
    return StartdEnvironment(int(number[1]) if number else 0)


def _value_in(daemons: Daemons) -> Optional[str]:
    """Only root may read the startd's own. Its cron jobs inherit it, and run as condor."""
    startd = daemons.startd
    for process in (startd, *children_of(startd)) if startd else ():
        if variables := read_text(f"/proc/{process.pid}/environ"):
            found = re.search(rf"(?:^|\0){CPUS_VARIABLE}=([^\0]*)", variables)
            return found[1] if found else ""
    return None
