"""What a check finds. Code acts on the typed fields; the words are for people alone."""

from collections.abc import Iterable, Mapping
from enum import Enum, IntEnum
from typing import Any, Optional

from msgspec.structs import asdict

from nodecheck.model.closure import Closure, Scope, Streak
from nodecheck.model.declared import Scalar
from nodecheck.model.kinds import NOTHING, Blocks
from nodecheck.model.record import Record, replace
from nodecheck.model.text import one_line

# Codes that mean the same in every check, each with its remedy.
COMMON_CODES = {
    "timeout": "Something gave no answer in time. Run it again, with a longer --timeout.",
    "crash": "A test crashed. Run it again, and look for the reason in dmesg.",
    "unavailable": "Something could not be looked at. Mend what the summary names.",
    "out-of-sight": "It failed before, and cannot run now. Mend the unknown check beside it.",
    "interrupted": "The hook did not finish. Run nodecheck cron --debug as condor.",
    "agent-stopped": "Only root can check it. Start nodecheck-agent.timer.",
    "bug": "Run it again with --debug, and report what that prints.",
}
# The code of a skip that the agent's finding can replace.
NEEDS_ROOT = "needs-root"
# The codes of a skip that an admin has asked for.
SILENCED, TURNED_OFF = "silenced", "turned-off"
# The code of a check that only root can make, while the agent does not report.
AGENT_STOPPED = "agent-stopped"
# The code of a closure that keeps no job away, and so must quiet no alert.
NOT_ENFORCED = "not-enforced"
# The code of a closure whose record is lost, which must quiet none either.
UNREADABLE_CLOSURE = "unreadable-closure"
# The code of a check that had closed something, and that a wider gap now hides.
OUT_OF_SIGHT = "out-of-sight"
# The codes of a host that was never meant to run jobs.
NOT_INSTALLED, OTHER_ROLE = "not-installed", "other-role"
# From this code, `why` learns that a node with no slots was meant to have GPUs.
TOO_FEW_GPUS = "too-few-gpus"


class Status(Enum):
    """Listed worst first."""

    FAIL = "fail"
    UNKNOWN = "unknown"
    WARN = "warn"
    OK = "ok"
    SKIP = "skip"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def is_problem(self) -> bool:
        return self not in (Status.OK, Status.SKIP)


_RANKS = {status: rank for rank, status in enumerate(Status)}


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=lambda status: status.rank, default=Status.SKIP)


class Basis(IntEnum):
    """How a finding knows. Where two disagree, the higher wins."""

    INFERRED = 1  # it follows from the knobs or the files, and nothing was seen to fail
    INDIRECT = 2  # it was seen, where our own reading of the knobs said to look
    OBSERVED = 3  # it was seen, and holds however the knobs are read
    CANARY = 4
    JOB = 5  # real jobs


class CardFault(Record):
    id: str  # gpu.cards changes it to the one that the startd advertises
    code: str
    summary: str
    remedy: str = ""
    is_mended_at_once: bool = False  # by the remedy's commands, so it need not be taken out
    since: int = 0

    def narrow(self, closure: Closure) -> Closure:
        """That closure, of this card alone and in its words."""
        worded = replace(closure, code=self.code, reason=self.summary, remedy=self.remedy)
        scope = Scope(closure.scope.kind, self.id)
        return replace(worded, scope=scope, since=self.since or closure.since)


