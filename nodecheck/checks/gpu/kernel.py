from nodecheck.checks.gpu._driver import ANY_CAUSE
from nodecheck.checks.gpu._trials import TRIAL_CODES, judge_trials
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import Basis
from nodecheck.model.kinds import GPU
from nodecheck.probes.gpu.exercise import Kernels
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey


@check(
    "gpu.kernel",
    TRIAL_CODES,
    blocks=GPU,
    behind=(*ANY_CAUSE, "gpu.ecc", "gpu.remap", "gpu.context"),
    basis=Basis.OBSERVED,
)
def kernels_compute(survey: GpuSurvey, nvml: Attempt[Nvml], kernels: Attempt[Kernels]) -> Findings:
    """With --deep, a small OpenCL kernel gives the right result on each idle device."""
    trials = kernels if isinstance(kernels, NoAnswer) else kernels.trials
    return judge_trials(trials, "an OpenCL kernel", survey, nvml)
