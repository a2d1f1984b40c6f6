"""The cards by the ids that the startd advertises, and which of those a job would find."""

from typing import Optional

from nodecheck.checks.gpu._bad_card import id_of_card
from nodecheck.condor.gpus import is_among, is_uuid, short_id
from nodecheck.model.facts import Attempt, Each, Facts, NoAnswer, answered, fact_in, known
from nodecheck.model.finding import Finding
from nodecheck.model.offline_gpus import OFFLINE_CHECK
from nodecheck.model.record import replace
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.nvml import Card, Nvml
from nodecheck.probes.gpu.offer import Offer
from nodecheck.probes.gpu.survey import AMD, GpuSurvey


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


def amd_ids(
    survey: GpuSurvey, nvml: Attempt[Nvml], cuda: Each[CudaView], discovery: Attempt[Discovery]
) -> list[str]:
    """HTCondor names an AMD card as it does an NVIDIA one, whose driver would list it."""
    has_amd = "/dev/kfd" in survey.nodes or any(card.vendor == AMD for card in survey.pci)
    if not survey.offer or not has_amd or isinstance(nvml, NoAnswer):
        return []
    listed = [*nvml.names, *(uuid for view in answered(cuda).values() for uuid in view.uuids)]
    unlisted = [one for one in survey.offer.ids if is_uuid(one) and not is_among(one, listed)]
    if not isinstance(discovery, NoAnswer):
        return [one for one in unlisted if is_among(one, discovery.ids)]
    return [] if nvml.error or not all(card.uuid for card in nvml.cards) else unlisted


def ids_in_sight(
    survey: GpuSurvey, nvml: Attempt[Nvml], cuda: Each[CudaView], discovery: Attempt[Discovery]
) -> list[str]:
    """Those that every account can see, offline ones included."""
    found = list(dict.fromkeys(known(discovery, Discovery([])).ids))
    amds = amd_ids(survey, nvml, cuda, discovery)
    cuda = {account: view for account, view in cuda.items() if account != survey.proxy_for_owners}
    views = list(answered(cuda).values())
    seen = [short_id(uuid) for view in views[:1] for uuid in view.uuids]
    ids = survey.offer.ids if survey.offer else found or seen
    if not (survey.wants_nvidia or seen):
        return ids if isinstance(discovery, NoAnswer) else [one for one in ids if one in found]
    if len(views) < len(cuda) or not all(view.uuids for view in views):
        return amds
    in_mig_mode = [one for card in known(nvml, Nvml()).cards for one in card.instances or ()]
    visible = [[*view.uuids, *in_mig_mode, *amds] for view in views]
    if not all(map(is_uuid, ids)):
        return ids[: min(map(len, visible))]
    return [one for one in ids if all(is_among(one, some) for some in visible)]
