"""What a periodic run has from other runs. These fields are stored: add, and never rename."""

from collections.abc import Mapping

from nodecheck.model.closure import Closure
from nodecheck.model.declared import Scalar
from nodecheck.model.finding import CardFault, Status
from nodecheck.model.kinds import Blocks
from nodecheck.model.maintenance import Maintenance
from nodecheck.model.record import Record
from nodecheck.model.settings import Agent

_CLOCK_SLACK_SECONDS = 60


class RunState(Record):
    time: int = 0
    closures: tuple[Closure, ...] = ()  # those of checks; orders have records of their own
    timeouts: Mapping[str, int] = {}  # when each check that timed out last run did so
    announced: str = ""  # the verdict that others were last told
    # For a run that cannot read HTCondor's configuration or its own settings:
    period: int = 0
    node_is_healthy: bool = False
    classes: Mapping[str, str] = {}
    maintenance: Maintenance = Maintenance()
    spared: bool = False  # only the canary kept a check from blocking
    gpus_are_slow: bool = False  # so the next run must not be hurried
    mounts_answered: int = 0  # when the automounted ones last did

    @property
    def doubts_jobs_start(self) -> bool:
        return self.spared or any(one.blocked_kind == "all" for one in self.closures)


def validity(period: int = 0) -> int:
    """The seconds for which a verdict counts."""
    return max(15 * 60, 3 * period)


class HookClosures(Record):
    """For a run by hand: those that the gate has now."""

    closures: tuple[Closure, ...] = ()


class AgentFinding(Record):
    id: str
    status: Status
    summary: str
    remedy: str
    blocks: Blocks
    code: str = ""
    subjects: tuple[str, ...] = ()
    cards: tuple[CardFault, ...] = ()
    values: Mapping[str, Scalar] = {}


class AgentReport(Record):
    """The part of it that the hook uses."""

    time: int = 0
    valid_until: int = 0
    checks: list[AgentFinding] = []
    uptime: float = 0  # 0 in a report that has none

    def age(self, now: float, uptime: float) -> float:
        """It is kept until the next boot, so its uptime tells even after the clock is set back."""
        return max(now - self.time, uptime - self.uptime) if self.uptime else now - self.time

    def is_fresh(self, now: float, uptime: float) -> bool:
        return -_CLOCK_SLACK_SECONDS <= self.age(now, uptime) < self.valid_until - self.time


class Deliveries(Record):
    failing: tuple[str, ...] = ()  # the places that the agent's last report did not reach
    settings: Agent = Agent()  # the last that were valid
