"""Sorts attempts into groups of like jobs, and says of each whether it did well, among those."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from itertools import groupby
from operator import attrgetter
from statistics import median, median_high, median_low
from typing import Optional

from nodecheck.condor.attempts import ExecutePoint, JobAttempt, Work, sort_as_submitted
from nodecheck.condor.job_outcome import SETTLED_SECONDS, JobOutcome
from nodecheck.model.record import Record, replace

# A job that still runs does well once it has lasted this many times as long as its like take to be
# lost, and some seconds more. On an older node, a job that is bound to fail takes longer to.
OUTLASTS = 3, 5
_INSTANT_SHARE, _SHORTEST_WORK_SECONDS = 1 / 20, 4
_NO_TIME_SECONDS, _LONGEST_INSTANT_SECONDS = 2, 15
ROUNDING_SECONDS = 2
_MANY = 10  # clusters of one program, or jobs of one cluster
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
_UNFINISHED = (JobOutcome.UNDER_WAY, JobOutcome.STOPPED)
_NO_LOSS = tuple(outcome for outcome in JobOutcome if outcome not in SYMPTOMS)


class JobResult(Record, gc=False):
    """An attempt that tells something. One that was stopped, or has only begun, does not."""

    attempt: JobAttempt
    node: ExecutePoint
    group: int
    symptom: Optional[Symptom]  # None if it did well


def like_jobs(attempts: Iterable[JobAttempt]) -> list[list[JobAttempt]]:
    """Each cluster, in the order submitted. Those that are too small go by owner and program."""
    by_work: dict[Work, list[JobAttempt]] = defaultdict(list)
    for attempt in attempts:
        by_work[attempt.work].append(attempt)
    groups: list[list[JobAttempt]] = []
    for alike in by_work.values():
        sort_as_submitted(alike)
        are_many = len({one.cluster for one in alike}) >= _MANY
        groups.append(small := [])
        for _, of_a_cluster in groupby(alike, attrgetter("cluster")):
            own = list(of_a_cluster)
            is_small = own[-1].process - own[0].process < (_MANY - 1 if are_many else 1)
            if is_small or all(one.seat.node == own[0].seat.node for one in own):
                small += own
            else:
                groups.append(own)
    return list(filter(None, groups))


def losses_among(
    alike: Sequence[JobAttempt], group: int, outlasts: tuple[int, int] = OUTLASTS
) -> list[JobResult]:
    succeeded = [one for one in alike if one.outcome is JobOutcome.SUCCEEDED]
    unfinished = [one for one in alike if one.outcome in _UNFINISHED]
    running = [one for one in unfinished if one.outcome is JobOutcome.UNDER_WAY]
    instant = _longest_instant(succeeded, running)
    losses = [(one, SYMPTOMS[one.outcome]) for one in alike if one.outcome not in _NO_LOSS]
    losses += ((one, Symptom.INSTANT) for one in succeeded if one.seconds <= instant)
    times, more = outlasts
    enough = times * median([one.seconds for one, _ in losses] or [0]) + more
    done = [one for one in succeeded if one.seconds > instant]
    losses += ((one, Symptom.HUNG) for one in _hung_among(unfinished, done))
    symptoms = {id(one): symptom for one, symptom in losses}
    untold = {id(one) for one in unfinished} - symptoms.keys()
    untold -= {id(one) for one in running if one.seconds >= enough}
    told = (one for one in alike if id(one) not in untold)
    results = [JobResult(one, one.seat.node, group, symptoms.get(id(one))) for one in told]
    return _without_near_instants(results)


def _without_near_instants(results: Sequence[JobResult]) -> list[JobResult]:
    """Times are whole seconds, so a job that was dropped can seem to have taken one or two."""
    instants = [one.attempt.seconds for one in results if one.symptom is Symptom.INSTANT]
    least = max(instants) + ROUNDING_SECONDS if instants else -1
    return [one for one in results if one.symptom or one.attempt.seconds > least]


def quick_losses_among(results: Sequence[JobResult]) -> list[JobResult]:
    """Jobs that often fail in the end may die at once on one node. Empty if it adds nothing."""
    lengths = [one.attempt.seconds for one in results if one.symptom]
    if not lengths or min(lengths) >= max(lengths) * _INSTANT_SHARE:
        return []
    usual = median_high(_usual_lengths([one.attempt for one in results]))
    quick = min(usual * _INSTANT_SHARE, SETTLED_SECONDS)
    late = quick + ROUNDING_SECONDS
    if usual < _SHORTEST_WORK_SECONDS or min(lengths) > quick or max(lengths) <= late:
        return []
    return [one if one.attempt.seconds <= late else replace(one, symptom=None) for one in results]


def _longest_instant(succeeded: Sequence[JobAttempt], running: Sequence[JobAttempt]) -> float:
    """The seconds within which a success is too quick to be one; negative if none is."""
    lengths = [one.seconds for one in (*succeeded, *running)]
    if not succeeded or min(lengths) > max(lengths) * _INSTANT_SHARE:
        return -1
    # Jobs that still run may hang, and half the nodes may be slow. Neither shows much to be quick.
    perhaps_usual = median_high(_usual_lengths([*succeeded, *running]))
    if perhaps_usual < _SHORTEST_WORK_SECONDS:
        return -1
    usual = median_low(_usual_lengths(succeeded))
    no_time = min(perhaps_usual * _INSTANT_SHARE, _NO_TIME_SECONDS)
    return max(no_time, min(usual * _INSTANT_SHARE, _LONGEST_INSTANT_SECONDS))


def _hung_among(
    unfinished: Sequence[JobAttempt], done: Sequence[JobAttempt]
) -> Iterator[JobAttempt]:
    if unfinished and done:
        limit = max(_HUNG_TIMES * median_high(_usual_lengths(done)), _HUNG_SECONDS)
        longest = {one.seat.node: one.seconds for one in sorted(done, key=attrgetter("seconds"))}
        for one in unfinished:
            if one.seconds > max(limit, 2 * longest.get(one.seat.node, 0)):
                yield one


def slowness_among(alike: Sequence[JobAttempt], group: int, is_of_a_kind: bool) -> list[JobResult]:
    """`alike` ran on nodes of one kind, or of no known kind."""
    succeeded = [one for one in alike if one.outcome is JobOutcome.SUCCEEDED]
    running = [one for one in alike if one.outcome is JobOutcome.UNDER_WAY]
    instant = _longest_instant(succeeded, running)
    if not (done := [one for one in succeeded if one.seconds > instant]):
        return []
    usual = median_low(_usual_lengths(done))
    if running:  # the first to end are the quickest
        usual = max(usual, median_low(_usual_lengths([*done, *running])))
    times = _SLOW_TIMES if is_of_a_kind else _SLOW_TIMES_OF_AN_UNKNOWN_KIND
    slow = max(times * usual, usual + _SLOW_SECONDS)
    return [
        JobResult(one, one.seat.node, group, Symptom.SLOW if one.seconds >= slow else None)
        for one in alike
        if (one.outcome is JobOutcome.SUCCEEDED and one.seconds > instant)
        or (one.outcome is JobOutcome.UNDER_WAY and one.seconds >= slow)
    ]


def by_kind(
    groups: Iterable[Sequence[JobAttempt]], kinds: Mapping[str, str]
) -> Iterator[tuple[str, list[JobAttempt]]]:
    for alike in groups:
        parts = defaultdict(list)
        for one in alike:
            parts[kinds.get(one.seat.node.host, "")].append(one)
        yield from parts.items()


def _usual_lengths(attempts: Sequence[JobAttempt]) -> list[int]:
    """Each node's median. A node that ends jobs at once takes most, and must not set the norm."""
    lengths = defaultdict(list)
    for one in sorted(attempts, key=attrgetter("seconds")):
        lengths[one.seat.node].append(one.seconds)
    return [own[len(own) // 2] for own in lengths.values()]
