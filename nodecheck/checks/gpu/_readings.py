"""Whether the cards gave a reading at all."""

from collections.abc import Iterator

from nodecheck.checks.gpu._bad_card import id_of_card, name_of
from nodecheck.model.finding import Finding, ok, skip, unknown
from nodecheck.model.text import count, listing
from nodecheck.probes.gpu.nvml import NO_PERMISSION, RESET_REQUIRED, Card, Nvml

_TOLD_ELSEWHERE = (NO_PERMISSION, RESET_REQUIRED)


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


def readings(nvml: Nvml, reading: str, what: str, all_well: str) -> Iterator[Finding]:
    """How things stand before any card is found at fault."""
    if any(getattr(card, reading) is not None for card in nvml.cards):
        yield ok_as_far_as_read(nvml, reading, all_well)
    else:
        yield skip(f"no card reports on {what}" if nvml.cards else "the driver lists no card")
    for card in nvml.cards:
        others_tell = card.is_lost or card.is_refused or card.error in _TOLD_ELSEWHERE
        if card.error and not others_tell and getattr(card, reading) is None:
            summary = f"{name_of(card)} did not report on {what}: {card.error_text}"
            yield unknown("unavailable", summary).about(id_of_card(card))
