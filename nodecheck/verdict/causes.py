"""Folds effects into their cause, so that one fault is one failure."""

from nodecheck.model.finding import Finding, Status
from nodecheck.model.kinds import NOTHING
from nodecheck.model.record import replace


def fold_into_causes(findings: dict[str, Finding]) -> dict[str, Finding]:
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


def _without_explained_cards(effect: Finding, findings: dict[str, Finding]) -> Finding:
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
