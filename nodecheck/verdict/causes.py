"""Folds effects into their cause, so that one fault is one failure, and silences what is asked."""

from collections.abc import Collection, Iterable

from nodecheck.model.closure import Closure, Source
from nodecheck.model.finding import SILENCED, ById, Finding, Status
from nodecheck.model.kinds import NOTHING
from nodecheck.model.record import replace

_VERBS = {
    Status.FAIL: "fails",
    Status.UNKNOWN: "is unknown",
    Status.WARN: "warns",
    Status.OK: "finds nothing wrong",
    Status.SKIP: "is skipped",
}


def fold_into_causes(findings: ById) -> ById:
    """Skip each problem that a failed check explains, pointing at the first cause."""

    def first_cause(check_id: str, path: tuple[str, ...]) -> str:
        finding = findings.get(check_id)
        if not finding or not finding.status.is_problem or check_id in path:
            return ""
        # A check that could not look passes on no blame for a fault that another one has seen.
        if path and finding.status is Status.UNKNOWN and findings[path[0]].status is Status.FAIL:
            return ""
        causes = (first_cause(other, (*path, check_id)) for other in finding.behind)
        return next(filter(None, causes), check_id if finding.status is Status.FAIL else "")

    settled = dict(findings)
    for check_id, finding in findings.items():
        cause = first_cause(check_id, ())
        if cause not in ("", check_id) and _covers(settled[cause], finding):
            settled[check_id] = _skipped_for(cause, finding)
        elif finding.cards:
            settled[check_id] = _without_explained_cards(finding, findings)
    return settled


def _without_explained_cards(effect: Finding, findings: ById) -> Finding:
    causes = {
        card.id: cause
        for cause in reversed(effect.behind)
        if cause in findings and _closes_as_much(findings[cause], effect)
        for card in findings[cause].cards
    }
    left = [card for card in effect.cards if card.id not in causes]
    if not left:
        return _skipped_for(causes[effect.cards[0].id], effect)
    is_reworded = len(left) < len(effect.cards) and effect.status is not Status.UNKNOWN
    return effect.led_by(*left) if is_reworded else effect


def _covers(cause: Finding, effect: Finding) -> bool:
    """Skipping an effect must not open a gate that its cause leaves open."""
    is_about_more = cause.cards and (effect.cards or effect.blocks)
    return _closes_as_much(cause, effect) and not is_about_more


def _closes_as_much(cause: Finding, effect: Finding) -> bool:
    closed = set(cause.blocks or ())
    return cause.status is Status.FAIL and ("all" in closed or closed >= set(effect.blocks or ()))


def _skipped_for(cause: str, effect: Finding) -> Finding:
    return replace(
        effect.noting(seen=effect.summary),
        status=Status.SKIP,
        code="",
        summary=f"depends on {cause}, which failed",
        remedy="",
        blocks=NOTHING,
        cards=(),
        depends_on=cause,
    )


def unexplained(closures: Iterable[Closure], folded: ById) -> list[Closure]:
    """Without those that the closure of their cause covers."""

    def is_explained(closure: Closure) -> bool:
        finding, card = folded[closure.check], closure.scope.card
        return bool(finding.depends_on or (card and all(one.id != card for one in finding.cards)))

    return [
        one
        for one in closures
        if one.source is not Source.CHECK or not one.blocked_kind or not is_explained(one)
    ]


def silence(findings: ById, ids: Collection[str]) -> ById:
    """What a silenced check explains is silent too, but for lost jobs: they may have any cause."""
    if not ids:
        return findings
    explained = {
        id_: one.closing_nothing() if one.depends_on else one
        for id_, one in fold_into_causes(findings).items()
        if one.depends_on in ids or (one.cards and any(cause in ids for cause in one.behind))
        if not one.is_of_jobs
    }
    return findings | explained | {id_: _silenced(findings[id_]) for id_ in ids if id_ in findings}


def _silenced(finding: Finding) -> Finding:
    return replace(
        finding.closing_nothing(),
        status=Status.SKIP,
        code=SILENCED,
        summary=f"while silenced, it {_VERBS[finding.status]}: {finding.summary}",
        cards=(),
    )
