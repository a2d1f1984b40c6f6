"""With --deep, the GPUs do real work."""

from nodecheck.checks.gpu_wording import ANY_CAUSE, RESET, about_card, silent_driver
from nodecheck.condor.knobs import Config
from nodecheck.engine.check import Findings, check
from nodecheck.engine.probe import Attempt, NoAnswer, known
from nodecheck.probes.gpu.exercise import Contexts, Kernels, Trial
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.report import GPU, fail, ok, skip
from nodecheck.text import advice, count


@check("gpu.context", blocks=GPU, behind=(*ANY_CAUSE, "gpu.ecc", "gpu.remap"))
def contexts_can_be_made(
    survey: GpuSurvey, config: Attempt[Config], nvml: Attempt[Nvml], contexts: Attempt[Contexts]
) -> Findings:
    """With --deep, a CUDA context can be made on each idle card.

    A card that is claimed, offline or in use is left alone, and so is one in exclusive mode while
    a startd runs. A periodic run never makes a context.
    """
    trials = contexts if isinstance(contexts, NoAnswer) else contexts.trials
    return _judge_trials(trials, "a CUDA context", survey, config, nvml)


@check("gpu.kernel", blocks=GPU, behind=(*ANY_CAUSE, "gpu.ecc", "gpu.remap", "gpu.context"))
def kernels_compute(
    survey: GpuSurvey, config: Attempt[Config], nvml: Attempt[Nvml], kernels: Attempt[Kernels]
) -> Findings:
    """With --deep, a small OpenCL kernel gives the right result on each idle device."""
    trials = kernels if isinstance(kernels, NoAnswer) else kernels.trials
    return _judge_trials(trials, "an OpenCL kernel", survey, config, nvml)


def _judge_trials(
    trials: Attempt[list[Trial]],
    what: str,
    survey: GpuSurvey,
    config: Attempt[Config],
    nvml: Attempt[Nvml],
) -> Findings:
    if isinstance(trials, NoAnswer):
        yield silent_driver(trials, matters=True)
        return
    tried = [trial for trial in trials if not trial.left_alone]
    left = [trial.device for trial in trials if trial.left_alone]
    summary = f"{what} works on {count(len(tried), 'device')}"
    yield ok(summary, left_alone=left) if tried else skip("no device is idle", left_alone=left)
    cards = {card.uuid: card for card in known(nvml, Nvml()).cards}
    for trial in (trial for trial in tried if trial.error):
        failed = f"failed {what}: {trial.error}"
        if card := cards.get(trial.device):
            yield about_card(card, failed, RESET, survey, config)
        else:
            yield fail(f"{trial.device} {failed}", advice("Reinstall its driver, or reset it"))
