"""Findings on a card's readings. What they mean for the slots is left to the verdict."""

from collections.abc import Iterator

from nodecheck.condor.gpus import short_id
from nodecheck.model.facts import Attempt, known
from nodecheck.model.finding import Finding, fail, ok, skip, unknown, warn
from nodecheck.model.text import advice, count, listing
from nodecheck.probes.gpu.nvml import NO_PERMISSION, RESET_REQUIRED, Card, Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

RESET = "Once it is idle, reset it (nvidia-smi --gpu-reset) or reboot"
RESEAT = "Reboot the node, and reseat or replace a card that stays away"
_TOLD_ELSEWHERE = (NO_PERMISSION, RESET_REQUIRED)


def id_of_card(card: Card) -> str:
    return short_id(card.uuid) or card.pci or f"CUDA{card.index}"


def name_of(card: Card) -> str:
    where = f"PCI {card.pci}" if card.pci else f"card {card.index}"
    return f"{short_id(card.uuid)} ({where})" if card.uuid else f"the GPU at {where}"


def fail_card(card: Card, code: str, what: str, note: str, *commands: str) -> Finding:
    """The commands, if there are any, mend it at once."""
    finding = fail(code, f"{name_of(card)} {what}", advice(note, *commands))
    return finding.confined_to(id_of_card(card), is_mended_at_once=bool(commands))


def warn_of_card(card: Card, code: str, what: str, note: str) -> Finding:
    remedy = advice(note, f"nvidia-smi -q -i {card.index}" if card.index >= 0 else "nvidia-smi -q")
    return warn(code, f"{name_of(card)} {what}", remedy).confined_to(id_of_card(card))


def ok_as_far_as_read(nvml: Nvml, reading: str, all_well: str) -> Finding:
    """It names each card that did not give the reading, as one with MIG instances may not."""
    unread = [card for card in nvml.cards if getattr(card, reading) is None]
    if not unread:
        return ok(all_well)
    read = f"{len(nvml.cards) - len(unread)} of {count(len(nvml.cards), 'card')}"
    summary = f"{all_well}, on {read}; not read on {listing(map(_with_the_cause, unread))}"
    return ok(summary, not_read=list(map(id_of_card, unread)))


def _with_the_cause(card: Card) -> str:
    cause = "in MIG mode" if card.instances is not None else "not offered"
    return f"{id_of_card(card)} ({card.error_text or cause})"


def readings(
    survey: Attempt[GpuSurvey], nvml: Nvml, reading: str, what: str, all_well: str
) -> Iterator[Finding]:
    """How things stand before any card is found at fault."""
    node = known(survey, GpuSurvey())
    if any(getattr(card, reading) is not None for card in nvml.cards):
        yield ok_as_far_as_read(nvml, reading, all_well)
    elif nvml.error and node.advertised and node.wants_nvidia:
        yield unknown("unavailable", "the driver cannot list the cards")
    else:
        yield skip(f"no card reports on {what}" if nvml.cards else "the driver lists no card")
    for card in nvml.cards:
        others_tell = card.is_lost or card.is_refused or card.error in _TOLD_ELSEWHERE
        if card.error and not others_tell and getattr(card, reading) is None:
            summary = f"{name_of(card)} did not report on {what}: {card.error_text}"
            yield unknown("unavailable", summary).about(id_of_card(card))
