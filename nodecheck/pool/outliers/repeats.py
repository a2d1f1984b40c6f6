"""Finds the losses that only repeat another, and so are no evidence of their own.

The test of chance takes each result for a draw of its own. Real losses come in bunches: a sweep has
a stretch of bad parameters, a server is away for a while, a job is tried again. Jobs start in the
order submitted, and a slot whose job fails takes the next at once, so one healthy node can get a
whole bunch. A bunch therefore counts once, unless it fits the node too well to be the jobs' own.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from nodecheck.condor.attempts import ExecutePoint
from nodecheck.condor.job_outcome import SETTLED_SECONDS
from nodecheck.model.record import Record
from nodecheck.pool.outliers.results import Result, Symptom

BUNCH = 3  # losses in a row on one node
# How seldom a healthy node gets nothing but a bunch, and then no other job that does well.
_CHANCE_OF_NOTHING_ELSE = 0.01
_EPISODES_OF_A_FAULT = 3  # in a row, with no job doing well on the node
_AT_THEIR_OWN_TIME = (None, Symptom.HUNG, Symptom.SLOW)

_RunMark = tuple[int, int, bool]  # a run's number, its `after`, and whether other nodes share it
ByNode = Mapping[ExecutePoint, Sequence[Result]]


class _Run(Record):
    """Like jobs that were submitted one after the other, and all lost."""

    losses: dict[ExecutePoint, list[Result]]
    after: int  # when the job before them began, which did well
    is_the_tail: bool  # no job after them has done well
    strangers: frozenset[ExecutePoint]  # those of its nodes on which no such job has done well
    persistent: frozenset[ExecutePoint]  # those that have been in two runs since one last did


class Repeats(Record):
    ids: set[int]  # of the results
    unsettled: list[list[Result]]  # bunches on one node that no later job has yet told of


def find_repeats(groups: Sequence[Sequence[Result]], nodes: ByNode, false_alarms: float) -> Repeats:
    """`groups` are in the order submitted, and each of `nodes` is in the order begun."""
    last_good = {node: _last_good_start(results) for node, results in nodes.items()}
    runs = (run for group in groups for run in _runs_in(group))
    bunched = {node for run in runs for node, lost in run.losses.items() if len(lost) >= BUNCH}
    repeats: set[int] = set()
    doubtful: dict[int, _RunMark] = {}
    unsettled: list[list[Result]] = []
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
        repeats.update(map(id, _retries(group)), map(id, _after_a_blow(group)))
    return Repeats(repeats, unsettled)


def _start_of(results: Iterable[Result]) -> int:
    return min(one.attempt.began for one in results)


def _last_good_start(results: Sequence[Result]) -> int:
    return next((one.attempt.began for one in reversed(results) if not one.symptom), 0)


def _runs_in(group: Sequence[Result]) -> Iterator[_Run]:
    """Those of more than one loss."""
    proven, runs_since_good = set(), Counter[ExecutePoint]()
    for is_lost, results in groupby(group, _is_lost):
        for node in {one.node for one in results}:
            runs_since_good[node] = runs_since_good[node] + 1 if is_lost else 0
            if not is_lost:
                proven.add(node)
    after = 0
    for is_lost, results in groupby(group, _is_lost):
        run = list(results)
        if not is_lost:
            after = run[-1].attempt.began
        elif len(run) > 1:
            losses = defaultdict(list)
            for one in run:
                losses[one.node].append(one)
            persistent = frozenset(node for node in losses if runs_since_good[node] > 1)
            strangers = frozenset(node for node in losses if node not in proven)
            yield _Run(losses, after, run[-1] is group[-1], strangers, persistent)


def _is_lost(result: Result) -> bool:
    return result.symptom is not None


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
    chance = bunches / len(lost) ** (1 if run.is_the_tail else 2)
    if node in run.strangers and node in stalled:
        chance *= _CHANCE_OF_NOTHING_ELSE
    return chance <= false_alarms


def _within_an_episode(
    results: Sequence[Result], doubtful: Mapping[int, _RunMark]
) -> Iterator[Result]:
    """A loss begins a new episode only if some job has done well since the last one began."""
    seen: set[int] = set()
    for _, in_a_row in groupby(results, _is_lost):
        lost, repeats, episode_began = list(in_a_row), [], 0
        for one in lost:
            if mark := doubtful.get(id(one)):
                run, after, is_shared = mark
                if run in seen or after < episode_began:
                    repeats.append((one, is_shared))
                else:
                    episode_began = one.attempt.began
                seen.add(run)
        is_broken = lost[-1] is results[-1] and len(lost) - len(repeats) >= _EPISODES_OF_A_FAULT
        yield from (one for one, is_shared in repeats if is_shared or not is_broken)


def _retries(group: Sequence[Result]) -> Iterator[Result]:
    """A bad job is lost each time that it is tried. One that did well in the end is not bad."""
    for _, tries in groupby(group, attrgetter("attempt.cluster", "attempt.process")):
        if (again := list(tries)[1:]) and again[-1].symptom:
            yield from again


def _after_a_blow(group: Sequence[Result]) -> Iterator[Result]:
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
