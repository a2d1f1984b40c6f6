"""Sorts attempts into groups of like jobs, and says of each whether it did well, among those."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from statistics import median, median_high, median_low
from typing import Optional

from nodecheck.condor.attempts import ExecutePoint, JobAttempt, Work, sort_as_submitted
from nodecheck.condor.job_outcome import SETTLED_SECONDS, JobOutcome
from nodecheck.model.record import Record

# A job that still runs does well once it has lasted this many times as long as its like take to be
# lost, and some seconds more. On an older node, a job that is bound to fail takes longer to.
_OUTLASTS, _OUTLASTS_SECONDS = 3, 5
_INSTANT_SHARE, _SHORTEST_WORK_SECONDS = 1 / 20, 4
_REUSE_SECONDS = (
    120  # from a job's end, through the transfer of its output, to the claim's next job
)
_HUNG_TIMES, _HUNG_SECONDS = 10, 30
# Of a node that the collector does not know, nobody can tell whether it is merely older.
_SLOW_TIMES, _SLOW_TIMES_OF_AN_UNKNOWN_KIND, _SLOW_SECONDS = 3, 5, 5


class Symptom(Enum):
    FAILED = "failed"
    HELD = "held"
    NOT_STARTED = "not-started"
    LOST = "lost"
    CUT_OFF = "cut-off"
    INSTANT = "instant"
    HUNG = "hung"
    SLOW = "slow"


SYMPTOMS = {
    JobOutcome.FAILED: Symptom.FAILED,
    JobOutcome.FAILED_QUICKLY: Symptom.FAILED,
    JobOutcome.HELD: Symptom.HELD,
    JobOutcome.NOT_STARTED: Symptom.NOT_STARTED,
    JobOutcome.REFUSED: Symptom.NOT_STARTED,
    JobOutcome.LOST: Symptom.LOST,
    JobOutcome.CUT_OFF: Symptom.CUT_OFF,
}


class Result(Record, gc=False):
    """An attempt that tells something. One that was stopped, or has only begun, does not."""

    attempt: JobAttempt
    group: int
    symptom: Optional[Symptom]  # None if it did well

    @property
    def node(self) -> ExecutePoint:
        return self.attempt.seat.node


def without_last_refusals(attempts: Sequence[JobAttempt]) -> Iterable[JobAttempt]:
    """A node that is closed or drained refuses the next job of each claim, as the last one ends."""
    ends: dict[ExecutePoint, set[int]] = {
        one.seat.node: set() for one in attempts if one.outcome is JobOutcome.REFUSED
    }
    for one in attempts if ends else ():
        if one.outcome is not JobOutcome.REFUSED and one.seat.node in ends:
            ends[one.seat.node].add(one.ended)

    def follows_a_job(one: JobAttempt) -> bool:
        return not ends[one.seat.node].isdisjoint(range(one.began - _REUSE_SECONDS, one.began + 2))

    return (
        one for one in attempts if one.outcome is not JobOutcome.REFUSED or not follows_a_job(one)
    )


def like_jobs(attempts: Iterable[JobAttempt]) -> list[list[JobAttempt]]:
    """Each cluster, and the one-job clusters of each owner and program, in the order submitted."""
    by_work: dict[Work, list[JobAttempt]] = defaultdict(list)
    for attempt in attempts:
        by_work[attempt.work].append(attempt)
    groups: list[list[JobAttempt]] = []
    for alike in by_work.values():
        sort_as_submitted(alike)
        of_many = {attempt.cluster for attempt in alike if attempt.process}
        by_cluster = defaultdict(list)
        for attempt in alike:
            by_cluster[attempt.cluster if attempt.cluster in of_many else None].append(attempt)
        groups += by_cluster.values()
    return groups


def losses_among(alike: Sequence[JobAttempt], group: int) -> Iterator[Result]:
    lengths = _lengths_by_node(alike, (JobOutcome.SUCCEEDED, JobOutcome.UNDER_WAY))
    usual = median_high(_medians(lengths) or [0])
    takes_time = usual >= _SHORTEST_WORK_SECONDS
    instant = min(usual * _INSTANT_SHARE, SETTLED_SECONDS) if takes_time else -1
    hung_after = _when_hung(alike, instant)

    def symptom_of(one: JobAttempt) -> Optional[Symptom]:
        if one.outcome is JobOutcome.SUCCEEDED:
            return Symptom.INSTANT if one.seconds <= instant else None
        is_unfinished = one.outcome in (JobOutcome.UNDER_WAY, JobOutcome.STOPPED)
        if is_unfinished and one.seconds > hung_after.get(one.seat.node, hung_after[None]):
            return Symptom.HUNG
        return SYMPTOMS.get(one.outcome)

    symptoms = list(map(symptom_of, alike))
    lost = [one.seconds for one, s in zip(alike, symptoms) if s and s is not Symptom.HUNG]
    enough = _OUTLASTS * median(lost or [0]) + _OUTLASTS_SECONDS
    for one, symptom in zip(alike, symptoms):
        has_outlasted = one.outcome is JobOutcome.UNDER_WAY and one.seconds >= enough
        if symptom or has_outlasted or one.outcome is JobOutcome.SUCCEEDED:
            yield Result(one, group, symptom)


def _when_hung(alike: Sequence[JobAttempt], instant: float) -> dict[Optional[ExecutePoint], float]:
    """The seconds for each node that is known to be slower, and under None for the others."""
    lengths = _lengths_by_node(alike, (JobOutcome.SUCCEEDED,))
    usual = [length for length in _medians(lengths) if length > instant]
    limit = max(_HUNG_TIMES * median_high(usual), _HUNG_SECONDS) if usual else float("inf")
    return {None: limit, **{node: max(limit, 2 * max(own)) for node, own in lengths.items()}}


def slowness_among(alike: Sequence[JobAttempt], group: int, is_of_a_kind: bool) -> Iterator[Result]:
    """`alike` ran on nodes of one kind, or of no known kind."""
    lengths = _lengths_by_node(alike, (JobOutcome.SUCCEEDED,))
    if not lengths:
        return
    usual = median_low(_medians(lengths))
    times = _SLOW_TIMES if is_of_a_kind else _SLOW_TIMES_OF_AN_UNKNOWN_KIND
    slow = max(times * usual, usual + _SLOW_SECONDS)
    for one in alike:
        if one.outcome in (JobOutcome.SUCCEEDED, JobOutcome.UNDER_WAY) and one.seconds >= slow:
            yield Result(one, group, Symptom.SLOW)
        elif one.outcome is JobOutcome.SUCCEEDED:
            yield Result(one, group, None)


def by_kind(
    groups: Iterable[Sequence[JobAttempt]], kinds: Mapping[str, str]
) -> Iterator[tuple[str, list[JobAttempt]]]:
    for alike in groups:
        parts = defaultdict(list)
        for one in alike:
            parts[kinds.get(one.seat.node.host, "")].append(one)
        yield from parts.items()


def _lengths_by_node(
    alike: Sequence[JobAttempt], outcomes: tuple[JobOutcome, ...]
) -> dict[ExecutePoint, list[int]]:
    lengths = defaultdict(list)
    for one in alike:
        if one.outcome in outcomes:
            lengths[one.seat.node].append(one.seconds)
    return lengths


def _medians(lengths: Mapping[ExecutePoint, list[int]]) -> list[float]:
    """One for each node: a node that ends jobs at once takes most, and must not set the norm."""
    return [median(own) for own in lengths.values()]
