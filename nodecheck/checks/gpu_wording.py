"""What the GPU checks share: how a bad card is named, weighed and taken offline."""

from nodecheck.condor.gpus import OFFLINE_KNOB, is_among, is_uuid, short_id
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.engine.check import unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, Why, answered, known
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.nvml import GPU_IS_LOST, Card, Nvml
from nodecheck.probes.gpu.survey import GpuSurvey, Offer
from nodecheck.report import Finding, fail, warn
from nodecheck.text import advice, listing

HARDWARE = ("gpu.driver", "gpu.fabric", "gpu.cards")
ANY_CAUSE = (*HARDWARE, "gpu.cuda", "gpu.amd", "gpu.opencl")
REBOOT = advice("Let its jobs finish (condor_off -peaceful -startd), then reboot the node")
RESET = "Once it is idle, reset it (nvidia-smi --gpu-reset) or reboot"


def silent_driver(gap: NoAnswer, matters: bool) -> Finding:
    """A driver that hangs or crashes is at fault, where it is needed."""
    if gap.why is Why.CRASH and matters:
        return fail(gap.reason, REBOOT)
    return unanswered(gap, REBOOT if matters else "")


def name_of(card: Card) -> str:
    where = f"PCI {card.pci}" if card.pci else f"card {card.index_}"
    return f"{short_id(card.uuid)} ({where})" if card.uuid else f"the GPU at {where}"


def about_card(
    card: Card, what: str, note: str, survey: GpuSurvey, config: Attempt[Config]
) -> Finding:
    """A bad card fails, unless no job can be given it."""
    summary = f"{name_of(card)} {what}"
    names = (card.uuid, f"CUDA{card.index_}", *(card.instances or ()))
    ids = [one for one in (survey.offer.ids if survey.offer else ()) if is_among(one, names)]
    if ids:
        return _about_ids(ids, summary, note, survey, config)
    offer = survey.offer or Offer()
    # A card that no longer tells its UUID may be any that is advertised; gpu.cards says which.
    left_out = survey.offer and all(map(is_uuid, offer.ids)) and (card.uuid or offer.offline)
    turned_off = is_among(card.uuid, known(config, Config({})).words(OFFLINE_KNOB))
    if left_out or turned_off or not survey.sought:
        return warn(f"{summary}; it is not offered to jobs", advice(note))
    return fail(summary, advice(note))


def about_missing(ids: list[str], how: str, survey: GpuSurvey, config: Attempt[Config]) -> Finding:
    note = "Reboot the node, and reseat or replace a card that stays away"
    return _about_ids(ids, f"{listing(ids)} {how}", note, survey, config)


def _about_ids(
    ids: list[str], summary: str, note: str, survey: GpuSurvey, config: Attempt[Config]
) -> Finding:
    if not set(ids) & set(survey.advertised):
        return warn(f"{summary}; it is offline already", advice(note))
    if isinstance(config, NoAnswer) or set(survey.advertised) <= set(ids):
        return fail(summary, advice(note, RESTART_STARTD))
    offline = ", ".join(dict.fromkeys([*config.words(OFFLINE_KNOB), *ids]))
    keep_others = f"{note}. Until then, take it offline so that the others can work"
    return fail(summary, config.advise_setting(f"{OFFLINE_KNOB} = {offline}", keep_others))


def usable_ids(
    survey: GpuSurvey, nvml: Attempt[Nvml], cuda: Each[CudaView], discovery: Attempt[Discovery]
) -> list[str]:
    """The GPUs on offer that every account can see and that have no known defect."""
    found = list(dict.fromkeys(known(discovery, Discovery([])).ids))
    cuda = {account: view for account, view in cuda.items() if account != survey.proxy_for_owners}
    views = list(answered(cuda).values())
    seen = [short_id(uuid) for view in views[:1] for uuid in view.uuids]
    ids = survey.advertised if survey.offer else found or seen
    if not (survey.wants_nvidia or seen):
        return ids if isinstance(discovery, NoAnswer) else [one for one in ids if one in found]
    if len(views) < len(cuda) or not all(view.uuids for view in views):
        return []
    cards = known(nvml, Nvml()).cards
    bad = [one for c in cards if _is_defective(c) for one in (c.uuid, *(c.instances or ()))]
    in_mig_mode = [one for card in cards for one in card.instances or ()]
    visible = [[*view.uuids, *in_mig_mode] for view in views]
    if not all(map(is_uuid, ids)):
        return ids[: max(0, min(map(len, visible)) - len(bad))]
    return [one for one in ids if all(is_among(one, v) for v in visible) and not is_among(one, bad)]


def _is_defective(card: Card) -> bool:
    lost = card.error == GPU_IS_LOST and card.uuid
    return bool(lost or card.uncorrected_errors or card.remap_failed or card.recovery_action)
