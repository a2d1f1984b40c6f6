"""What the checks of CPUs, memory and disk share: the offer, set against the hardware."""

from typing import Optional

from nodecheck.checks._gaps import unanswered
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.facts import Attempt, NoAnswer, known
from nodecheck.model.finding import Finding, fail, skip, warn
from nodecheck.model.text import advice
from nodecheck.probes.condor.startd import Slots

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


def offered_by(slots: Attempt[Slots], attribute: str) -> float:
    return known(slots, Slots([])).machine.number(attribute) or 0


def if_a_knob_is_the_figure(config: Attempt[Config], *knobs: str) -> Optional[Finding]:
    """The ad then repeats the knob, and tells nothing of what the startd found."""
    read = known(config, Config({}))
    knob = next(filter(read.is_set, knobs), "")
    return skip(f"the startd did not measure it, because of {read.cite(knob)}") if knob else None


def with_no_ad(gap: NoAnswer, amount: str) -> Finding:
    return unanswered(gap) if gap.is_a_gap else skip(f"{amount}; no startd to compare with")
