from nodecheck.checks.gpu._bad_card import readings, warn_of_card
from nodecheck.checks.gpu._driver import DRIVER
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt
from nodecheck.probes.gpu.nvml import SLOWDOWNS, Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

_CODES = {"held-down": "Check the card's cooling and power cables."}


@check("gpu.slowdown", _CODES, behind=DRIVER)
def clocks_are_not_held_down(survey: Attempt[GpuSurvey], nvml: Nvml) -> Findings:
    """No card is slowed down by heat or by its power supply.

    Jobs still run, so it warns. The sign must last over several samples; an idle card or a
    software power cap is normal.
    """
    all_well = "no card is slowed by heat or its power supply"
    yield from readings(survey, nvml, "slowdown", "its clocks", all_well)
    for card in nvml.cards:
        if reasons := [why for bit, why in SLOWDOWNS.items() if (card.slowdown or 0) & bit]:
            note = "Check its cooling and power cables"
            yield warn_of_card(card, "held-down", f"is held down by {' and '.join(reasons)}", note)
