"""Judges the real work of --deep."""

from nodecheck.checks.gpu._bad_card import RESET, fail_card
from nodecheck.checks.gpu._driver import SILENT_DRIVER_CODES, silent_driver
from nodecheck.model.check import Findings
from nodecheck.model.facts import Attempt, NoAnswer, known
from nodecheck.model.finding import fail, ok, skip
from nodecheck.model.text import advice, count
from nodecheck.probes.gpu.exercise import Trial
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

TRIAL_CODES = {
    **SILENT_DRIVER_CODES,
    "trial-failed": "Reset the card once it is idle, or reinstall its driver.",
}


def judge_trials(
    trials: Attempt[list[Trial]], what: str, survey: GpuSurvey, nvml: Attempt[Nvml]
) -> Findings:
    if isinstance(trials, NoAnswer):
        yield silent_driver(trials, True, survey)
        return
    tried = [trial for trial in trials if not trial.left_alone]
    left = [trial.device for trial in trials if trial.left_alone]
    if tried_gpus := sum(trial.is_a_gpu for trial in tried):
        yield ok(f"{what} works on {count(tried_gpus, 'device')}", left_alone=left)
    elif left or not tried:
        yield skip("no GPU is idle", left_alone=left)
    elif survey.wanted:
        yield skip("OpenCL offers none of the GPUs")
    else:
        yield ok(f"{what} works on {count(len(tried), 'device')}, and no GPU is among them")
    cards = {card.uuid: card for card in known(nvml, Nvml()).cards}
    for trial in (trial for trial in tried if trial.error):
        failed = f"failed {what}: {trial.error}"
        if card := cards.get(trial.device):
            yield fail_card(card, "trial-failed", failed, RESET)
        else:
            summary = f"{trial.device} {failed}"
            remedy = advice("Reinstall its driver, or reset it")
            yield fail("trial-failed", summary, remedy).about(trial.device)
