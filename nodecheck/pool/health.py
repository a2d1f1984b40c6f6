"""`nodecheck pool`: gathers what the nodes, their jobs and the guards say, by cause."""

import time
from collections.abc import Mapping, Sequence
from typing import Optional, Protocol

from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import Facts, NoAnswer, fact_in
from nodecheck.model.finding import Status, worst
from nodecheck.model.history import DAY
from nodecheck.model.record import Record
from nodecheck.pool.cause import Cause
from nodecheck.pool.causes import causes_of, worst_first
from nodecheck.pool.gone import with_the_forgotten, with_the_silent_gone
from nodecheck.pool.guard.asking import Guards, OwnGuard, PastExclusions
from nodecheck.pool.guard.causes import guard_causes, starved_cause
from nodecheck.pool.guard.kept_off import StarvedJobs
from nodecheck.pool.guard.report import GuardReport
from nodecheck.pool.nodes import Node, Selection
from nodecheck.pool.notes import SET_APART
from nodecheck.pool.queries import Site
from nodecheck.pool.reach import Reach, reach_all
from nodecheck.pool.selection import is_selected
from nodecheck.pool.suspects import USUAL_SPAN
from nodecheck.pool.suspects.in_the_pool import JobsVerdict, suspects_among
from nodecheck.pool.timeline import Timeline, timeline_of

_ASKING_SECONDS = 20


class Health(Record):
    nodes: list[Node]
    causes: list[Cause]
    reaches: Mapping[str, Reach] = {}
    notes: Sequence[str] = ()
    guards: Sequence[GuardReport] = ()
    starved: Mapping[str, int] = {}  # kinds of job, by access point
    timeline: Optional[Timeline] = None

    @property
    def status(self) -> Status:
        looked = self.reaches or any(node.verdict for node in self.nodes)
        problems = [cause.status for cause in self.causes if cause.status.is_problem]
        return worst([*problems, Status.OK if looked else Status.UNKNOWN])

    def statuses(self) -> dict[str, Status]:
        """Of each node; skip if nothing is known of it, or an admin has set it apart."""
        found = {node.name: Status.OK if node.verdict else Status.SKIP for node in self.nodes}
        for cause in reversed(self.causes):
            if cause.status.is_problem or cause.id in SET_APART:
                found.update(dict.fromkeys((node.name for node in cause.nodes), cause.status))
        return found

    def kept_off(self, now: float) -> dict[str, list[str]]:
        """By host, the owners whose jobs a guard keeps off it; `*` for all."""
        found: dict[str, list[str]] = {}
        for one in (one for report in self.guards for one in report.in_force(now)):
            found.setdefault(one.host, []).append(one.owner or "*")
        return found


class ProgressLine(Protocol):
    def waiting(self, seconds_by_subject: dict[str, float]) -> None: ...
    def connecting(self, done: int, total: int) -> None: ...
    def awaiting_jobs(self, done: int, total: int) -> None: ...
    def reading(self, what: str, attempts: int) -> None: ...


def survey(
    listed: Sequence[Node],
    selection: Selection,
    since: int,
    reach: bool,
    seconds: float,
    line: ProgressLine,
) -> Health:
    """With `since`, it also tells what has happened since then."""
    end, now = time.monotonic() + seconds, int(time.time())
    nodes = with_the_silent_gone(listed, min(_ASKING_SECONDS, seconds / 4), line.connecting)
    jobs = suspects_among(
        nodes, selection, since or now - USUAL_SPAN, seconds / 2, line.reading, line.waiting
    )
    nodes = with_the_forgotten(nodes, jobs.attempts, selection)
    own = [StarvedJobs, PastExclusions] if selection.site == Site() else []
    left = min(_ASKING_SECONDS, max(1, end - time.monotonic()))
    facts = gather([Guards, OwnGuard, *own], [selection.site], left, line.waiting)
    guards = fact_in(facts, Guards([])).reports
    reaches = {}
    if reach:
        line.connecting(0, len(nodes) or 1)
        present = [node for node in nodes if not node.is_gone]
        reaches = reach_all(present, end - time.monotonic(), line.connecting)
    shown = _with_the_unlisted(nodes, jobs.causes, guards, selection)
    causes = [*causes_of(nodes, reaches), *jobs.causes]
    causes += (cause for report in guards for cause in guard_causes(report, shown, now))
    starved = {}
    if isinstance(found := facts.get(StarvedJobs), StarvedJobs):
        report = facts[OwnGuard].report
        starved = {report.host: len(found.jobs)}
        causes += [starved_cause(report, found.jobs)] if found.jobs else []
    notes, nodes = [*jobs.notes, *_what_is_missing(facts, since, now)], list(shown.values())
    timeline = _timeline(since, nodes, jobs, facts) if since else None
    return Health(nodes, worst_first(causes), reaches, notes, guards, starved, timeline)


def _with_the_unlisted(
    nodes: Sequence[Node],
    suspects: Sequence[Cause],
    guards: Sequence[GuardReport],
    selection: Selection,
) -> dict[str, Node]:
    """By name. Jobs also go to glideins that have ended, and to the nodes of other pools."""
    shown = {node.name: node for node in nodes}
    for node in (node for cause in suspects for node in cause.nodes):
        shown.setdefault(node.name, node)
    for one in (one for report in guards for one in report.exclusions):
        if not selection.constraint and is_selected(one.host, selection.hosts):
            shown.setdefault(one.host, Node(one.host, listed=False))
    return shown


def _timeline(since: int, nodes: list[Node], jobs: JobsVerdict, facts: Facts) -> Timeline:
    present = (one for report in fact_in(facts, Guards([])).reports for one in report.exclusions)
    exclusions = [*fact_in(facts, PastExclusions(())).exclusions, *present]
    return timeline_of(since, nodes, exclusions, jobs.suspects, jobs.attempts)


def _what_is_missing(facts: Facts, since: int, now: int) -> list[str]:
    notes = []
    if isinstance(guards := facts[Guards], NoAnswer):
        notes.append(f"The guards could not be asked: {guards.reason}")
    elif since and guards.reports and not isinstance(facts.get(PastExclusions), PastExclusions):
        notes.append("Exclusions that are over are known only on their own access point.")
    if 0 < since < now - DAY - 60:
        notes.append("A node's ad tells of its last day. For more, run nodecheck history there.")
    return notes
