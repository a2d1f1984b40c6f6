"""Gives each card the ids that the startd advertises, so that findings can be compared."""

from typing import Optional

from nodecheck.checks.gpu._bad_card import id_of_card
from nodecheck.condor.gpus import is_among, is_uuid
from nodecheck.model.facts import Each, Facts, answered, fact_in, known
from nodecheck.model.finding import Finding
from nodecheck.model.offline_gpus import OFFLINE_CHECK
from nodecheck.model.record import replace
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.nvml import Card, Nvml
from nodecheck.probes.gpu.offer import Offer
from nodecheck.probes.gpu.survey import GpuSurvey


def advertised_names(
    card: Card, offer: Offer, nvml: Nvml, cuda: Each[CudaView]
) -> Optional[list[str]]:
    """None if it may be any of them, as when the site made up the ids."""
    # CUDA puts the fastest card first, and NVML goes by the bus. An index is safe if they agree.
    orders_agree = any(view.uuids == nvml.names for view in answered(cuda).values())
    indexes = [f"CUDA{one.index}" for one in nvml.cards] if orders_agree else []
    names = [*card.names, f"CUDA{card.index}"] if orders_agree else card.names
    if ids := [one for one in offer.ids if is_among(one, names)]:
        return ids
    return [] if all(is_uuid(one) or one in indexes for one in offer.ids) else None


def with_advertised_ids(findings: dict[str, Finding], facts: Facts) -> dict[str, Finding]:
    """A finding about a card that cannot be told from the others is about them all."""
    if not (offer := fact_in(facts, GpuSurvey()).offer):
        return {}
    nvml = fact_in(facts, Nvml())
    cuda: Each[CudaView] = known(facts.get(CudaView, {}), {})
    listed = {id_of_card(card): card for card in nvml.cards if card.uuid}
    missing = findings["gpu.cards"].cards if "gpu.cards" in findings else ()

    def ids_of(name: str) -> Optional[list[str]]:
        if name in offer.ids:
            return [name]
        if name in listed:
            ids = advertised_names(listed[name], offer, nvml, cuda)
            return [name] if ids == [] else ids
        # A card that has left the bus is known only by its address.
        if all(is_among(one, nvml.names) for one in offer.ids):
            return [name]
        return [card.id for card in missing if card.id in offer.ids] or None

    def named(finding: Finding) -> Finding:
        ids = [ids_of(card.id) for card in finding.cards]
        if None in ids:
            return replace(finding, cards=())
        cards = [replace(c, id=one) for c, some in zip(finding.cards, ids) for one in some or ()]
        return replace(finding.led_by(*cards), also=finding.also)

    return {
        check_id: named(finding)
        for check_id, finding in findings.items()
        if finding.cards and check_id != OFFLINE_CHECK
    }
