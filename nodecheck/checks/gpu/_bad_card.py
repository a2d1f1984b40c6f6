"""How a bad card is named, weighed and taken offline."""

from nodecheck.condor.gpus import OFFLINE_KNOB, is_among, is_uuid, short_id
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.facts import Attempt, NoAnswer, known
from nodecheck.model.finding import Finding, fail, warn
from nodecheck.model.text import advice, listing
from nodecheck.probes.gpu.nvml import Card
from nodecheck.probes.gpu.survey import GpuSurvey, Offer

RESET = "Once it is idle, reset it (nvidia-smi --gpu-reset) or reboot"


def warn_of_card(card: Card, code: str, what: str, note: str) -> Finding:
    summary = f"{name_of(card)} {what}"
    remedy = advice(note, f"nvidia-smi -q -i {card.index}")
    return warn(code, summary, remedy).about(id_of_card(card))


def id_of_card(card: Card) -> str:
    """For a card that is not known by an advertised id."""
    return short_id(card.uuid) or card.pci or f"CUDA{card.index}"


def name_of(card: Card) -> str:
    where = f"PCI {card.pci}" if card.pci else f"card {card.index}"
    return f"{short_id(card.uuid)} ({where})" if card.uuid else f"the GPU at {where}"


def about_card(
    card: Card, code: str, what: str, note: str, survey: GpuSurvey, config: Attempt[Config]
) -> Finding:
    """A bad card fails, unless no job can be given it."""
    summary = f"{name_of(card)} {what}"
    names = (card.uuid, f"CUDA{card.index}", *(card.instances or ()))
    ids = [one for one in (survey.offer.ids if survey.offer else ()) if is_among(one, names)]
    if ids:
        return _about_ids(ids, code, summary, note, survey, config)
    offer = survey.offer or Offer()
    # A card that no longer tells its UUID may be any that is advertised; gpu.cards says which.
    left_out = survey.offer and all(map(is_uuid, offer.ids)) and (card.uuid or offer.offline)
    turned_off = is_among(card.uuid, known(config, Config({})).words(OFFLINE_KNOB))
    if left_out or turned_off or not survey.sought:
        remedy = advice(note)
        return warn(code, f"{summary}; it is not offered to jobs", remedy).about(id_of_card(card))
    return fail(code, summary, advice(note)).about(id_of_card(card))


def about_missing(
    ids: list[str], code: str, how: str, survey: GpuSurvey, config: Attempt[Config]
) -> Finding:
    note = "Reboot the node, and reseat or replace a card that stays away"
    return _about_ids(ids, code, f"{listing(ids)} {how}", note, survey, config)


def _about_ids(
    ids: list[str], code: str, summary: str, note: str, survey: GpuSurvey, config: Attempt[Config]
) -> Finding:
    if not set(ids) & set(survey.advertised):
        return warn(code, f"{summary}; it is offline already", advice(note)).about(*ids)
    if isinstance(config, NoAnswer) or set(survey.advertised) <= set(ids):
        return fail(code, summary, advice(note, RESTART_STARTD)).about(*ids)
    offline = ", ".join(dict.fromkeys([*config.words(OFFLINE_KNOB), *ids]))
    keep_others = f"{note}. Until then, take it offline so that the others can work"
    remedy = config.advise_setting(f"{OFFLINE_KNOB} = {offline}", keep_others)
    return fail(code, summary, remedy).about(*ids)
