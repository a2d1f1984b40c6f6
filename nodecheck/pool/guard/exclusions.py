"""The one place where an exclusion begins, goes on and ends. No I/O. Its fields are stored."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from typing import Optional

from nodecheck.condor.attempts import JobAttempt
from nodecheck.condor.job_outcome import JobOutcome
from nodecheck.model.closure import Closure, Reopens, Retry, Scope, Source
from nodecheck.model.record import Record, replace
from nodecheck.pool.outliers.results import (
    OUTLASTS,
    ROUNDING_SECONDS,
    JobResult,
    Symptom,
)
from nodecheck.pool.suspects.wording import ways_of

EXCLUDED = "pool.excluded"
RETRY = Retry(first=60)
SEVERAL_OWNERS = 3
LOSSES = (
    *(JobOutcome.FAILED_QUICKLY, JobOutcome.FAILED, JobOutcome.HELD),
    *(JobOutcome.NOT_STARTED, JobOutcome.LOST),
)
_IDLE_SECONDS = 180  # on trial, in which a waiting job would have come
_REMEMBERED_SECONDS = 3600  # a success that spares an owner, and a relapse


class Ending(Enum):
    JOB_DID_WELL = "a job did well there"
    JOBS_AT_FAULT = "such jobs fail elsewhere too"
    NO_JOB_CAME = "no job came to try it"
    READMITTED = "an admin readmitted it"


class Exclusion(Record, omit_defaults=True):
    closure: Closure  # its scope has the host, and the owner unless it is for all
    lost: int = 0  # jobs
    longest: int = 0  # the seconds that the longest of them lasted
    slot: int = 1  # which gets the job that tries the node
    failing_since: int = 0  # earlier than `since` after a relapse, for a longer pause
    spared: tuple[str, ...] = ()  # of one for all: the owners whose jobs have done well there
    is_partial: bool = False  # the node loses most jobs, so only the one on trial shows anything
    others_do_well: bool = False  # of an owner's: so the fault is not likely to be everyone's
    awaits_a_job: bool = False  # that is trying the node
    repaired: int = 0  # the last repair that the node has reported, by its own clock
    is_in_force: bool = False  # not if the guard only watches, or too many nodes are out
    was_in_force: bool = False  # at some time, as for the next
    was_left_in: bool = False
    ended: int = 0
    ending: Optional[Ending] = None

    @property
    def host(self) -> str:
        return self.closure.scope.host

    @property
    def owner(self) -> str:
        return self.closure.scope.owner

    @property
    def admits_a_job(self) -> bool:
        return self.closure.is_on_trial and not self.awaits_a_job

    def is_due(self, now: float) -> bool:
        """Whether time alone may have changed it."""
        left = self.closure.until - now
        is_in_its_phase = (
            -RETRY.trial < left <= 0 if self.closure.is_on_trial else 0 < left <= RETRY.most
        )
        return self.awaits_a_job or not is_in_its_phase

    def ended_by(self, ending: Ending, now: int) -> "Exclusion":
        return replace(self, ended=now, ending=ending)

    def put_in_force(self, is_so: bool) -> "Exclusion":
        if is_so == self.is_in_force and (is_so or self.was_left_in):
            return self
        was_in_force, was_left_in = is_so or self.was_in_force, not is_so or self.was_left_in
        return replace(self, is_in_force=is_so, was_in_force=was_in_force, was_left_in=was_left_in)

    def paused_until(self, time: int) -> "Exclusion":
        return replace(self, closure=replace(self.closure, until=time))


class NodeNews(Record):
    """What one node has done."""

    ended: Sequence[JobAttempt] = ()  # since the last step
    running: Sequence[JobAttempt] = ()
    earlier: Sequence[JobAttempt] = ()  # all that have lately ended, the newest first
    accused: Sequence[Sequence[JobResult]] = ()  # losses that are laid to it, each of one owner
    convicted: Sequence[Sequence[JobResult]] = ()  # the same, by the judge
    past: Sequence[Exclusion] = ()


def can_be_listed(name: str) -> bool:
    """A node chooses its own name, which must not be able to spoil the schedd's lists."""
    return bool(re.fullmatch(r"[\w.@+-]{1,100}", name, re.ASCII))


def governing(exclusions: Iterable[Exclusion], owner: str) -> Optional[Exclusion]:
    """Of one node's, that which keeps this owner's jobs off. The schedd's rule does the same."""
    by_owner = {one.owner: one for one in exclusions if owner not in one.spared}
    return by_owner.get(owner) or by_owner.get("")


def is_foreseen(exclusions: Iterable[Exclusion], lost: JobResult) -> bool:
    """Whether the node is out for losing jobs in this way, and has run none well since."""
    code = lost.symptom and lost.symptom.value
    return any(one.closure.code == code and not one.others_do_well for one in exclusions)


