"""Which cards the agent takes out of service, and which it puts back."""

from nodecheck.checks.gpu.processes import LEFTOVER
from nodecheck.condor.gpus import is_among, is_uuid
from nodecheck.model.closure import Closure
from nodecheck.model.facts import Facts, fact_in
from nodecheck.model.finding import Status
from nodecheck.model.offline_gpus import OFFLINE_CHECK, OfflineCard, OfflineChange, OfflineGpus
from nodecheck.model.record import replace
from nodecheck.model.report import Report
from nodecheck.model.request import Request
from nodecheck.probes.gpu.nvml import Card, Nvml
from nodecheck.probes.gpu.offer import Offer


def change_for(report: Report, facts: Facts, offer: Offer) -> OfflineChange:
    request: Request = facts[Request]
    taken_out: OfflineGpus = facts[OfflineGpus]
    if request.settings_error:  # they may well ask for it
        return OfflineChange(report.time)
    if not request.settings.gpu.auto_offline:
        release = (id_ for id_, one in taken_out.cards.items() if not one.by_hand)
        return OfflineChange(report.time, release=tuple(release))
    bad = faulty_cards(report)
    take = {
        id_: offline_card_for(card, offer, facts)
        for id_, card in bad.items()
        if id_ in offer.online and id_ not in taken_out.cards
        if report.findings[card.check].status is Status.FAIL
    }
    # With no good card left, the closed gate loses nothing, and the failure stays in plain view.
    if set(offer.online) <= bad.keys() | taken_out.cards.keys():
        take = {}
    release = (
        id_
        for id_, one in taken_out.cards.items()
        if id_ not in bad and not (one.by_hand or one.keeps_failing)
        if _was_seen_healthy(id_, one, report, facts)
    )
    return OfflineChange(report.time, take, tuple(release))


def faulty_cards(report: Report) -> dict[str, Closure]:
    """Of those that are out, the ones that a check finds at fault now."""
    return {
        card.scope.card: card
        for card in report.gpus.out
        if card.check != OFFLINE_CHECK and (finding := report.findings.get(card.check))
        if any(one.id == card.scope.card for one in finding.cards)
    }


def offline_card_for(card: Closure, offer: Offer, facts: Facts) -> OfflineCard:
    readings = tuple(name for one in _cards_named(card.scope.card, facts) for name in one.readings)
    taken = OfflineCard(card.since, len(offer.ids), card.check, card.code, card.reason)
    return replace(taken, is_the_cards_fault=card.code != LEFTOVER, readings=readings)


def _cards_named(gpu_id: str, facts: Facts) -> list[Card]:
    cards = fact_in(facts, Nvml()).cards
    return [card for card in cards if is_among(gpu_id, [*card.names, f"CUDA{card.index}"])]


def replaced_cards(taken_out: OfflineGpus, offer: Offer) -> tuple[str, ...]:
    """Their ids name no card any more, or may name another."""

    def is_replaced(gpu_id: str, among: int) -> bool:
        if is_uuid(gpu_id):
            return gpu_id not in offer.ids and len(offer.ids) >= among
        return len(offer.ids) not in (0, among)

    return tuple(id_ for id_, one in taken_out.cards.items() if is_replaced(id_, one.among))


def _was_seen_healthy(gpu_id: str, offline_card: OfflineCard, report: Report, facts: Facts) -> bool:
    """The absence of a finding is not enough: the check that took it out must have looked."""
    finding = report.findings.get(offline_card.check)
    looked = finding and (finding.depends_on or finding.status not in (Status.UNKNOWN, Status.SKIP))
    cards = _cards_named(gpu_id, facts)
    return (
        (bool(looked) or not facts[Request].allows(offline_card.check))
        and gpu_id in (report.measurements.gpus_in_sight or ())
        and bool(cards or not offline_card.readings)
        and all(not card.error and {*offline_card.readings} <= {*card.readings} for card in cards)
        and not any(
            "gpu" in (one.blocks or ()) and not one.cards for one in report.findings.values()
        )
    )
