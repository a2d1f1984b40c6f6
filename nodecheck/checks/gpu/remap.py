from nodecheck.checks.gpu._bad_card import RESET, readings, warn_of_card
from nodecheck.checks.gpu._defects import RECOVERIES, defects
from nodecheck.checks.gpu._driver import DRIVER
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt
from nodecheck.model.finding import Basis
from nodecheck.model.kinds import GPU
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

_CODES = {
    "remap-failed": "Take the card out, and replace it.",
    "worn-out": "Take the card out, and replace it.",
    "needs-recovery": "Take the card out. Once it is idle, reset it or reboot.",
    "peers-need-recovery": "Once the node's cards are idle, reset them or reboot.",
    "remap-pending": "Once the card is idle, reset it or reboot.",
    "few-spares": "Plan to replace the card.",
}


@check("gpu.remap", _CODES, blocks=GPU, behind=(*DRIVER, "gpu.ecc"), basis=Basis.OBSERVED)
def memory_can_be_repaired(
    survey: Attempt[GpuSurvey], nvml: Nvml, *, rows: int = 512, pages: int = 63
) -> Findings:
    """No card has failed to remap bad memory, or waits for a reset.

    A failed remap, memory beyond repair, or SRAM errors past NVIDIA's limit mean that the card must
    be replaced. A card whose driver asks for a reset or a reboot fails too. A pending remap does
    not affect new work, so it warns. So do lifetime counts of remapped rows and retired pages at
    their limits, and a call to drain the traffic between cards.
    """
    yield from readings(
        survey, nvml, "remap_pending", "remapping", "no remap has failed or is pending"
    )
    yield from defects("gpu.remap", nvml.cards)
    for card in nvml.cards:
        if card.recovery_action and card.recovery_action not in RECOVERIES:
            what = f"works, but its driver asks for recovery action {card.recovery_action}"
            note = "It concerns the traffic between cards. Once they are idle, reset them or reboot"
            yield warn_of_card(card, "peers-need-recovery", what, note)
        if card.remap_pending:
            what = "has a remap pending, and needs a reset"
            yield warn_of_card(card, "remap-pending", what, RESET)
        if (card.remapped_rows or 0) >= rows or (card.retired_pages or 0) >= pages:
            what = "has little spare memory left for remaps"
            yield warn_of_card(card, "few-spares", what, "Plan to replace it")
