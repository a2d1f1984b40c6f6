"""Whether the cards gave a reading at all."""

from collections.abc import Iterator

from nodecheck.checks.gpu._bad_card import id_of_card, name_of
from nodecheck.model.finding import Finding, ok, skip, unknown
from nodecheck.probes.gpu import nvml as codes
from nodecheck.probes.gpu.nvml import Nvml


def readings(nvml: Nvml, reading: str, what: str, all_well: str) -> Iterator[Finding]:
    """How things stand before any card is found at fault."""
    if any(getattr(card, reading) is not None for card in nvml.cards):
        yield ok(all_well)
    else:
        yield skip(f"no card reports on {what}" if nvml.cards else "the driver lists no card")
    for card in nvml.cards:
        expected = card.error in (codes.GPU_IS_LOST, codes.NO_PERMISSION)  # other checks tell
        if card.error and not expected and getattr(card, reading) is None:
            summary = f"{name_of(card)} did not report on {what}: {card.error_text}"
            yield unknown("unavailable", summary).about(id_of_card(card))
