"""What the slots offer or ask for, set against the hardware."""

from typing import Optional

from nodecheck.checks._gaps import unanswered
from nodecheck.condor.gpus import OFFLINE_KNOB
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.condor.slots import slot_types
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import TOO_FEW_GPUS, Finding, fail, skip, warn
from nodecheck.model.text import advice

OVERCOMMIT_CODES = {
    "overcommitted": "Unless it is meant, lower or remove the knob, and restart the startd.",
    "stale-figure": "The knob is gone, and the startd still uses it. Restart the startd.",
}


def configured_memory(config: Config, detected_mib: float) -> float:
    return (config.number("MEMORY") or detected_mib) - (config.number("RESERVED_MEMORY") or 0)


def overcommitted(config: Config, knob: str, amounts: str, far: bool) -> Finding:
    verdict = fail if far else warn
    if not config.is_set(knob):
        remedy = advice("The startd keeps the figure from its start. Restart it", RESTART_STARTD)
        summary = f"the node {amounts}, though {knob} is not set now"
        return verdict("stale-figure", summary, remedy).about(knob)
    remedy = config.advise_edit(knob, f"Unless it is meant, remove {knob}", then=RESTART_STARTD)
    summary = f"the node {amounts}, because of {config.cite(knob)}"
    return verdict("overcommitted", summary, remedy).about(knob)


def skip_if_set_by_knob(config: Attempt[Config], knob: str) -> Optional[Finding]:
    """The ad then repeats the knob, and tells nothing of what the startd found."""
    if isinstance(config, NoAnswer) or not config.is_set(knob):
        return None
    return skip(f"the startd did not measure it, because of {config.cite(knob)}")


def with_no_ad(gap: NoAnswer, amount: str) -> Finding:
    return unanswered(gap) if gap.is_a_gap else skip(f"{amount}; no startd to compare with")


def offline_knob_leaves_too_few(config: Config, detected: list[str]) -> bool:
    left = [one for one in detected if one not in config.words(OFFLINE_KNOB)]
    asked = sum(one.demand("gpus", 0) for one in slot_types(config) if not one.backfill)
    return len(left) < asked <= len(detected)


def blame_the_offline_knob(config: Config, what: str, then: str) -> Finding:
    summary = f"{what}: {config.cite(OFFLINE_KNOB)} leaves too few GPUs for the slots"
    note = "Remove this line. Once the startd runs, nodecheck gpu offline ID is the safe way"
    remedy = config.advise_edit(OFFLINE_KNOB, note, then)
    return fail(TOO_FEW_GPUS, summary, remedy).about(OFFLINE_KNOB)


def shortage(of_gpus: bool) -> tuple[str, str]:
    """The code and the words for what slots that do not fit ask for."""
    if of_gpus:
        return TOO_FEW_GPUS, "GPUs that discovery did not find"
    return "too-large", "more than the machine has"
