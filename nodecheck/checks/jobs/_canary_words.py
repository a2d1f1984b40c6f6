"""Words a canary's failure: what was said, and the knob and the file behind it."""

from nodecheck.condor.knobs import Config
from nodecheck.condor.start_path import PREPARE_HOOKS, STARTER, hook_knobs, wrapper_knob
from nodecheck.model.finding import Finding, fail, hung
from nodecheck.model.kinds import CONTAINER
from nodecheck.model.text import advice, ending, listing, shell
from nodecheck.probes.canary.route import CanaryRoute
from nodecheck.probes.canary.state import CanaryResult, CanaryRun

_ENVIRONMENT = "STARTER_JOB_ENVIRONMENT"
TRY_AGAIN = "nodecheck --only jobs"


def failure(config: Config, route: CanaryRoute, outcome: CanaryRun) -> Finding:
    knob = _suspect(config, route, outcome)
    summary = f"a test job{where(route)} {_what_happened(outcome)}"
    if knob:
        summary += f"; see {config.cite(knob)}"
    remedy = _remedy(config, knob, outcome)
    has_hung = outcome.result is CanaryResult.HUNG
    finding = hung(summary, remedy) if has_hung else fail(outcome.result.value, summary, remedy)
    finding = finding.blocking(CONTAINER) if route.image else finding
    return finding.about(knob, *outcome.missing).noting(tested_as=outcome.account)


def where(route: CanaryRoute) -> str:
    if route.image:
        return " in a container"
    return f" for slot type {route.slot_type}" if route.slot_type else ""


def _what_happened(outcome: CanaryRun) -> str:
    if outcome.result is CanaryResult.HUNG:
        return f"hung {outcome.words}"
    if outcome.result is CanaryResult.NOT_STARTED:
        return f"did not start: {outcome.words}"
    what = "could not run bash" if outcome.result is CanaryResult.NO_BASH else "never ran"
    return f"{what} ({ending(outcome.status or 0)}): {outcome.words or 'nothing was printed'}"


def _suspect(config: Config, route: CanaryRoute, outcome: CanaryRun) -> str:
    """The knob that most likely leads to the cause."""

    def if_set(name: str) -> str:
        knob = config.for_starter(name, route.slot_type)
        return knob if config.is_set(knob) else ""

    words, hooks = outcome.words, hook_knobs(config, route.slot_type)
    environment = if_set(_ENVIRONMENT)
    if outcome.knob:
        return config.for_starter(outcome.knob, route.slot_type)
    if "prepare hook" in words or "PREPARE_JOB" in words:
        knobs = [hooks[hook] for hook in reversed(PREPARE_HOOKS) if hook in hooks]
        return next((knob for knob in knobs if config.text(knob) in words), next(iter(knobs), ""))
    is_the_loaders = "error while loading" in words or "symbol lookup" in words
    if outcome.result is CanaryResult.NOT_STARTED and words.startswith(config.text(STARTER)):
        return STARTER
    if environment and (outcome.result is CanaryResult.NO_BASH or is_the_loaders):
        return environment
    if route.image:
        return if_set("SINGULARITY_EXTRA_ARGUMENTS") or if_set("SINGULARITY_BIND_EXPR")
    if outcome.result is CanaryResult.NOT_STARTED and "errno" not in words:
        return ""
    return wrapper_knob(config, route.slot_type) or if_set("STARTER_RLIMIT_AS") or environment


def _remedy(config: Config, knob: str, outcome: CanaryRun) -> str:
    if knob == STARTER:
        return advice("Reinstall HTCondor, then try again", TRY_AGAIN)
    if outcome.missing and config.text(knob) not in outcome.missing:
        users = f", or take it out of {config.text(knob)}" if knob.endswith("WRAPPER") else ""
        return advice(f"Restore {listing(outcome.missing)}{users}. Then try again", TRY_AGAIN)
    if config.text(knob).startswith("/") and not outcome.knob:
        note = "Mend the script. If it turns away test jobs, let it pass NODECHECK_CANARY=1"
        return advice(note, shell("ls -l {}", config.text(knob)), TRY_AGAIN)
    if knob:
        return config.advise_edit(knob, f"Mend what {knob} names, or remove the knob")
    return advice("Mend what the message names, then try again", TRY_AGAIN)
