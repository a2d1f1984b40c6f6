import re
from typing import Optional

from nodecheck.checks._gaps import ok_if_answered, unanswered
from nodecheck.checks.config.role import at_next_start
from nodecheck.condor.ads import Ad
from nodecheck.condor.expressions import conjuncts
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.condor.slots import start_knobs
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, NoAnswer, known
from nodecheck.model.finding import Finding, fail, skip, warn
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.request import Request
from nodecheck.model.text import advice
from nodecheck.probes.condor.requirements import HEALTH, Hopeless, Unparsable
from nodecheck.probes.condor.startd import Slots

_TEST_OF_A_SWITCH = re.compile(r"(?:my\.)?(\w+)(?:\s*=\??=\s*true)?")
_CODES = {
    "always-false": "Unless the node is meant to be closed, remove the false term or switch.",
    "not-an-expression": "Mend the knob, until it is one ClassAd expression.",
    "always-error": "Mend the term. It is no boolean, or mixes values of different types.",
    "unhealthy": "Mend what condor_status -health names, or that expression.",
}


@check("config.start", _CODES, blocks=ALL)
def some_job_can_match(
    request: Request,
    config: Config,
    slots: Attempt[Slots],
    hopeless: Attempt[Hopeless],
    unparsable: Attempt[Unparsable],
) -> Findings:
    """START, apart from the gate, and the site's health expressions can be true.

    A term that is false, that names a switch such as StartJobs that is false, or that is an error
    whatever the job, keeps every job away. That may be meant, and HTCondor already enforces it, so
    it blocks nothing. A START that is not a valid expression also stops `preflight`.
    """
    ad, knobs = known(slots, Slots([])).machine, start_knobs(config)
    parsed = known(unparsable, Unparsable([]))
    broken = parsed.knobs
    if not broken and ad.expression("Start") == "error":  # as the startd has put it
        broken = knobs[:1]
    for knob in broken:
        summary = f"{config.cite(knob)} is not a valid expression, so no job can start"
        finding = fail("not-an-expression", summary, config.advise_edit(knob, "Mend it"))
        yield at_next_start(request, finding.about(knob))
    found = known(hopeless, Hopeless(parsed.errors))
    yield from (one.blocking(NOTHING) for one in _judge_terms(config, found, knobs))
    if false := _plainly_false(config, knobs, ad):
        yield false.blocking(NOTHING)
    gaps = [one for one in (hopeless, unparsable) if isinstance(one, NoAnswer) and one.is_a_gap]
    if isinstance(slots, Slots) and not slots.whole:
        yield skip("no slot is there to evaluate START")
    elif gaps:
        yield unanswered(gaps[0])
    else:
        yield ok_if_answered(slots, "no term of START is always false, or an error")


def _judge_terms(config: Config, hopeless: Hopeless, knobs: list[str]) -> Findings:
    verdict = fail if set(hopeless.errors) >= set(knobs) else warn
    for knob, term in hopeless.errors.items():
        summary = f"{term} gives an error for every job, so none passes {config.cite(knob)}"
        yield verdict("always-error", summary, config.advise_edit(knob, "Mend it")).about(knob)
    if hopeless.is_unhealthy:
        summary = f"no job can start, since Healthy is false by {HEALTH} ({config.where(HEALTH)})"
        remedy = advice("This names the expression that is false", "condor_status -health")
        yield fail("unhealthy", summary, remedy).about(HEALTH)


def _plainly_false(config: Config, knobs: list[str], ad: Ad) -> Optional[Finding]:
    culprits = [_false_term(config, knob, ad) for knob in knobs]
    if not (culprit := next(filter(None, culprits), "")):
        return None
    cause = config.cite(culprit)
    remedy = config.advise_edit(culprit, "Unless the node is meant to be closed, remove it")
    if config.text(culprit).lower() == "true":  # by our reading, where the startd did not tell
        cause = f"{culprit} = false, which was set in the running startd"
        remedy = advice("To open it", f"condor_config_val -startd -runset {culprit}", RECONFIG)
    verdict = fail if all(culprits) else warn
    effect = "no job can start" if all(culprits) else "some slots start no job"
    return verdict("always-false", f"{effect}, because of {cause}", remedy).about(culprit)


def _false_term(config: Config, knob: str, ad: Ad) -> str:
    """The knob to blame, if any."""
    switches = {name.lower(): name for name in config.words("STARTD_ATTRS")}
    for term in conjuncts(config.text(knob).lower()):
        if term in ("false", "0", "undefined"):
            return knob
        tested = _TEST_OF_A_SWITCH.fullmatch(term)
        if tested and (switch := switches.get(tested[1])):
            # The ad also knows of a switch that was set at run time.
            value = ad.expression(switch) if ad.has(switch) else config.text(switch)
            if value.lower() == "false":
                return switch
    return ""
