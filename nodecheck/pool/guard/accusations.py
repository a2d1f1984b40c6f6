"""Finds the nodes that lose an owner's jobs: at once by their streaks, and later by the judge."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Optional

from nodecheck.condor.attempts import EVERY_HOST, JobAttempt, Work
from nodecheck.pool.guard.exclusions import LOSSES, can_be_listed
from nodecheck.pool.guard.recent import Recent
from nodecheck.pool.guard.streaks import (
    FEWEST_LOSSES,
    MANY_CLUSTERS,
    LosingStreak,
    are_the_nodes_own,
    is_lasting,
    place_of,
    streaks_among,
)
from nodecheck.pool.outliers.chance import by_owner
from nodecheck.pool.outliers.results import ROUNDING_SECONDS, JobResult, Symptom
from nodecheck.pool.outliers.suspect import Suspect, Trouble

_MOST_ELSEWHERE, _MOST_OF_A_NODE, _MOST_NODES = 300, 1000, 100
_SHORTEST_WAIT, _LONGEST_WAIT, _SHARE_OF_THE_DOUBT = 0.3, 10, 0.15
_DOUBT_SECONDS = 30  # after the last loss, in which jobs elsewhere may yet prove to do well
_FRESH_SECONDS, _LATEST_LOSSES = 600, 10

# The jobs that run now of an owner: of those clusters, or of any. None if that cannot be told.
AskForRunning = Callable[[str, Collection[int]], Optional[list[JobAttempt]]]


@dataclass
class _Doubt:
    """Some nodes have lost their last jobs of one kind of work."""

    since: float
    hosts: dict[str, float] = field(default_factory=dict)  # with the end of the last of them
    due: float = 0
    streaks: dict[str, LosingStreak] = field(default_factory=dict)


class StreakFinder:
    def __init__(self, recent: Recent, ask_for_running: AskForRunning) -> None:
        self._recent, self._ask_for_running = recent, ask_for_running
        self._doubts: dict[Work, _Doubt] = {}

    def note(self, ended: Iterable[JobAttempt], now: float) -> None:
        for host in {one.seat.node.host for one in ended if _may_be_lost(one)}:
            last = list(takewhile(_may_be_lost, self._recent.on_host(host, 2 * FEWEST_LOSSES)))
            for one in reversed(last if len(last) >= FEWEST_LOSSES else ()):
                self._doubts.setdefault(one.work, _Doubt(now)).hosts[host] = one.ended

    def accuse(
        self,
        is_out: Callable[[str, str], bool],
        is_foreseen: Callable[[JobResult], bool],
        now: float,
    ) -> Iterator[Sequence[JobResult]]:
        """`is_out` tells of a host and an owner."""
        looked_at: set[str] = set()
        for work, doubt in list(self._doubts.items()):
            if now < doubt.due:
                continue
            fresh = ((h, time) for h, time in doubt.hosts.items() if time > now - _DOUBT_SECONDS)
            doubt.hosts = dict(fresh)
            if not doubt.hosts:
                del self._doubts[work]
            elif not all(is_out(host, work.owner) for host in doubt.hosts):
                doubt.streaks = self._streaks(work, doubt.hosts)
                looked_at.update(doubt.streaks.keys() & doubt.hosts)
                # Work that fails everywhere is in doubt for as long as it lasts.
                wait = (now - doubt.since) * _SHARE_OF_THE_DOUBT
                doubt.due = now + min(max(_SHORTEST_WAIT, wait), _LONGEST_WAIT)
        for host in looked_at:
            streaks = [one.streaks[host] for one in self._doubts.values() if host in one.streaks]
            streaks = [one for one in streaks if not is_out(host, one.lost[0].attempt.work.owner)]
            if streaks and are_the_nodes_own(streaks, is_foreseen(streaks[0].lost[-1])):
                yield from _of_each_owner(one for streak in streaks for one in streak.lost)

    def _streaks(self, work: Work, hosts: Collection[str]) -> dict[str, LosingStreak]:
        if len(hosts) > _MOST_NODES:
            return {}
        on_them = (one for host in hosts for one in self._recent.on_host(host, _MOST_OF_A_NODE))
        own = [one for one in on_them if one.work == work]
        others = self._recent.of_work(work, _MOST_ELSEWHERE)
        ended = [*own, *(one for one in others if one.seat.node.host not in hosts)]
        clusters = {one.cluster for one in own[:50] if _may_be_lost(one)}
        running = (
            self._ask_for_running(work.owner, clusters if len(clusters) < MANY_CLUSTERS else ())
            or ()
        )
        known = {one.key for one in ended}
        return streaks_among(
            [*ended, *(a for a in running if a.work == work and a.key not in known)]
        )


def accused_by_the_judge(
    suspects: Iterable[Suspect], recent: Recent, now: float
) -> Iterator[Sequence[JobResult]]:
    """A node that is slow, or gets most jobs through, is of more use in the pool than out of it."""
    for one in suspects:
        is_a_node = one.trouble is Trouble.LOSES_JOBS and one.node.host != EVERY_HOST
        if not (is_a_node and one.goes_on and one.last > now - _FRESH_SECONDS):
            continue
        if all(lost.symptom is Symptom.HUNG for lost in one.lost):
            yield from _of_each_owner(one.lost)
        elif 2 * one.losses >= one.tried:
            owners = _of_each_owner(lost for lost in one.lost if lost.symptom is not Symptom.HUNG)
            yield from (own for own in owners if is_lasting(own) and _are_scattered(own, recent))


def _are_scattered(lost: Sequence[JobResult], recent: Recent) -> bool:
    """Among like jobs that succeeded elsewhere. A batch that was all bad is not."""
    last = lost[-1].attempt
    others = (
        a for a in recent.of_work(last.work, _MOST_OF_A_NODE) if a.seat.node != last.seat.node
    )
    good = sorted(place_of(one) for one in others if one.has_succeeded)
    latest = (one.attempt for one in lost[-_LATEST_LOSSES:] if one.attempt.work == last.work)
    return len({bisect(good, place_of(one)) for one in latest}) >= FEWEST_LOSSES


def fails_elsewhere(
    attempt: JobAttempt, recent: Recent, is_out: Callable[[str, str], bool]
) -> bool:
    """Whether most of the like jobs that last ended on nodes in service ended as this one did."""
    like = recent.of_work(attempt.work, _MOST_ELSEWHERE)
    others = [one for one in like if not is_out(one.seat.node.host, one.work.owner)]
    others = [one for one in others if one.cluster == attempt.cluster] or others
    is_lost = _may_be_lost if attempt.has_succeeded else lambda one: one.outcome in LOSSES
    lately = (one for one in others[:10] if one.ended > attempt.began - _FRESH_SECONDS)
    tally = Counter(map(is_lost, lately))
    return tally[True] > max(1, tally[False])


def _may_be_lost(attempt: JobAttempt) -> bool:
    is_instant = attempt.has_succeeded and attempt.seconds <= ROUNDING_SECONDS
    return attempt.outcome in LOSSES or is_instant


def _of_each_owner(lost: Iterable[JobResult]) -> list[list[JobResult]]:
    in_order = sorted(lost, key=lambda one: one.attempt.began)
    owners = (own for own in by_owner(in_order) if len(own) > 1)
    return [own for own in owners if all(map(can_be_listed, _names_in(own[0].attempt)))]


def _names_in(attempt: JobAttempt) -> tuple[str, str]:
    return attempt.seat.node.host, attempt.work.owner
