"""What the GPU checks share: how a bad card is named, weighed and taken offline."""

from nodecheck.condor.gpus import OFFLINE_KNOB, is_among, is_uuid, short_id
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.engine.probe import Attempt, Each, NoAnswer, answered
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.nvml import GPU_IS_LOST, Card, Nvml
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.report import Finding, fail, warn
from nodecheck.text import advice, listing

RESET = "Once it is idle, reset it (nvidia-smi --gpu-reset) or reboot"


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
    known = survey.offer is not None and all(map(is_uuid, survey.offer.ids))
    listed = not isinstance(config, NoAnswer) and is_among(card.uuid, config.words(OFFLINE_KNOB))
    # A card that no longer tells its UUID is one of the advertised ones that gpu.cards misses.
    if (
        listed
        or not survey.sought
        or (known and (card.uuid or (survey.offer and survey.offer.offline)))
    ):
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
    found = [] if isinstance(discovery, NoAnswer) else list(dict.fromkeys(discovery.ids))
    views = list(answered(cuda).values())
    seen = [short_id(uuid) for view in views[:1] for uuid in view.uuids]
    ids = survey.advertised if survey.offer else found or seen
    if not (survey.wants_nvidia or seen):
        return ids if isinstance(discovery, NoAnswer) else [one for one in ids if one in found]
    if len(views) < len(cuda) or not all(view.uuids for view in views):
        return []
    cards = [] if isinstance(nvml, NoAnswer) else nvml.cards
    bad = [one for c in cards if _is_defective(c) for one in (c.uuid, *(c.instances or ()))]
    in_mig_mode = [one for card in cards for one in card.instances or ()]
    visible = [[*view.uuids, *in_mig_mode] for view in views]
    if not all(map(is_uuid, ids)):
        return ids[: max(0, min(map(len, visible)) - len(bad))]
    return [one for one in ids if all(is_among(one, v) for v in visible) and not is_among(one, bad)]


def _is_defective(card: Card) -> bool:
    lost = card.error == GPU_IS_LOST and card.uuid
    return bool(lost or card.uncorrected_errors or card.remap_failed or card.recovery_action)
