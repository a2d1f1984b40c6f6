from nodecheck.checks.gpu._driver import ANY_CAUSE
from nodecheck.checks.gpu._trials import TRIAL_CODES, judge_trials
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import Basis
from nodecheck.model.kinds import GPU
from nodecheck.probes.gpu.exercise import Contexts
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey


@check(
    "gpu.context",
    TRIAL_CODES,
    blocks=GPU,
    behind=(*ANY_CAUSE, "gpu.ecc", "gpu.remap"),
    basis=Basis.OBSERVED,
)
def contexts_can_be_made(
    survey: GpuSurvey, nvml: Attempt[Nvml], contexts: Attempt[Contexts]
) -> Findings:
    """With --deep, a CUDA context can be made on each idle card.

    A card that is claimed, offline or in use is left alone, and so is one in exclusive mode while
    a startd runs. A periodic run never makes a context.
    """
    trials = contexts if isinstance(contexts, NoAnswer) else contexts.trials
    return judge_trials(trials, "a CUDA context", survey, nvml)
