"""Signs of the agent: its last report, and its timer."""

import os
import time
from contextlib import suppress
from typing import Optional

from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.store import agent_report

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
