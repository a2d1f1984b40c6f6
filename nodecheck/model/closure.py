"""What keeps jobs away, and the rules by which that ends. A closure's fields are stored."""

from enum import Enum
from typing import Union

from nodecheck.model.record import Record

_HOLD_SECONDS = 3600


class Scope(Record, omit_defaults=True):
    """The jobs that a closure keeps away."""

    kind: str = ""  # `all`, a kind of job or a site's class
    card: str = ""  # a GPU that is out. With a kind, some slot would still give it to a job
    disk_limits_kib: tuple[int, ...] = ()  # jobs that ask for more; by slot, with 0 for no limit
    host: str = ""  # where an access point keeps the closure, as for the next
    owner: str = ""  # only this one's jobs


class Source(Enum):
    CHECK = "check"
    ADMIN = "admin"  # who closed the node, or took a card out
    AGENT = "agent"  # which took a card out
    POOL = "pool"  # the guard of an access point


class Reopens(Enum):
    WHEN_IT_PASSES = "when-it-passes"
    AFTER_A_JOB = "after-a-job"
    BY_HAND = "by-hand"


class Closure(Record, omit_defaults=True):
    scope: Scope
    check: str
    code: str = ""
    reason: str = ""
    since: int = 0
    source: Source = Source.CHECK
    reopens: Reopens = Reopens.WHEN_IT_PASSES
    until: int = 0  # the end of its pause or of the order; 0 if it has none
    seen: int = 0  # when the check last failed, or the last lost job began
    strikes: int = 0  # the pauses so far
    is_on_trial: bool = False  # its pause is over, so jobs may come one at a time
    subjects: tuple[str, ...] = ()
    remedy: str = ""

    @property
    def blocked_kind(self) -> str:
        return "" if self.is_on_trial else self.scope.kind

    @property
    def held_until(self) -> int:
        """How long it stands while its check cannot look."""
        return max(self.seen, self.until) + _HOLD_SECONDS

    def is_held_at(self, now: int) -> bool:
        return bool(self.scope.kind) and self.seen - _HOLD_SECONDS <= now <= self.held_until

    def is_like(self, other: "Closure") -> bool:
        """A limit on disk is the same closure, whatever it is now."""
        ours, theirs = self.scope, other.scope
        return (self.check, ours.kind, ours.card) == (other.check, theirs.kind, theirs.card)


class UntilItPasses(Record):
    """A rule of release: as soon as the check passes."""

    words = "It reopens when the check passes."


class Retry(Record):
    """A rule of release, for what only a real job can show: after a pause, one may try."""

    first: float  # seconds, as are the next two
    most: float = 3600
    trial: float = 3600  # if no job comes in this long after the pause, the doubt is dropped
    trial_code: str = ""  # that the check has meanwhile, if another

    words = "Where real jobs were lost, it reopens once a job gets through, after a pause."

    def pause_end(self, first_lost: float, last_lost: float) -> float:
        """The pause is twice as long as jobs have been failing, so each failed try extends it."""
        return last_lost + min(max(self.first, 2 * (last_lost - first_lost)), self.most)


class Latch(Record):
    """A rule of release: when the check passes, unless that has happened too often."""

    strikes: int
    days: int

    @property
    def words(self) -> str:
        return f"A card that fails {self.strikes} times in {self.days} days stays out."


Release = Union[UntilItPasses, Retry, Latch]


class Streak(Record):
    """What real jobs of one kind show of a fault. All zero if none is in sight."""

    retry: Retry
    first_lost: float = 0  # when each ended, of the jobs that were lost in a row
    last_lost: float = 0
    last_began: float = 0
    cleared: float = 0  # losses that began before this are over: a job or a repair has shown it
    changed: float = 0  # when the configuration last did, which may have been the repair
