from nodecheck.checks.gpu._defects import report_defects
from nodecheck.checks.gpu._driver import DRIVER
from nodecheck.checks.gpu._readings import readings
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt
from nodecheck.model.kinds import GPU
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

_CODES = {"uncorrected": "Take the card offline. Once it is idle, reset it or reboot."}


@check("gpu.ecc", _CODES, blocks=GPU, behind=DRIVER, is_first_hand=True)
def memory_has_no_errors(
    survey: GpuSurvey, config: Attempt[Config], nvml: Nvml, *, uncorrected: int = 0
) -> Findings:
    """No card has had an uncorrected memory error since the driver was loaded.

    Corrected errors and lifetime counters are not counted. Without persistence mode the counter
    is reset whenever the card is idle, and only `gpu.xid` remembers.
    """
    yield from readings(nvml, "uncorrected_errors", "ECC", "no uncorrected memory errors")
    yield from report_defects("gpu.ecc", nvml, survey, config, uncorrected)
