"""Finds the losses that only repeat another, and so are no evidence of their own.

The test of chance takes each result for a draw of its own. Real losses come in bunches: a sweep has
a stretch of bad parameters, a server is away for a while, a job is tried again. Jobs start in the
order submitted, and a slot whose job fails takes the next at once, so one healthy node can get a
whole bunch. A bunch therefore counts once, unless it fits the node too well to be the jobs' own.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from nodecheck.condor.attempts import ExecutePoint
from nodecheck.condor.job_outcome import SETTLED_SECONDS
from nodecheck.model.record import Record
from nodecheck.pool.outliers.results import JobResult, Symptom

BUNCH = 3  # losses in a row on one node
# How seldom a healthy node gets nothing but a bunch, and then no other job that does well.
_CHANCE_OF_NOTHING_ELSE = 0.01
_EPISODES_OF_A_FAULT = 3  # in a row, with no job doing well on the node
_OUTAGE_SECONDS = 600
_AT_THEIR_OWN_TIME = (None, Symptom.HUNG, Symptom.SLOW)

_RunMark = tuple[int, int, bool]  # a run's number, its `after`, and whether other nodes share it
ByNode = Mapping[ExecutePoint, Sequence[JobResult]]


class _Run(Record):
    """Like jobs that were submitted one after the other, and all lost."""

    losses: dict[ExecutePoint, list[JobResult]]
    after: int  # when the job before them began, which did well
    is_the_tail: bool  # no job after them has done well
    strangers: set[ExecutePoint]  # those of its nodes on which no such job has done well
    persistent: set[ExecutePoint]  # those that have been in two runs since one last did


class Repeats(Record):
    ids: set[int]  # of the results
    unsettled: list[list[JobResult]]  # bunches on one node that no later job has yet told of


def find_repeats(
    groups: Sequence[Sequence[JobResult]], nodes: ByNode, false_alarms: float
) -> Repeats:
    """`groups` are in the order submitted, and each of `nodes` is in the order begun."""
    last_good = {node: _last_good_start(results) for node, results in nodes.items()}
    runs = (run for group in groups for run in _runs_in(group))
    bunched = {node for run in runs for node, lost in run.losses.items() if len(lost) >= BUNCH}
    repeats: set[int] = set()
    doubtful: dict[int, _RunMark] = {}
    unsettled: list[list[JobResult]] = []
    for number, run in enumerate(run for group in groups for run in _runs_in(group)):
        stalled = {node for node, lost in run.losses.items() if last_good[node] < _start_of(lost)}
        if _is_the_nodes_own(run, stalled, max(1, len(bunched)), false_alarms):
            continue
        mark = number, run.after, len(run.losses) > 1
        doubtful.update({id(one): mark for lost in run.losses.values() for one in lost})
        if run.is_the_tail and len(run.losses) == 1 and stalled and run.after:
            unsettled += (lost for lost in run.losses.values() if len(lost) >= BUNCH)
    for results in nodes.values():
        repeats.update(map(id, _within_an_episode(results, doubtful)))
    for group in groups:
        repeats.update(map(id, (*_retries(group), *_after_a_blow(group), *_siblings(group))))
    return Repeats(repeats, unsettled)


def _start_of(results: Iterable[JobResult]) -> int:
    return min(one.attempt.began for one in results)


def _last_good_start(results: Sequence[JobResult]) -> int:
    return next((one.attempt.began for one in reversed(results) if not one.symptom), 0)


def _spans_of_losses(results: Sequence[JobResult]) -> list[slice]:
    are_lost = bytes([one.symptom is not None for one in results])
    return [slice(*found.span()) for found in re.finditer(b"\x01+", are_lost)]


def _runs_in(group: Sequence[JobResult]) -> Iterator[_Run]:
    """Those of more than one loss."""
    spans = _spans_of_losses(group)
    if not (longer := [span for span in spans if span.stop - span.start > 1]):
        return
    last_good = {one.node: place for place, one in enumerate(group) if not one.symptom}
    runs_since_good = Counter(
        node
        for span in spans
        for node in {one.node for one in group[span]}
        if span.start > last_good.get(node, -1)
    )
    for span in longer:
        losses = defaultdict(list)
        for one in group[span]:
            losses[one.node].append(one)
        persistent = {node for node in losses if runs_since_good[node] > 1}
        strangers = {node for node in losses if node not in last_good}
        after = group[span.start - 1].attempt.began if span.start else 0
        yield _Run(losses, after, span.stop == len(group), strangers, persistent)


def _is_the_nodes_own(
    run: _Run, stalled: set[ExecutePoint], bunches: int, false_alarms: float
) -> bool:
    """`stalled` are those of its nodes on which no job that began since has done well."""
    if not run.losses.keys() <= run.strangers | stalled:
        return False
    if run.losses.keys() <= run.persistent:
        return True
    if len(run.losses) > 1:
        return False
    # Each end of a stretch of bad jobs would have had to fall just where this node's jobs end.
    ((node, lost),) = run.losses.items()
    chance = bunches / len(lost) ** (2 if run.after and not run.is_the_tail else 1)
    were_only_long = all(one.symptom is Symptom.SLOW and one.attempt.has_succeeded for one in lost)
    if node in run.strangers and node in stalled and not were_only_long:
        chance *= _CHANCE_OF_NOTHING_ELSE
    return chance <= false_alarms


def _within_an_episode(
    results: Sequence[JobResult], doubtful: Mapping[int, _RunMark]
) -> Iterator[JobResult]:
    """A loss begins a new episode only if some job has done well since the last one began."""
    seen: set[int] = set()
    for span in _spans_of_losses(results):
        lost, repeats, episode_began, is_over = results[span], [], 0, span.stop < len(results)
        for one in lost:
            if mark := doubtful.get(id(one)):
                run, after, is_shared = mark
                # A few jobs get through an outage.
                is_soon = episode_began and after < episode_began + _OUTAGE_SECONDS
                if run in seen or after < episode_began or (is_shared and is_over and is_soon):
                    repeats.append((one, is_shared))
                else:
                    episode_began = one.attempt.began
                seen.add(run)
        is_broken = not is_over and len(lost) - len(repeats) >= _EPISODES_OF_A_FAULT
        yield from (one for one, is_shared in repeats if is_shared or not is_broken)


def _retries(group: Sequence[JobResult]) -> Iterator[JobResult]:
    """A bad job is lost each time that it is tried. One that did well in the end is not bad."""
    job_of = attrgetter("attempt.cluster", "attempt.process")
    lost = [job_of(one) for one in group if one.symptom]
    for _, tries in groupby(group, job_of) if len(set(lost)) < len(lost) else ():
        if (again := list(tries)[1:]) and again[-1].symptom:
            yield from again


def _siblings(group: Sequence[JobResult]) -> Iterator[JobResult]:
    """Among several clusters, each is one draw on a node: its jobs share what is wrong with it."""
    if group and group[0].attempt.cluster != group[-1].attempt.cluster:
        firsts: dict[tuple[int, ExecutePoint], int] = {}
        for one in group if any(one.attempt.process for one in group) else ():
            process = one.attempt.process
            if firsts.setdefault((one.attempt.cluster, one.node), process) != process:
                yield one


def _after_a_blow(group: Sequence[JobResult]) -> Iterator[JobResult]:
    """An outage, or a glidein's end, takes all the jobs that are running at once."""
    struck = [
        one
        for one in group
        if one.symptom not in _AT_THEIR_OWN_TIME
        and (one.attempt.seconds >= SETTLED_SECONDS or one.symptom is Symptom.CUT_OFF)
    ]
    nodes_by_minute = defaultdict(set)
    for one in struck:
        nodes_by_minute[one.attempt.ended // 60].add(one.node)
    latest: dict[ExecutePoint, int] = {}
    for one in sorted(struck, key=lambda one: one.attempt.ended):
        minute, is_a_pilot = one.attempt.ended // 60, one.attempt.seat.is_a_glidein
        nearby = (nodes_by_minute.get(minute + step, ()) for step in (-1, 0, 1))
        is_shared = any(node != one.node for nodes in nearby for node in nodes)
        has_ended = one.symptom is Symptom.CUT_OFF or (is_a_pilot and one.symptom is Symptom.LOST)
        if (is_shared or has_ended) and minute - latest.get(one.node, -2) <= 1:
            yield one
        else:
            latest[one.node] = minute