def advance_node(
    previous: Sequence[Exclusion],
    news: NodeNews,
    fails_elsewhere: Callable[[JobAttempt], bool],
    now: int,
) -> list[Exclusion]:
    """One node's exclusions, with those that end now."""
    node = _Node(previous, news, now)
    for attempt in (*news.ended, *news.running):
        node.take(attempt, fails_elsewhere)
    for lost in news.accused:
        node.exclude(lost, is_partial=False)
    for lost in news.convicted:
        node.exclude(lost, is_partial=True)
    return node.as_of_now()


def within_the_cap(exclusions: Iterable[Exclusion], most: int, now: float) -> set[str]:
    """The hosts that may be out. One owner's failures must not crowd out those of several,
    nor a node that no job wants one that is losing them.
    """
    by_host = defaultdict(list)
    for one in exclusions:
        by_host[one.host].append(one)

    def rank(host: str) -> tuple[bool, int, bool, int, str]:
        own = by_host[host]
        is_out = any(one.is_in_force for one in own)
        is_idle = all(now > one.closure.until + _IDLE_SECONDS for one in own)
        return is_idle, -len(own), not is_out, min(one.closure.since for one in own), host

    return set(sorted(by_host, key=rank)[:most])


class _Node:
    def __init__(self, previous: Sequence[Exclusion], news: NodeNews, now: int) -> None:
        self._out = {one.owner: one for one in previous}
        self._over: list[Exclusion] = []
        self._news, self._now = news, now

    def take(self, attempt: JobAttempt, fails_elsewhere: Callable[[JobAttempt], bool]) -> None:
        owner = attempt.work.owner
        for whose, one in self._out.items():
            if whose != owner and attempt.began >= one.closure.since and _did_well(attempt, one):
                self._out[whose] = replace(one, others_do_well=True)
        if not (exclusion := self._out.get(owner) or self._out.get("")):
            return
        if _did_well(attempt, exclusion):
            self._readmit_for(attempt)
        elif not _was_lost(attempt, exclusion):
            return
        elif attempt.began < exclusion.closure.until:
            spared = tuple(one for one in exclusion.spared if one != owner)
            self._out[exclusion.owner] = replace(_counting(exclusion, attempt), spared=spared)
        elif not fails_elsewhere(attempt):
            self._strike(exclusion, attempt)
        elif exclusion.owner:
            self._end(owner, Ending.JOBS_AT_FAULT)

    def exclude(self, lost: Sequence[JobResult], is_partial: bool) -> None:
        owner, first = lost[0].attempt.work.owner, min(one.attempt.began for one in lost)
        past = [one for one in (*self._news.past, *self._over) if one.owner == owner]
        cleared = max((one.ended for one in past), default=0)
        lost = [one for one in lost if one.attempt.began >= cleared]
        if owner in self._out or not lost:
            return
        new = replace(_begun(lost, past, self._now), is_partial=is_partial)
        own = (one for one in self._attempts if one.work.owner == owner)
        if not is_partial and any(_may_do_well(one, new) for one in own):
            return
        self._out[owner] = new
        if everyones := self._out.get(""):
            spared = tuple(one for one in everyones.spared if one != owner)
            self._out[""] = replace(everyones, spared=spared)
        elif sum(not one.others_do_well for one in self._out.values()) >= SEVERAL_OWNERS:
            self._exclude_all(new, min(first, *(one.closure.seen for one in self._out.values())))

    def as_of_now(self) -> list[Exclusion]:
        def is_a_trial(attempt: JobAttempt) -> bool:
            exclusion = governing(self._out.values(), attempt.work.owner)
            return bool(exclusion and attempt.began >= exclusion.closure.until)

        is_tried = any(map(is_a_trial, self._news.running))
        slot = next((one.slot for one in self._out.values()), 1)  # the same for all, so one job
        for owner, one in list(self._out.items()):
            until = min(one.closure.until, int(self._now + RETRY.most))  # a clock can be set back
            closure = replace(one.closure, until=until, is_on_trial=self._now >= until)
            self._out[owner] = replace(one, closure=closure, awaits_a_job=is_tried, slot=slot)
            time_to_prove = OUTLASTS[0] * one.longest + RETRY.first if is_tried else 0
            if self._now >= until + RETRY.trial + time_to_prove:
                self._end(owner, Ending.NO_JOB_CAME)
        return [*self._out.values(), *self._over]

    @property
    def _attempts(self) -> Iterator[JobAttempt]:
        yield from self._news.running
        yield from self._news.earlier

    def _end(self, owner: str, ending: Ending) -> None:
        self._over.append(self._out.pop(owner).ended_by(ending, self._now))

    def _readmit_for(self, attempt: JobAttempt) -> None:
        """A job from before the last loss shows no repair, but it spares its owner."""
        owner, before = attempt.work.owner, len(self._out)
        for whose in {owner, ""} & self._out.keys():
            one = self._out[whose]
            if attempt.began >= (one.closure.until if one.is_partial else one.closure.seen):
                self._end(whose, Ending.JOB_DID_WELL)
            elif not whose and owner not in (*one.spared, *self._out):
                self._out[""] = replace(one, spared=(*one.spared, *filter(can_be_listed, [owner])))
        if len(self._out) < before:  # then the others may try at once
            self._pause_all(lambda until: min(until, self._now))

    def _strike(self, exclusion: Exclusion, attempt: JobAttempt) -> None:
        """An owner who fails the trial for all gets a pause of their own, and so does that once."""
        counted = _counting(exclusion, attempt)
        until = int(RETRY.pause_end(exclusion.failing_since, max(attempt.ended, self._now)))
        closure = replace(counted.closure, until=until, strikes=exclusion.closure.strikes + 1)
        self._pause_all(lambda until: max(until, int(self._now + RETRY.first)))
        self._out[exclusion.owner] = replace(counted, closure=closure)
        if not exclusion.owner:
            owner = attempt.work.owner
            spared = tuple(one for one in exclusion.spared if one != owner)
            self._out[""] = replace(self._out[""], spared=spared)
            own = replace(closure, scope=replace(closure.scope, owner=owner), since=attempt.began)
            self._out[owner] = replace(counted, closure=own, lost=1, spared=())

    def _pause_all(self, new_end: Callable[[int], int]) -> None:
        for owner, one in self._out.items():
            self._out[owner] = one.paused_until(new_end(one.closure.until))

    def _exclude_all(self, latest: Exclusion, since: int) -> None:
        """Unless a job that began after the owners' losses has done well."""
        others = [one for one in self._attempts if one.work.owner not in self._out]
        if any(one.began >= since and _did_well(one, latest) for one in others):
            return
        last = {one.work.owner: one for one in reversed(others)}
        lately = (one for one in last.values() if one.ended > self._now - _REMEMBERED_SECONDS)
        spared = sorted(one.work.owner for one in lately if not _was_lost(one, latest))
        closure = replace(latest.closure, scope=Scope("all", host=latest.host))
        self._out[""] = replace(
            latest,
            closure=closure,
            lost=0,
            is_partial=False,
            spared=tuple(filter(can_be_listed, spared)),
        )


