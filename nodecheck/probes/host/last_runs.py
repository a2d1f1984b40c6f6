"""What the agent and the hook last left: a report, and closures."""

import os
import time
from contextlib import suppress
from typing import Optional

from nodecheck.model.facts import Attempt
from nodecheck.model.probe import AlreadyKnown, Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import HookClosures, RunState, validity
from nodecheck.probes.host.accounts import Identities
from nodecheck.store import HOOK_STATE, agent_report

_TIMER = "/etc/systemd/system/timers.target.wants/nodecheck-agent.timer"
_WHILE_SYSTEMD_RUNS = "/run/systemd/system"


class AgentStatus(Record):
    age: Optional[float] = None  # of its report, if it has left one since the boot
    is_fresh: bool = False
    enabled_for: float = 0  # how long systemd has had the timer
    report_file: str = ""


@probe(deadline=5, quick=True)
def find_the_agent() -> AgentStatus:
    """the agent's report"""
    report, now = agent_report.load(), time.time()
    if report.time:
        uptime = time.monotonic()
        age, is_fresh = report.age(now, uptime), report.is_fresh(now, uptime)
        return AgentStatus(age, is_fresh, report_file=agent_report.PATH)
    with suppress(OSError):
        since = max(os.lstat(path).st_ctime for path in (_TIMER, _WHILE_SYSTEMD_RUNS))
        return AgentStatus(enabled_for=max(1, now - since))
    return AgentStatus()


def _if_run_by_hand(request: Request) -> Target:
    if request.mode is not Mode.MANUAL:
        raise AlreadyKnown(HookClosures())
    return Target()


@probe(plan=_if_run_by_hand, deadline=3, quick=True)
def read_hook_closures(who: Attempt[Identities]) -> HookClosures:
    """the hook's last verdict"""
    condor = who.condor.uid if isinstance(who, Identities) else os.geteuid()
    for uid in (condor, os.geteuid()):
        state = HOOK_STATE.load(RunState, uid)
        if abs(time.time() - state.time) < validity(state.period):
            return HookClosures(state.closures)
    return HookClosures()
