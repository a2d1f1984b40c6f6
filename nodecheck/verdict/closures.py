"""The one place where a closure begins, goes on and ends."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Optional

from nodecheck.model.closure import Closure, Reopens, Scope, Source, Streak
from nodecheck.model.finding import ById, Finding, Status
from nodecheck.model.record import replace


def advance(
    previous: Sequence[Closure], findings: ById, orders: Sequence[Closure], now: int
) -> tuple[Closure, ...]:
    """What keeps jobs away now: the orders, and what the checks have closed and not released."""
    closures = list(orders)
    cards = {one.scope.card: one for one in (*previous, *orders) if one.scope.card}
    for check_id, finding in findings.items():
        last = [one for one in previous if one.check == check_id]
        if finding.status is Status.UNKNOWN and not finding.blocks:
            closures += (one for one in last if one.is_held_at(now))
        else:
            found = _found(check_id, finding, last, now)
            closures += (_as_its_card(one, cards.get(one.scope.card)) for one in found)
    return tuple(closures)


def _found(check_id: str, finding: Finding, last: list[Closure], now: int) -> Iterator[Closure]:
    def latest(kind: str) -> Optional[Closure]:
        return next((one for one in last if one.scope.kind == kind and not one.scope.card), None)

    def begun(scope: Scope) -> Closure:
        before = latest(scope.kind) or Closure(scope, check_id, since=now)
        return Closure(
            scope,
            check_id,
            finding.code,
            finding.summary,
            before.since,
            seen=now if finding.status is Status.FAIL else before.seen,
            subjects=finding.subjects,
            remedy=finding.remedy,
        )

    blocks = finding.blocks or ()
    for kind in dict.fromkeys((*blocks, *finding.streaks)):
        closure = begun(Scope(kind)) if kind in blocks else None
        if streak := finding.streaks.get(kind):
            yield from _retried(closure, latest(kind), streak, now)
        elif closure:
            yield from [card.narrow(closure) for card in finding.cards] or [closure]
    if limits := finding.measurements.disk_limits_kib:
        yield begun(Scope(disk_limits_kib=limits))


def _retried(
    found: Optional[Closure], last: Optional[Closure], streak: Streak, now: int
) -> Iterable[Closure]:
    """It outlasts the logs in which it was found. Only a job, a repair or its clock ends it."""
    last = last if last and last.reopens is Reopens.AFTER_A_JOB else None
    closure = found or last
    if not closure or (not found and streak.cleared > closure.seen):
        return ()
    until, seen, strikes = (last.until, last.seen, last.strikes) if last else (0, 0, 1)
    if streak.last_lost:
        pause_end = streak.retry.pause_end(min(closure.since, streak.first_lost), streak.last_lost)
        if last and last.is_on_trial and streak.last_began > seen:
            strikes += 1
        until, seen = max(until, int(pause_end)), max(seen, int(streak.last_began))
    until = min(until, int(now + streak.retry.most))  # the clock may have been set back
    if streak.changed >= seen:
        until = min(until, int(streak.changed))
    if not found and now >= until + streak.retry.trial:
        return ()
    timed = replace(closure, until=until, seen=seen, strikes=strikes, is_on_trial=now >= until)
    return [replace(timed, reopens=Reopens.AFTER_A_JOB)]


def _as_its_card(closure: Closure, earlier: Optional[Closure]) -> Closure:
    """A card has been out since any check first found it, and an order says how it returns."""
    if not earlier:
        return closure
    if earlier.source is Source.CHECK:
        return replace(closure, since=min(closure.since, earlier.since))
    return replace(closure, since=earlier.since, reopens=earlier.reopens)
