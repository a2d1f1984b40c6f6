"""The quick test: a node has lost an owner's last jobs, while their like do well elsewhere.

The judge waits until it is sure, and a black hole empties a queue meanwhile. This acts on less,
since a mistake costs only that owner that node, for a minute. No I/O.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import Optional

from nodecheck.condor.attempts import JobAttempt, sort_as_submitted
from nodecheck.condor.job_outcome import JobOutcome
from nodecheck.model.record import Record
from nodecheck.pool.outliers.chance import Count, chance_of
from nodecheck.pool.outliers.results import (
    JobResult,
    Symptom,
    losses_among,
)

FEWEST_LOSSES, SHORTEST_STREAK = 4, 2  # on a node, and of one kind of work there
MANY_CLUSTERS, _SMALL_CLUSTER = 3, 10
# Seconds between two losses of a streak. A claim takes the next job at once, if it lasts.
_LULL, _LULL_WITHOUT_A_CLAIM = 20, 120
# A job that still runs does well once it has lasted twice as long as the lost ones, and 2 s more.
_OUTLASTS = 2, 2
_FALSE_ALARMS = 0.015  # of one look at one kind of work, over all its nodes
# Enough jobs, if each that came here was lost and none elsewhere. Each further owner counts as two.
_FLAWLESS_JOBS = 10
_BUNCH_ROUNDS, _BUNCH_JOBS, _BUNCH_SECONDS, _SHORT_JOB_SECONDS = 3, 5, 8, 20
# A node that is drained, restarted or switched off does these. It needs no guard.
_NO_EVIDENCE = (JobOutcome.REFUSED, JobOutcome.CUT_OFF)


class LosingStreak(Record):
    """Of one kind of work, on one node."""

    lost: list[JobResult]  # in the order begun
    elsewhere: Count
    nodes: int  # on which such jobs have run
    may_be_a_bunch: bool  # of bad jobs, submitted one after the other


def streaks_among(alike: Iterable[JobAttempt]) -> dict[str, LosingStreak]:
    """By host. `alike` are of one kind of work, and those that still run are among them."""
    attempts = [one for one in alike if one.outcome not in _NO_EVIDENCE]
    sort_as_submitted(attempts)
    told = losses_among(attempts, 0, _OUTLASTS)
    work = _Work([one for one in told if one.symptom is not Symptom.HUNG])
    found = {host: work.streak_on(host) for host in work.stalled}
    return {host: streak for host, streak in found.items() if streak}


def are_the_nodes_own(streaks: Sequence[LosingStreak], is_foreseen: bool) -> bool:
    """`streaks` are one node's. `is_foreseen`: it is out for doing the same to another owner."""
    lost = [one for streak in streaks for one in streak.lost]
    others = sum((streak.elsewhere for streak in streaks), Count())
    if is_foreseen and not others.lost:
        return True
    if len(lost) < FEWEST_LOSSES or not is_lasting(lost):
        return False
    if len(streaks) == 1 and streaks[0].may_be_a_bunch:
        return False
    more_owners = len({one.attempt.work.owner for one in lost}) - 1
    if not others.lost and len(lost) + others.tried + 2 * more_owners >= _FLAWLESS_JOBS:
        return True
    pairs = [(Count(len(one.lost), len(one.lost)), one.elsewhere) for one in streaks]
    # Work that often fails begins a streak again and again, so each must be less likely.
    looks = max(one.nodes for one in streaks) * (1 + others.lost) ** 2
    return chance_of(pairs) * looks <= _FALSE_ALARMS


def is_lasting(lost: Sequence[JobResult]) -> bool:
    """A single blow can take a job from every slot, and an admin may well restart a node twice."""
    return _rounds_of(lost) >= (3 if lost[-1].symptom is Symptom.LOST else 2)


def _rounds_of(lost: Sequence[JobResult]) -> int:
    """How many came one after the other."""
    rounds, ended = 0, 0
    for one in sorted(lost, key=lambda one: one.attempt.ended):
        if one.attempt.began > ended:
            rounds, ended = rounds + 1, one.attempt.ended
    return max(rounds, *Counter(one.attempt.seat.slot for one in lost).values())


def place_of(attempt: JobAttempt) -> tuple[int, int]:
    """In the order submitted."""
    return attempt.cluster, attempt.process


