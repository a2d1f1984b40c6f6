"""Signs of the agent: its last report, and its timer."""

import os
import time
from contextlib import suppress
from typing import Optional

from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.system import state

_TIMER = "/etc/systemd/system/timers.target.wants/nodecheck-agent.timer"
_WHILE_SYSTEMD_RUNS = "/run/systemd/system"


class AgentsTraces(Record):
    age: Optional[float] = None  # of its report, if it has left one since the boot
    is_fresh: bool = False
    enabled_for: float = 0  # how long systemd has had the timer
    report_file: str = ""


@probe(deadline=5, quick=True)
def find_the_agent() -> AgentsTraces:
    """the agent's report"""
    report, now = state.load_agent_report(), time.time()
    if report.time:
        uptime = time.monotonic()
        age, is_fresh = report.age(now, uptime), report.is_fresh(now, uptime)
        return AgentsTraces(age, is_fresh, report_file=state.AGENT_REPORT)
    with suppress(OSError):
        since = max(os.lstat(path).st_ctime for path in (_TIMER, _WHILE_SYSTEMD_RUNS))
        return AgentsTraces(enabled_for=max(1, now - since))
    return AgentsTraces()