def _begun(lost: Sequence[JobResult], past: Sequence[Exclusion], now: int) -> Exclusion:
    first, last = lost[0].attempt, lost[-1]
    scope = Scope("all", host=last.node.host, owner=first.work.owner)
    relapses = [one for one in past if one.ended > now - _REMEMBERED_SECONDS]
    failing_since = now - max((one.closure.seen - one.failing_since for one in relapses), default=0)
    failing_since -= int(RETRY.first) if relapses else 0
    closure = Closure(
        scope,
        EXCLUDED,
        code=(last.symptom or Symptom.FAILED).value,
        reason=next(iter(ways_of(lost))),
        since=first.began,
        source=Source.POOL,
        reopens=Reopens.AFTER_A_JOB,
        until=int(RETRY.pause_end(failing_since, now)),
        seen=last.attempt.began,
        strikes=1 + max((one.closure.strikes for one in relapses), default=0),
    )
    longest = max(one.attempt.seconds for one in lost)
    return Exclusion(closure, len(lost), longest, last.attempt.seat.slot_id, failing_since)


def _counting(exclusion: Exclusion, lost: JobAttempt) -> Exclusion:
    closure = replace(exclusion.closure, seen=max(exclusion.closure.seen, lost.began))
    return replace(exclusion, closure=closure, lost=exclusion.lost + 1)


def _was_lost(attempt: JobAttempt, exclusion: Exclusion) -> bool:
    """Outright, or in the way of those that began the exclusion."""
    code, longest = exclusion.closure.code, exclusion.longest
    if attempt.outcome is JobOutcome.UNDER_WAY:
        is_new = attempt.began > exclusion.closure.seen
        return code == Symptom.HUNG.value and is_new and attempt.seconds >= longest
    is_instant = code == Symptom.INSTANT.value and attempt.seconds <= longest + ROUNDING_SECONDS
    return attempt.outcome in LOSSES or (attempt.has_succeeded and is_instant)


def _did_well(attempt: JobAttempt, exclusion: Exclusion) -> bool:
    if attempt.outcome is JobOutcome.UNDER_WAY and exclusion.closure.code != Symptom.HUNG.value:
        times, more = OUTLASTS
        return attempt.seconds >= times * exclusion.longest + more
    return attempt.has_succeeded and not _was_lost(attempt, exclusion)


def _may_do_well(attempt: JobAttempt, new: Exclusion) -> bool:
    """It came after the last loss, and has done well or already outlasted every lost job."""
    has_outlasted = attempt.outcome is JobOutcome.UNDER_WAY and attempt.seconds > new.longest + 1
    return attempt.began >= new.closure.seen and (has_outlasted or _did_well(attempt, new))