class _Work:
    """The results of like jobs, in the order submitted."""

    def __init__(self, results: Sequence[JobResult]) -> None:
        self._by_host: dict[str, list[JobResult]] = defaultdict(list)
        for one in sorted(results, key=lambda one: one.attempt.began):
            self._by_host[one.node.host].append(one)
        self._good = [one.attempt for one in results if not one.symptom]
        self._places = list(map(place_of, self._good))
        self.stalled = _stalled_among(self._by_host)
        # Bad nodes must not hide each other, so no streak counts among the jobs elsewhere.
        in_streaks = {id(one) for lost in self.stalled.values() for one in lost}
        self._rest = [one for one in results if id(one) not in in_streaks]
        scattered = {host for host, lost in self.stalled.items() if self._is_scattered(lost)}
        self._struck: dict[int, set[str]] = defaultdict(set)
        for one in results:
            if one.symptom and one.node.host not in scattered:
                self._struck[self._stretch_of(one)].add(one.node.host)

    def streak_on(self, host: str) -> Optional[LosingStreak]:
        lost, like = _with_their_like(_without_retries(self.stalled[host]), self._rest)
        elsewhere = Count(sum(1 for one in like if one.symptom), len(like))
        if len(lost) < SHORTEST_STREAK or elsewhere.tried == elsewhere.lost:
            return None
        if self._struck[self._stretch_of(lost[-1])] - {host}:  # the same jobs fail elsewhere
            return None
        is_a_bunch = not self._is_scattered(lost) and self._may_be_a_bunch(lost, like)
        return LosingStreak(lost, elsewhere, len(self._by_host), is_a_bunch)

    def _stretch_of(self, lost: JobResult) -> int:
        """The losses between two jobs that did well are a stretch, which could be of bad jobs."""
        return bisect(self._places, place_of(lost.attempt))

    def _is_scattered(self, lost: Sequence[JobResult]) -> bool:
        return len(set(map(self._stretch_of, lost))) > 1

    def _may_be_a_bunch(self, lost: Sequence[JobResult], like: Sequence[JobResult]) -> bool:
        """A free slot eats a sweep's bad stretch as a black hole would, but gets to its end."""
        if _rounds_of(lost) < _BUNCH_ROUNDS or len(lost) < _BUNCH_JOBS:
            return True
        first = lost[0].attempt
        has_never_done_well = all(one.symptom for one in self._by_host[first.seat.node.host])
        came_with_the_rest = all(one.attempt.outcome is JobOutcome.UNDER_WAY for one in like)
        if has_never_done_well and came_with_the_rest and len({r.attempt.seat for r in lost}) > 1:
            return False
        # Where jobs are short, another node will soon take the next one, and that will tell.
        lengths = [one.attempt.seconds for one in like if one.attempt.has_succeeded]
        are_short = lengths and median(lengths) < _SHORT_JOB_SECONDS
        patience = _SHORT_JOB_SECONDS if are_short else _BUNCH_SECONDS
        return lost[-1].attempt.ended - first.began < patience


def _stalled_among(by_host: Mapping[str, Sequence[JobResult]]) -> dict[str, list[JobResult]]:
    """None if most nodes are: then it is the jobs that need something rare."""
    last = {host: _last_losses(own) for host, own in by_host.items()}
    stalled = {
        host: lost
        for host, lost in last.items()
        if len({place_of(one.attempt) for one in lost}) >= SHORTEST_STREAK
    }
    return stalled if len(stalled) <= 2 * (len(by_host) - len(stalled)) else {}


def _last_losses(own: Sequence[JobResult]) -> list[JobResult]:
    """Those since the last job that did well, as far as they came in one go and in one way."""
    last_good = max((one.attempt.began for one in own if not one.symptom), default=0)
    lull = _LULL if own[-1].symptom in (Symptom.FAILED, Symptom.INSTANT) else _LULL_WITHOUT_A_CLAIM
    streak: list[JobResult] = []
    for one in reversed(own):
        has_lapsed = streak and one.attempt.ended < streak[-1].attempt.began - lull
        if one.attempt.began <= last_good or has_lapsed:
            break
        if one.symptom is own[-1].symptom:
            streak.append(one)
    return streak[::-1]


def _without_retries(lost: Sequence[JobResult]) -> list[JobResult]:
    """A bad job fails each time. One that is thrown back has not shown itself to be bad."""
    if lost[0].symptom in (Symptom.NOT_STARTED, Symptom.LOST):
        return list(lost)
    firsts = {place_of(one.attempt): one for one in reversed(lost)}
    return [one for one in lost if firsts[place_of(one.attempt)] is one]


def _with_their_like(
    lost: list[JobResult], rest: Sequence[JobResult]
) -> tuple[list[JobResult], list[JobResult]]:
    """One cluster can be bad and the next good, so it takes many small ones to go by the program.

    Even then, yesterday's jobs say nothing of today's: some must have run at the same time.
    """
    like = [one for one in rest if one.node != lost[0].node]
    sizes: dict[int, int] = defaultdict(int)
    for one in (*lost, *rest):
        sizes[one.attempt.cluster] = max(sizes[one.attempt.cluster], one.attempt.process + 1)
    own = {one.attempt.cluster for one in lost}
    good = [one.attempt for one in like if not one.symptom]
    compared = own & {one.cluster for one in good}
    if (
        len(own) >= MANY_CLUSTERS
        and (usual := median(map(sizes.__getitem__, own))) < _SMALL_CLUSTER
    ):
        small = {cluster for cluster, size in sizes.items() if size <= usual}
        if any(one.cluster in small and one.ended > lost[0].attempt.ended for one in good):
            compared = small
    ours, theirs = ([r for r in some if r.attempt.cluster in compared] for some in (lost, like))
    return ours, theirs
