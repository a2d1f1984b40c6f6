"""The findings of one run, and what they add up to."""

from collections.abc import Mapping
from typing import Optional

from nodecheck.model.closure import Closure, Source
from nodecheck.model.declared import Scalar
from nodecheck.model.finding import (
    NOT_ENFORCED,
    NOT_INSTALLED,
    OTHER_ROLE,
    UNREADABLE_CLOSURE,
    Finding,
    Measurements,
    Status,
    measurements_of,
    worst,
)
from nodecheck.model.history import Episode, HistoryUpdate
from nodecheck.model.inventory import Inventory
from nodecheck.model.kinds import JOB_KINDS, NOTHING
from nodecheck.model.maintenance import Maintenance, Notice
from nodecheck.model.record import Record
from nodecheck.model.run_state import RunState

_AREAS = "daemons config cpu memory disk gpu vm dns network mounts containers jobs batch site"
AREAS = tuple(_AREAS.split())
# Those of an execute node, which its ad speaks of.
NODE_AREAS = tuple(area for area in AREAS if area != "batch")


def area_of(check_id: str) -> str:
    return check_id.partition(".")[0]


class Gpus(Record):
    out: tuple[Closure, ...] = ()  # one for each card
    gated: tuple[str, ...] = ()  # the gate closes each slot that holds one of these
    has_an_open_slot: bool = False


class Report(Record):
    host: str
    time: int
    findings: dict[str, Finding]  # by check id
    closures: tuple[Closure, ...] = ()  # all that keeps jobs away
    lingering: tuple[Closure, ...] = ()  # of the hook, for faults that a run by hand does not find
    trial_cpus: tuple[int, ...] = ()  # that each slot must have free, to take a job on trial
    gpus: Gpus = Gpus()
    classes: Mapping[str, str] = {}  # of job, each with its expression
    published: Mapping[str, Optional[Scalar]] = {}  # by the site's checks
    maintenance: Maintenance = Maintenance()
    turned_off: tuple[str, ...] = ()  # areas and checks
    inventory: Inventory = Inventory()
    last_failure: Optional[Episode] = None
    past: tuple[Episode, ...] = ()  # the failures and closures of the last day, oldest first
    flapping: Mapping[str, int] = {}  # how often each such check has failed in a day

    @property
    def status(self) -> Status:
        """The worst status; ok also where no check that was asked for applies."""
        return worst([Status.OK, *(finding.status for finding in self.findings.values())])

    @property
    def problems(self) -> dict[str, Finding]:
        """What needs attention: worst first, and within a status, what closes the most.

        Of those that close nothing, lost jobs come first, and what may stand for months last.
        """

        def urgency(item: tuple[str, Finding]) -> tuple[int, ...]:
            check_id, finding = item
            blocks = finding.blocks or NOTHING
            loses_jobs, may_be_meant = area_of(check_id) == "jobs", finding.code == "overcommitted"
            return (
                finding.status.rank,
                "all" not in blocks,
                not blocks,
                may_be_meant,
                not loses_jobs and not blocks,
            )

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

    @property
    def kinds(self) -> list[str]:
        return [*JOB_KINDS, *self.classes]

    @property
    def closed_for_maintenance(self) -> Optional[Notice]:
        """The order, if it keeps jobs away and is known to be meant."""
        codes = {finding.code for finding in self.findings.values()}
        is_void = not codes.isdisjoint((NOT_ENFORCED, UNREADABLE_CLOSURE))
        return None if is_void else self.maintenance.closed

    @property
    def is_of_an_execute_node(self) -> bool:
        gaps = (one for one in self.findings.values() if one.status is Status.UNKNOWN)
        return not any(gap.code in (NOT_INSTALLED, OTHER_ROLE) for gap in gaps)

    def accepts(self, kind: str) -> bool:
        """Whether the gate of some slot is open to jobs of that kind; `all` is the main switch."""
        return self.is_of_an_execute_node and not any(self._shuts(c, kind) for c in self.closures)

    def owners_let_in(self, kind: str) -> tuple[str, ...]:
        """Those whose jobs of that kind come in, though an admin has closed the node."""
        closed = self.maintenance.closed
        is_fit = self.is_of_an_execute_node and self.is_fit_for(kind)
        return closed.allows if closed and is_fit else ()

    def is_fit_for(self, kind: str) -> bool:
        """The same, as far as faults decide it."""
        of_faults = (one for one in self.closures if one.source is Source.CHECK)
        return not any(self._shuts(one, kind) for one in of_faults)

    def _shuts(self, closure: Closure, kind: str) -> bool:
        if closure.scope.card and closure.scope.kind == "gpu" and self.gpus.has_an_open_slot:
            return False
        return closure.blocked_kind in ("all", kind)

    @property
    def measurements(self) -> Measurements:
        return measurements_of(self.findings.values())

    @property
    def gist(self) -> str:
        """What must change before others need telling: statuses and blocks, not wording."""
        problems = (
            ":".join((id_, finding.status.value, *(finding.blocks or ())))
            for id_, finding in sorted(self.problems.items())
        )
        notices = {"closed": self.maintenance.closed, **self.maintenance.silenced}
        asked = (
            ":".join((what, str(one.since), str(one.until), *one.allows))
            for what, one in notices.items()
            if one
        )
        return " ".join((*problems, *(one.scope.card for one in self.gpus.out), *asked))


class Verdict(Record):
    report: Report
    state: RunState  # for the next run
    is_news: bool  # whether its gist has changed since the last
    update: Optional[HistoryUpdate] = None  # if the history has to be written
