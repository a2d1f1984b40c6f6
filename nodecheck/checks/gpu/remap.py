from nodecheck.checks.gpu._bad_card import RESET, warn_of_card
from nodecheck.checks.gpu._defects import report_defects
from nodecheck.checks.gpu._driver import DRIVER
from nodecheck.checks.gpu._readings import readings
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt
from nodecheck.model.kinds import GPU
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

_CODES = {
    "remap-failed": "Take the card offline, and replace it.",
    "needs-recovery": "Take the card offline. Once it is idle, reset it or reboot.",
    "remap-pending": "Once the card is idle, reset it or reboot.",
    "few-spares": "Plan to replace the card.",
}


@check("gpu.remap", _CODES, blocks=GPU, behind=(*DRIVER, "gpu.ecc"), is_first_hand=True)
def memory_can_be_repaired(
    survey: GpuSurvey, config: Attempt[Config], nvml: Nvml, *, rows: int = 512, pages: int = 63
) -> Findings:
    """No card has failed to remap bad memory, or waits for a reset.

    A failed remap means that the card must be replaced. A pending one does not affect new work, so
    it warns, as do lifetime counts of remapped rows and retired pages at their limits. A card
    whose driver asks for a reset or a reboot fails.
    """
    yield from readings(nvml, "remap_pending", "remapping", "no remap has failed or is pending")
    yield from report_defects("gpu.remap", nvml, survey, config)
    for card in nvml.cards:
        if card.remap_pending:
            yield warn_of_card(
                card, "remap-pending", "has a remap pending, and needs a reset", RESET
            )
        if (card.remapped_rows or 0) >= rows or (card.retired_pages or 0) >= pages:
            yield warn_of_card(
                card, "few-spares", "has little spare memory left for remaps", "Plan to replace it"
            )
