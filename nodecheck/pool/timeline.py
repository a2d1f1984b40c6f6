"""What has happened in the pool: closures, exclusions and lost jobs, in order. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from nodecheck.condor.attempts import JobAttempt
from nodecheck.model.finding import Status
from nodecheck.model.history import Episode
from nodecheck.model.record import Record, replace
from nodecheck.outputs.sentences import jobs_of
from nodecheck.pool.causes import GONE
from nodecheck.pool.guard.causes import summary_of_exclusion
from nodecheck.pool.guard.exclusions import EXCLUDED, LOSSES, Exclusion
from nodecheck.pool.nodes import Node
from nodecheck.pool.outliers.suspect import Suspect, Trouble
from nodecheck.pool.suspects.wording import SUSPECT, summary_of

_FOUND_WITHIN_SECONDS = 60  # a node loses jobs before it finds the fault


class Incident(Record):
    time: int
    until: int  # 0 while it lasts
    node: str
    id: str  # a check's, `maintenance`, or one that starts with "pool."
    status: Status
    summary: str
    jobs_lost: int = 0


class Timeline(Record):
    since: int
    incidents: list[Incident]
    attempts: int  # that ended
    jobs_lost: int  # of those, by these incidents


def timeline_of(
    since: int,
    nodes: Sequence[Node],
    exclusions: Sequence[Exclusion],
    suspects: Sequence[Suspect],
    attempts: Sequence[JobAttempt],
) -> Timeline:
    found = [
        *(one for node in nodes for one in _of_a_node(node)),
        *map(_of_an_exclusion, exclusions),
        *map(_of_a_suspect, suspects),
    ]
    names = {node.name for node in nodes}
    wanted = [one for one in found if one.node in names and not 0 < one.until < since]
    hosts, losses = {one.node for one in wanted}, defaultdict(list)
    for attempt in attempts:
        if attempt.outcome in LOSSES and attempt.seat.node.host in hosts:
            losses[attempt.seat.node.host].append(attempt)
    losing = (one for one in suspects if one.trouble is not Trouble.SLOW and one.node.host in names)
    lost = {result.attempt.key for one in losing for result in one.lost}
    incidents = []
    for one in sorted(wanted, key=lambda one: (one.time, one.node)):
        costs = one.status is Status.FAIL and one.id not in (SUSPECT, EXCLUDED)
        own = {a.key for a in losses[one.node] if costs and _falls_within(a, one)}
        incidents.append(replace(one, jobs_lost=max(one.jobs_lost, len(own))))
        lost |= own
    for exclusion in exclusions:
        span = _of_an_exclusion(exclusion)
        theirs = (a for a in losses[exclusion.host] if exclusion.owner in ("", a.work.owner))
        lost.update(a.key for a in theirs if span.time <= a.began <= exclusion.closure.seen)
    return Timeline(since, incidents, len(attempts), len(lost))


def _falls_within(attempt: JobAttempt, incident: Incident) -> bool:
    has_begun = attempt.ended >= incident.time - _FOUND_WITHIN_SECONDS
    return has_begun and not 0 < incident.until < attempt.ended


def _of_a_node(node: Node) -> Iterator[Incident]:
    for one in node.verdict.context.past if node.verdict else ():
        summary = f"{one.summary}{_effect_of(one)}"
        yield Incident(
            one.since, one.until, node.name, one.check, one.status, summary, one.jobs_lost
        )
    if node.is_gone:
        yield Incident(
            node.heard, 0, node.name, GONE, Status.WARN, "it has not been heard from since"
        )


def _effect_of(episode: Episode) -> str:
    if episode.status is Status.SKIP or not episode.blocks:
        return ""
    if episode.is_enforced:
        return f". Closed to {jobs_of(episode.blocks)}"
    return f". Unfit for {jobs_of(episode.blocks)}, and not closed, since it only watches"


def _of_an_exclusion(one: Exclusion) -> Incident:
    ending = f". It ended since {one.ending.value}" if one.ending else ""
    summary, status = summary_of_exclusion(one) + ending, Status.WARN if one.owner else Status.FAIL
    return Incident(one.closure.since, one.ended, one.host, EXCLUDED, status, summary, one.lost)


def _of_a_suspect(one: Suspect) -> Incident:
    is_slow, until = one.trouble is Trouble.SLOW, 0 if one.goes_on else one.last
    status, lost = (Status.WARN, 0) if is_slow else (Status.FAIL, one.losses)
    return Incident(one.since, until, one.node.host, SUSPECT, status, summary_of(one), lost)
