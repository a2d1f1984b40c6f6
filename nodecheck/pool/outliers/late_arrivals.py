"""Finds the jobs that came just as their node was closed, drained or vacated."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from nodecheck.condor.attempts import ExecutePoint, JobAttempt
from nodecheck.condor.job_outcome import JobOutcome

_REUSE_SECONDS = 120  # from a job's end, past the transfer of its output, to its claim's next job


def without_late_arrivals(attempts: Sequence[JobAttempt]) -> Iterable[JobAttempt]:
    nodes: dict[ExecutePoint, list[JobAttempt]] = {
        one.seat.node: [] for one in attempts if _was_refused(one) or _lost_its_starter(one)
    }
    for one in attempts if nodes else ():
        if one.seat.node in nodes:
            nodes[one.seat.node].append(one)
    late = {id(one) for own in nodes.values() for one in (*_last_refusals(own), *_cut_short(own))}
    return (one for one in attempts if id(one) not in late) if late else attempts


def _was_refused(attempt: JobAttempt) -> bool:
    return attempt.outcome is JobOutcome.REFUSED


def _lost_its_starter(attempt: JobAttempt) -> bool:
    return attempt.outcome is JobOutcome.NOT_STARTED and attempt.clue.lacks_a_starter


def _last_refusals(own: Sequence[JobAttempt]) -> Iterator[JobAttempt]:
    """Such a node refuses the next job of each claim, as the last one ends."""
    ends = {one.ended for one in own if not _was_refused(one)}
    for one in filter(_was_refused, own):
        if not ends.isdisjoint(range(one.began - _REUSE_SECONDS, one.began + 2)):
            yield one


def _cut_short(own: Sequence[JobAttempt]) -> Iterator[JobAttempt]:
    """It also ends the starters of the jobs that are on their way, in the words for one that died.

    It does so at one blow, whereas a broken node goes on.
    """
    in_order = sorted((one for one in own if not _was_refused(one)), key=attrgetter("began"))
    for are_lost, in_a_row in groupby(in_order, _lost_its_starter):
        struck = list(in_a_row)
        if are_lost and struck[-1].began <= min(one.ended for one in struck):
            yield from struck
