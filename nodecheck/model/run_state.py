"""What a periodic run has from other runs. These fields are stored: add, and never rename."""

from collections.abc import Mapping

from nodecheck.model.cards import CardFault
from nodecheck.model.declared import Scalar
from nodecheck.model.finding import Status
from nodecheck.model.kinds import Blocks
from nodecheck.model.maintenance import Maintenance
from nodecheck.model.record import Record
from nodecheck.model.settings import Agent

_CLOCK_SLACK_SECONDS = 60


class Block(Record, array_like=True):
    kinds: Blocks
    seen: int
    subjects: tuple[str, ...] = ()
    cards: tuple[CardFault, ...] = ()


class RunState(Record):
    timeouts: Mapping[str, int] = {}  # when each check that timed out last run did so
    blocks: Mapping[str, Block] = {}  # each check's last definite block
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
        return self.spared or any("all" in block.kinds for block in self.blocks.values())


class AgentFinding(Record):
    id: str
    status: Status
    summary: str
    remedy: str
    blocks: Blocks
    code: str = ""  # an agent of version 0.1 gives none of these
    subjects: tuple[str, ...] = ()
    cards: tuple[CardFault, ...] = ()
    values: Mapping[str, Scalar] = {}


class AgentReport(Record):
    """The part of it that the hook uses."""

    time: int = 0
    valid_until: int = 0
    checks: list[AgentFinding] = []
    uptime: float = 0  # an agent of version 0.1 gives none

    def age(self, now: float, uptime: float) -> float:
        """It is kept until the next boot, so its uptime tells even after the clock is set back."""
        return max(now - self.time, uptime - self.uptime) if self.uptime else now - self.time

    def is_fresh(self, now: float, uptime: float) -> bool:
        return -_CLOCK_SLACK_SECONDS <= self.age(now, uptime) < self.valid_until - self.time


class Deliveries(Record):
    failing: tuple[str, ...] = ()  # the places that the agent's last report did not reach
    settings: Agent = Agent()  # the last that were valid
