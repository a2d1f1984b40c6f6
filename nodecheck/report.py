"""What checks find, and the verdict that their findings add up to."""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple, Optional

from nodecheck.text import one_line

AREAS = (
    *("daemons", "config", "cpu", "memory", "disk", "gpu", "vm"),
    *("dns", "network", "mounts", "containers", "jobs", "batch", "site"),
)

# The kinds of job that a failure can block.
Blocks = tuple[str, ...]
ALL, GPU, VM, CONTAINER = ("all",), ("gpu",), ("vm",), ("container",)
NOTHING: Blocks = ()
JOB_KINDS = ALL + GPU + VM + CONTAINER

# A reason for skipping that starts so is one for the agent's finding to replace.
NEEDS_ROOT = "needs root"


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


class Finding(NamedTuple):
    status: Status
    summary: str
    remedy: str = ""
    evidence: Mapping[str, object] = {}
    blocks: Optional[Blocks] = None  # None: the check's own default
    behind: tuple[str, ...] = ()  # checks whose failure would explain this finding
    timed_out: bool = False

    def blocking(self, blocks: Blocks) -> "Finding":
        return self._replace(blocks=blocks)

    def explained_by(self, *check_ids: str) -> "Finding":
        """This finding, to be skipped in favour of any of those checks that fails."""
        return self._replace(behind=self.behind + check_ids)


def ok(summary: str, **evidence: object) -> Finding:
    return Finding(Status.OK, one_line(summary), "", evidence)


def skip(reason: str, **evidence: object) -> Finding:
    return Finding(Status.SKIP, one_line(reason), "", evidence)


def unknown(summary: str, remedy: str = "", **evidence: object) -> Finding:
    return Finding(Status.UNKNOWN, one_line(summary), remedy, evidence)


def warn(summary: str, remedy: str, **evidence: object) -> Finding:
    return Finding(Status.WARN, one_line(summary), remedy, evidence)


def fail(summary: str, remedy: str, **evidence: object) -> Finding:
    return Finding(Status.FAIL, one_line(summary), remedy, evidence)


def hung(summary: str, remedy: str, **evidence: object) -> Finding:
    """A failure that rests on silence alone, which a periodic run must see twice."""
    return fail(summary, remedy, **evidence)._replace(timed_out=True)


def area_of(check_id: str) -> str:
    return check_id.partition(".")[0]


class Report(NamedTuple):
    host: str
    time: int
    findings: dict[str, Finding]  # by check id

    @property
    def status(self) -> Status:
        """The worst status; ok also where no check that was asked for applies."""
        return worst([Status.OK, *(finding.status for finding in self.findings.values())])

    @property
    def problems(self) -> dict[str, Finding]:
        """What needs attention: worst first, and within a status, what closes the most."""

        def urgency(item: tuple[str, Finding]) -> tuple[int, bool, bool]:
            blocks = item[1].blocks or NOTHING
            return item[1].status.rank, "all" not in blocks, not blocks

        found = (item for item in self.findings.items() if item[1].status.is_problem)
        return dict(sorted(found, key=urgency))

    @property
    def reason(self) -> str:
        reasons = (f"{id_}: {finding.summary}" for id_, finding in self.problems.items())
        return next(reasons, "")

    def ids(self, status: Status) -> list[str]:
        return [id_ for id_, finding in self.findings.items() if finding.status is status]

    def area_status(self, area: str) -> Status:
        return worst(f.status for id_, f in self.findings.items() if area_of(id_) == area)

    def accepts(self, kind: str) -> bool:
        """Whether the gate is open to jobs of that kind; `all` is the main switch."""
        blocked = {kind for finding in self.findings.values() for kind in finding.blocks or ()}
        return not blocked & {"all", kind}

    def measured(self, name: str) -> Optional[int]:
        """The figure that a check put in its evidence under that name."""
        values = (finding.evidence.get(name) for finding in self.findings.values())
        return next((value for value in values if isinstance(value, int)), None)

    def verdict(self) -> str:
        """What must change before others need telling: statuses and blocks, not wording."""
        return " ".join(
            ":".join((id_, finding.status.value, *(finding.blocks or ())))
            for id_, finding in sorted(self.problems.items())
        )
