"""What has happened on a node, as `nodecheck history` shows it. Stored: add, and never rename.

Any two copies can be joined, in any order. So the hook and the agent each keep one, with all that
both have seen, and a copy that could not be written for a while catches up.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Optional

from nodecheck.model.finding import Status
from nodecheck.model.inventory import Inventory
from nodecheck.model.kinds import Blocks
from nodecheck.model.record import Record, replace

DAY = 86400
HOOK, AGENT = "hook", "agent"
NODE_CHANGED = "node"  # stands where a check's id would
MOST_FAILURES, MOST_OTHERS, MOST_RECENT = 500, 300, 60
FLAPS = 3  # failures of one check in a day
# The agent looks about every five minutes, and so sees a fault begin and end that much later.
_AGENTS_LAG = 420


class Episode(Record, omit_defaults=True):
    """A stretch of time in which one check found one thing."""

    witness: str
    check: str
    status: Status
    code: str
    summary: str
    since: int
    until: int = 0  # 0 while it lasts
    began: int = 0  # when the check took on this status, if that was in an earlier episode
    subjects: tuple[str, ...] = ()
    blocks: Blocks = ()
    is_enforced: Optional[bool] = None  # the gate
    gpus_out: tuple[str, ...] = ()
    jobs_lost: int = 0
    counted_until: float = 0  # the end of the last of those jobs

    @property
    def start(self) -> int:
        return self.began or self.since

    def is_ahead_of(self, now: float) -> bool:
        """By a clock that was wrong then, or is now. So it is kept, and counts for nothing."""
        return max(self.since, self.until) > now + _AGENTS_LAG

    def goes_on_as(self, new: "Episode") -> bool:
        def state(one: Episode) -> object:
            return one.status, one.code, one.subjects, one.blocks, one.gpus_out

        gates = {self.is_enforced, new.is_enforced}
        return state(self) == state(new) and not gates >= {True, False}


class LostJob(Record):
    ended: float
    kind: str
    is_in_the_last_run: bool  # no job has succeeded since


class HistoryUpdate(Record):
    """What one run of the hook or the agent has to add."""

    witness: str
    time: int
    found: Mapping[str, Episode] = {}  # by check, worst first
    unseen: tuple[str, ...] = ()  # checks that it did not run, whose episodes go on
    lost: tuple[LostJob, ...] = ()
    changes: tuple[Episode, ...] = ()  # of the node itself
    inventory: Inventory = Inventory()


class History(Record, rename={"episodes": "spells", "inventory": "traits"}):
    episodes: tuple[Episode, ...] = ()  # oldest first
    inventory: Inventory = Inventory()  # as this copy's keeper last saw them
    began: int = 0
    is_on_disk: bool = False

    def joined(self, *others: "History") -> "History":
        """With their episodes too."""
        episodes: dict[object, Episode] = {}
        for one in (episode for copy in (self, *others) for episode in copy.episodes):
            key = one.witness, one.check, one.since, one.status, one.code, one.subjects
            episodes[key] = _reconciled(episodes.get(key, one), one)
        began = min((copy.began for copy in (self, *others) if copy.began), default=0)
        return replace(self._with(episodes.values()), began=began)

    def after(self, update: HistoryUpdate) -> "History":
        kept, lasting, ended = [*update.changes], {}, {}
        for old in self.episodes:
            new = update.found.get(old.check)
            if old.until or old.witness != update.witness or old.check in update.unseen:
                kept.append(old)
            elif old.is_ahead_of(update.time):
                kept.append(replace(old, until=old.since))
            elif new and old.goes_on_as(new) and old.check not in lasting:
                lasting[old.check] = old
            else:
                ended[old.check, old.since] = replace(old, until=max(update.time, old.since))
        starts = {(one.check, one.status): one.start for one in reversed(ended.values())}
        current = [
            lasting.get(check) or replace(new, began=starts.get((check, new.status), 0))
            for check, new in update.found.items()
        ]
        counted = self._with_lost_jobs([*current, *ended.values()], update)
        whole = self._with([*kept, *counted]).joined(History(began=update.time))
        return replace(whole, inventory=update.inventory)

    def _with_lost_jobs(self, episodes: list[Episode], update: HistoryUpdate) -> list[Episode]:
        """Each goes to the first episode that can have cost it."""
        own = [one for one in self.episodes if one.witness == update.witness]
        counted_until = max((t for one in own if (t := one.counted_until) < update.time), default=0)
        for job in sorted(update.lost, key=lambda job: job.ended):
            culprit = next((n for n, one in enumerate(episodes) if _can_cost(one, job.kind)), None)
            if culprit is None or job.ended <= counted_until:
                continue
            episode = episodes[culprit]
            if job.is_in_the_last_run or job.ended >= episode.since:
                lost = episode.jobs_lost + 1
                episodes[culprit] = replace(episode, jobs_lost=lost, counted_until=job.ended)
        return episodes

    def _with(self, episodes: Iterable[Episode]) -> "History":
        ordered = sorted(
            episodes, key=lambda one: (one.since, not one.until, one.check, one.witness)
        )
        return replace(self, episodes=tuple(ordered))

    def bounded(self, share: float = 1, now: float = math.inf) -> "History":
        """A warning that comes and goes must not push the failures out."""
        over = [one for one in self.episodes if one.until]
        failures = [one for one in over if one.status is Status.FAIL]
        others = [one for one in over if one.status is not Status.FAIL]
        dropped = {
            *_all_but_the_last(failures, int(MOST_FAILURES * share), now),
            *_all_but_the_last(others, int(MOST_OTHERS * share), now),
        }
        return self._with(one for one in self.episodes if one not in dropped)

    def recent(self, now: float) -> "History":
        """All that a run needs of it."""
        over = (one for one in self.episodes if one.until > now - DAY)
        by_worth = sorted(over, key=lambda one: _worth(one, now))
        wanted = {*by_worth[-MOST_RECENT:], self.last_failure(now)}
        return self._with(one for one in self.episodes if not one.until or one in wanted)

    @property
    def distinct(self) -> list[Episode]:
        """Without those of the agent's that the hook has seen too."""
        hooks: dict[object, list[Episode]] = {}
        for one in self.episodes:
            if one.witness != AGENT:
                hooks.setdefault((one.check, one.status), []).append(one)

        def is_an_echo(episode: Episode) -> bool:
            alike = hooks.get((episode.check, episode.status), ())
            ends = episode.since, episode.until or latest
            return all(any(_is_near(one, time) for one in alike) for time in ends)

        latest = max((max(one.since, one.until) for one in self.episodes), default=0)
        return [
            one
            for one in self.episodes
            if one.witness != AGENT or one.check == NODE_CHANGED or not is_an_echo(one)
        ]

    def as_of(self, now: float) -> "History":
        return self._with(one for one in self.episodes if not one.is_ahead_of(now))

    def last_failure(self, now: float) -> Optional[Episode]:
        """One that lasts, else the last to end."""
        failures = (one for one in self.as_of(now).distinct if one.status is Status.FAIL)
        return max(failures, key=lambda one: (not one.until, one.until, one.since), default=None)

    def failures_and_closures(self, now: float) -> tuple[Episode, ...]:
        """Of the last day."""
        lately = (one for one in self.as_of(now).distinct if not 0 < one.until < now - DAY)
        return tuple(one for one in lately if one.status is Status.FAIL or one.blocks)

    def flapping(self, now: float) -> dict[str, int]:
        """The checks that keep failing, with how often each has begun to in the last day."""
        failures = (one for one in self.as_of(now).episodes if one.status is Status.FAIL)
        starts = {(one.check, one.witness, one.start) for one in failures if one.start > now - DAY}
        tally = Counter((check, witness) for check, witness, _ in starts)
        most = {check: n for (check, _), n in reversed(tally.most_common()) if n >= FLAPS}
        return dict(sorted(most.items()))

    def start_of(self, check: str, status: Status) -> int:
        """Since when it has had that status; 0 if it has not."""
        lasting = (one for one in self.episodes if not one.until)
        return min((s.start for s in lasting if (s.check, s.status) == (check, status)), default=0)


def _reconciled(one: Episode, other: Episode) -> Episode:
    fuller = max(one, other, key=lambda episode: episode.jobs_lost)
    return replace(fuller, until=min(filter(None, (one.until, other.until)), default=0))


def _can_cost(episode: Episode, kind: str) -> bool:
    is_of_jobs = episode.check.startswith("jobs.") and not episode.blocks
    blocks_it = not {"all", kind}.isdisjoint(episode.blocks)
    return episode.status.is_problem and (is_of_jobs or blocks_it)


def _all_but_the_last(episodes: list[Episode], number: int, now: float) -> list[Episode]:
    return sorted(episodes, key=lambda one: (one.is_ahead_of(now), -one.until))[number:]


def _worth(episode: Episode, now: float) -> tuple[bool, bool, int]:
    return not episode.is_ahead_of(now), episode.status is Status.FAIL, episode.until


def _is_near(episode: Episode, time: int) -> bool:
    return episode.since - _AGENTS_LAG <= time <= (episode.until or time) + _AGENTS_LAG
