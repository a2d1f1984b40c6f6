"""What the guard decides at each step. Its only I/O is through its `AccessPoint`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Optional, Protocol

from nodecheck.condor.attempts import JobAttempt
from nodecheck.model.record import Record, replace
from nodecheck.pool.guard.accusations import (
    StreakFinder,
    accused_by_the_judge,
    fails_elsewhere,
)
from nodecheck.pool.guard.budget import Budget
from nodecheck.pool.guard.exclusions import (
    Ending,
    Exclusion,
    NodeNews,
    advance_node,
    is_foreseen,
    within_the_cap,
)
from nodecheck.pool.guard.recent import Recent
from nodecheck.pool.outliers import judge
from nodecheck.pool.outliers.results import JobResult
from nodecheck.pool.outliers.suspect import Suspect

USUAL_MOST_OUT = 10  # percent of the nodes
_FALSE_ALARMS = 0.003  # fewer than a report may have, since the guard looks again and again
_REVIEW_SECONDS, _JUDGE_SECONDS, _LOOK_SECONDS, _KINDS_SECONDS = 2, 20, 3, 3600
_EAGER_SECONDS, _EAGER_POLL, _IDLE_POLL = 120, 1, 10
_MOST_EXCLUSIONS, _MOST_PAST, _PAST_SECONDS = 1000, 900, 30 * 86400
_MOST_OF_A_NODE = 200


class Sighting(Record):
    """What the collector says of a node that is out."""

    open_slots: tuple[int, ...]  # the numbers of those that could take a job
    repaired: int  # when a fault that nodecheck had found ended, or else its startd started


class AccessPoint(Protocol):
    """Each gives None if it cannot tell now, or has been asked too much."""

    judging: Budget  # of `all_running`, and of the judge's own time

    def running_of(self, owner: str, clusters: Collection[int]) -> Optional[list[JobAttempt]]: ...
    def running_on(self, hosts: Collection[str]) -> Optional[list[JobAttempt]]: ...
    def all_running(self) -> Optional[list[JobAttempt]]: ...
    def look_at(self, hosts: Collection[str]) -> Optional[Mapping[str, Sighting]]: ...
    def kinds_of_nodes(self) -> Optional[Mapping[str, str]]: ...


class GuardState(Record):
    """Stored."""

    exclusions: tuple[Exclusion, ...] = ()
    past: tuple[Exclusion, ...] = ()  # oldest first


class Guard:
    def __init__(self, access_point: AccessPoint, state: GuardState) -> None:
        self.enforces, self.percent = False, float(USUAL_MOST_OUT)
        self.suspects: list[Suspect] = []
        self._access_point, self._recent = access_point, Recent()
        self._finder = StreakFinder(self._recent, access_point.running_of)
        self._out, self._past = _by_host(state.exclusions), list(state.past)
        self._running: dict[str, list[JobAttempt]] = {}  # on the nodes that are out
        self._kinds: Mapping[str, str] = {}
        self._has_changed = False
        self._last: dict[str, float] = {}  # when each of the periodic things was done

    @property
    def exclusions(self) -> list[Exclusion]:
        return [one for own in self._out.values() for one in own]

    @property
    def state(self) -> GuardState:
        return GuardState(tuple(self.exclusions), tuple(self._past))

    @property
    def most_out(self) -> int:
        return max(1, int(max(self._recent.hosts, len(self._kinds)) * self.percent / 100))

    def remember(self, ended: Iterable[JobAttempt], now: float) -> None:
        """Those from before the guard began, which are only to compare with."""
        self._recent.add(ended, now)

    def step(self, ended: Iterable[JobAttempt], now: float) -> bool:
        """Takes the attempts that have ended since the last. True if it is time to publish."""
        new = self._recent.add(ended, now)
        self._finder.note(new, now)
        accused = self._of_new_owners(self._finder.accuse(self._is_out, self._is_foreseen, now))
        convicted = self._of_new_owners(self._ask_the_judge(now))
        accusations = {*accused, *convicted}
        news = _attempts_by_host(one for one in new if one.seat.node.host in self._out)
        hosts = {*accusations, *news}
        if accusations or self._is_due("clock", 1, now):
            self._poll(accusations, now)
            hosts |= {one.host for one in self.exclusions if one.is_due(now)} | self._running.keys()
        for host in hosts:
            own = NodeNews(news.get(host, ()), accused=accused[host], convicted=convicted[host])
            self._advance(host, own, int(now))
        if not (self._has_changed or self._is_due("review", _REVIEW_SECONDS, now)):
            return False
        self._has_changed = False
        self._apply_the_cap(now)
        return True

    def readmit(self, host: str, ordered: int) -> None:
        """An order is about what was lost before it."""
        own = self._out.get(host, [])
        over = [one for one in own if one.closure.since <= ordered]
        self._keep(host, [one for one in own if one not in over])
        self._note_past([one.ended_by(Ending.READMITTED, ordered) for one in over], ordered)

    def _of_new_owners(
        self, accused: Iterable[Sequence[JobResult]]
    ) -> defaultdict[str, list[Sequence[JobResult]]]:
        """By host, the losses of those owners that it is not yet out for."""
        found = defaultdict(list)
        for lost in accused:
            is_out = self._is_out(host := lost[0].node.host, lost[0].attempt.work.owner)
            if not is_out and len(self.exclusions) < _MOST_EXCLUSIONS:
                found[host].append(lost)
        return found

    def _is_out(self, host: str, owner: str) -> bool:
        return any(one.owner == owner for one in self._out.get(host, ()))

    def _is_foreseen(self, lost: JobResult) -> bool:
        return is_foreseen(self._out.get(lost.node.host, ()), lost)

    def _is_due(self, what: str, seconds: float, now: float) -> bool:
        if 0 <= now - self._last.get(what, 0) < seconds:
            return False
        self._last[what] = now
        return True

    def _ask_the_judge(self, now: float) -> Iterable[Sequence[JobResult]]:
        if not self._recent.all or not self._is_due("judge", _JUDGE_SECONDS, now):
            return ()
        if (running := self._access_point.all_running()) is None:
            return ()
        if self._is_due("kinds", _KINDS_SECONDS, now):
            self._kinds = self._access_point.kinds_of_nodes() or self._kinds
        with self._access_point.judging.spending():
            attempts = [*self._recent.all, *running]
            self.suspects = judge(attempts, self._kinds, _FALSE_ALARMS).suspects
        return list(accused_by_the_judge(self.suspects, self._recent, now))

    def _poll(self, accused: Collection[str], now: float) -> None:
        """Only the queue tells that a job has come to try a node, and that it lasts."""
        changes = (
            one.closure.until if one.closure.is_on_trial else one.closure.seen
            for one in self.exclusions
        )
        is_eager = any(now - time < _EAGER_SECONDS for time in changes)
        interval = _EAGER_POLL if is_eager else _IDLE_POLL
        if accused or (self._out and self._is_due("poll", interval, now)):
            running = self._access_point.running_on({*accused, *self._out})
            self._running = self._running if running is None else _attempts_by_host(running)
        if self._out and self._is_due("look", _LOOK_SECONDS, now):
            for host, seen in (self._access_point.look_at(self._out) or {}).items():
                own = self._out.get(host, [])
                is_due = any(one.admits_a_job for one in own)
                self._keep(host, [_as_seen(one, seen, is_due, int(now)) for one in own])

    def _advance(self, host: str, news: NodeNews, now: int) -> None:
        accused = news.accused or news.convicted
        running = self._running.get(host, [])
        earlier = self._recent.on_host(host, _MOST_OF_A_NODE) if accused or running else []
        running[:] = [one for one in running if not any(map(one.is_told_by, earlier))]
        past = [one for one in self._past if one.host == host] if accused else []
        after = advance_node(
            self._out.get(host, ()),
            replace(news, running=running, earlier=earlier, past=past),
            lambda attempt: fails_elsewhere(attempt, self._recent, self._is_out),
            now,
        )
        self._keep(host, [one for one in after if not one.ended])
        self._note_past([one for one in after if one.ended], now)

    def _keep(self, host: str, exclusions: list[Exclusion]) -> None:
        self._has_changed |= exclusions != self._out.get(host, [])
        if exclusions:
            self._out[host] = exclusions
        else:
            self._out.pop(host, None)

    def _note_past(self, over: Sequence[Exclusion], now: int) -> None:
        if over:
            kept = [one for one in self._past if one.ended > now - _PAST_SECONDS]
            self._past = [*kept, *over][-_MOST_PAST:]

    def _apply_the_cap(self, now: float) -> None:
        out = within_the_cap(self.exclusions, self.most_out, now) if self.enforces else set()
        for host, own in self._out.items():
            own[:] = [one.put_in_force(host in out) for one in own]


def _as_seen(exclusion: Exclusion, seen: Sighting, is_due: bool, now: int) -> Exclusion:
    """The slot that lost the jobs is sure to fit them, unless it is taken when a job is due."""
    is_taken = seen.open_slots and exclusion.slot not in seen.open_slots
    if is_taken and is_due:
        exclusion = replace(exclusion, slot=seen.open_slots[0])
    if seen.repaired > max(exclusion.repaired, exclusion.closure.seen):
        exclusion = replace(exclusion, repaired=seen.repaired)
        return exclusion.paused_until(min(exclusion.closure.until, now))
    return exclusion


def _by_host(exclusions: Iterable[Exclusion]) -> dict[str, list[Exclusion]]:
    found: dict[str, list[Exclusion]] = {}
    for one in exclusions:
        found.setdefault(one.host, []).append(one)
    return found


def _attempts_by_host(attempts: Iterable[JobAttempt]) -> dict[str, list[JobAttempt]]:
    found: dict[str, list[JobAttempt]] = {}
    for one in attempts:
        found.setdefault(one.seat.node.host, []).append(one)
    return found