class Measurements(Record):
    """What attributes and metrics publish; None where nothing was measured."""

    cpus: Optional[int] = None
    memory_mib: Optional[int] = None
    execute_free_kib: Optional[int] = None
    disk_limits_kib: Optional[tuple[int, ...]] = None  # of each slot, by its number; 0 for none
    gpus_in_sight: Optional[tuple[str, ...]] = None  # of jobs; the verdict counts the usable ones
    gpus_usable: Optional[int] = None
    gate_enforced: Optional[bool] = None

    @property
    def taken(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


class Finding(Record):
    status: Status
    code: str  # which way the check failed; every problem has one
    summary: str
    remedy: str = ""
    evidence: Mapping[str, object] = {}
    also: tuple[str, ...] = ()  # the summaries of the check's lesser problems
    subjects: tuple[str, ...] = ()  # the cards, paths, knobs or hosts that it is about
    cards: tuple[CardFault, ...] = ()  # if there are any, it spares the other cards
    measurements: Measurements = Measurements()
    values: Mapping[str, Scalar] = {}  # that a site check publishes
    blocks: Optional[Blocks] = NOTHING  # None, from `fail`: the check's own default
    behind: tuple[str, ...] = ()  # checks whose failure would explain it
    depends_on: str = ""  # the one of those for which it was skipped
    since: int = 0  # when the hook or the agent first saw the check with this status
    timed_out: bool = False
    basis: Optional[Basis] = None  # None: the check's own default
    is_partial: bool = False  # this account saw only a part, so root's graver finding stands
    streaks: Mapping[str, Streak] = {}  # by each kind of job of which only real ones can tell

    @property
    def details(self) -> dict[str, object]:
        """All the figures and notes, to show to a person."""
        return {**self.measurements.taken, **self.evidence}

    @property
    def needs_root(self) -> bool:
        return self.code == NEEDS_ROOT

    @property
    def is_of_jobs(self) -> bool:
        """Such a finding tells of lost jobs, whatever cost them."""
        return self.basis in (Basis.CANARY, Basis.JOB)

    def about(self, *subjects: str) -> "Finding":
        joined = dict.fromkeys((*self.subjects, *filter(None, subjects)))
        return replace(self, subjects=tuple(joined))

    def confined_to(self, *gpu_ids: str, is_mended_at_once: bool = False) -> "Finding":
        fault = CardFault("", self.code, self.summary, self.remedy, is_mended_at_once)
        cards = tuple(replace(fault, id=one) for one in gpu_ids)
        return replace(self.about(*gpu_ids), cards=cards)

    def led_by(self, first: CardFault, *others: CardFault) -> "Finding":
        """This finding, about those cards alone and in the words of the first."""
        also = dict.fromkeys(self.also)
        for card in self.cards:
            also.pop(card.summary, None)
        also = dict.fromkeys([*(card.summary for card in others), *also])
        also.pop(first.summary, None)
        return replace(
            self,
            code=first.code,
            summary=one_line(first.summary),
            remedy=first.remedy,
            also=tuple(also),
            subjects=tuple(dict.fromkeys(card.id for card in (first, *others))),
            cards=(first, *others),
        )

    def inferred(self, *subjects: str) -> "Finding":
        """A test job that gets past those subjects disproves it."""
        return replace(self.about(*subjects), basis=Basis.INFERRED)

    def partial(self) -> "Finding":
        return replace(self, is_partial=True)

    def measuring(self, measurements: Measurements) -> "Finding":
        return replace(self, measurements=measurements)

    def blocking(self, blocks: Blocks) -> "Finding":
        return replace(self, blocks=blocks)

    def with_streak(self, kind: str, streak: Streak) -> "Finding":
        return replace(self, streaks={**self.streaks, kind: streak})

    def closing_nothing(self) -> "Finding":
        """It also ends the closures that its check had."""
        no_limit = replace(self.measurements, disk_limits_kib=None)
        return replace(self, blocks=NOTHING, streaks={}, measurements=no_limit)

    def adding(self, sentence: str) -> "Finding":
        return replace(self, summary=f"{self.summary}. {sentence}")

    def explained_by(self, *check_ids: str) -> "Finding":
        """This finding, to be skipped in favour of any of those checks that fails."""
        return replace(self, behind=self.behind + check_ids)

    def noting(self, **evidence: object) -> "Finding":
        return replace(self, evidence={**self.evidence, **evidence})


ById = dict[str, Finding]  # each check's


def measurements_of(findings: Iterable[Finding]) -> Measurements:
    """Of each figure, the first that was taken."""
    taken = reversed([finding.measurements.taken for finding in findings])
    return Measurements(**{name: value for some in taken for name, value in some.items()})


def ok(summary: str, **evidence: object) -> Finding:
    return Finding(Status.OK, "", one_line(summary), "", evidence)


def skip(reason: str, **evidence: object) -> Finding:
    return Finding(Status.SKIP, "", one_line(reason), "", evidence)


def left_to_root(reason: str) -> Finding:
    """A skip, because this account may not look."""
    return replace(skip(reason), code=NEEDS_ROOT)


def unknown(code: str, summary: str, remedy: str = "", **evidence: object) -> Finding:
    return Finding(Status.UNKNOWN, code, one_line(summary), remedy, evidence)


def warn(code: str, summary: str, remedy: str, **evidence: object) -> Finding:
    return Finding(Status.WARN, code, one_line(summary), remedy, evidence)


def fail(code: str, summary: str, remedy: str, **evidence: object) -> Finding:
    return Finding(Status.FAIL, code, one_line(summary), remedy, evidence, blocks=None)


def hung(summary: str, remedy: str) -> Finding:
    """A failure that rests on silence alone, which a periodic run must see twice."""
    return replace(fail("timeout", summary, remedy), timed_out=True)
