from nodecheck.checks.gpu._bad_card import RESET, readings, warn_of_card
from nodecheck.checks.gpu._defects import defects, has_contained_its_errors
from nodecheck.checks.gpu._driver import DRIVER
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, known
from nodecheck.model.finding import Basis
from nodecheck.model.kinds import GPU
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.gpu.xids import Xids

_CODES = {
    "uncorrected": "Take the card out. Once it is idle, reset it or reboot.",
    "contained": "Once the card is idle, reset it or reboot.",
}


@check("gpu.ecc", _CODES, blocks=GPU, behind=DRIVER, basis=Basis.OBSERVED)
def memory_has_no_errors(
    survey: Attempt[GpuSurvey], nvml: Nvml, xids: Attempt[Xids], *, uncorrected: int = 0
) -> Findings:
    """No card has had an uncorrected memory error since the driver was loaded.

    An error that the card contained (Xid 94, with no call for a reset) cost one job, and warns.
    Corrected errors and lifetime counters are not counted. Without persistence mode the counter
    is reset whenever the card is idle, and only `gpu.xid` remembers.
    """
    yield from readings(survey, nvml, "uncorrected_errors", "ECC", "no uncorrected memory errors")
    for card in (card for card in nvml.cards if (card.uncorrected_errors or 0) > uncorrected):
        if has_contained_its_errors(card, known(xids, Xids([]))):
            what = "has had an uncorrected ECC error, and contained it"
            yield warn_of_card(card, "contained", what, RESET)
        else:
            yield from defects("gpu.ecc", [card])
