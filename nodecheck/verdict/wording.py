"""Has each finding say what its check keeps closed, which may be more or less than it found."""

from collections.abc import Sequence

from nodecheck.model.closure import Closure, Reopens, Source
from nodecheck.model.finding import ById, CardFault, Finding, Status
from nodecheck.model.kinds import as_blocks
from nodecheck.model.record import replace
from nodecheck.model.text import duration


def with_closures(findings: ById, closures: Sequence[Closure], now: int) -> ById:
    by_check: dict[str, list[Closure]] = {}
    for one in closures:
        if one.source is Source.CHECK and one.scope.kind:
            by_check.setdefault(one.check, []).append(one)
    return findings | {id_: _closing(findings[id_], own, now) for id_, own in by_check.items()}


def _closing(finding: Finding, own: list[Closure], now: int) -> Finding:
    cards = {one.scope.card: one for one in own if one.scope.card}
    retries = [one for one in own if one.reopens is Reopens.AFTER_A_JOB]
    if finding.status is Status.UNKNOWN and not finding.blocks:
        faults = (CardFault(id_, c.code, c.reason, c.remedy) for id_, c in cards.items())
        finding = replace(finding.about(*own[0].subjects), cards=tuple(faults))
        finding = finding.noting(last_definite_failure=own[0].seen)
    elif retries:
        finding = _retrying(finding, own, retries, now)
    dated = (replace(card, since=cards[card.id].since) for card in finding.cards if cards)
    blocks = as_blocks(filter(None, (one.blocked_kind for one in own)))
    return replace(finding, blocks=blocks, cards=tuple(dated))


def _retrying(finding: Finding, own: list[Closure], retries: list[Closure], now: int) -> Finding:
    first = min(retries, key=lambda one: one.is_on_trial)
    if not finding.blocks:  # the logs have lost the jobs, so the closure speaks for them
        words = replace(finding, code=first.code, summary=first.reason, remedy=first.remedy)
        finding = replace(words, status=Status.FAIL, subjects=first.subjects, timed_out=False)
    if on_trial := [one.scope.kind for one in retries if one.is_on_trial]:
        finding = finding.noting(on_trial=on_trial)
    if not first.is_on_trial:
        return finding.noting(next_try_in=duration(first.until - now))
    if len(on_trial) < len(own):
        return finding
    streak = finding.streaks[first.scope.kind]
    return replace(
        finding.adding("The next job may try again"),
        status=Status.WARN if streak.changed >= first.seen else Status.FAIL,
        code=streak.retry.trial_code or finding.code,
    )
