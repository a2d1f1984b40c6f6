from collections.abc import Iterator

from nodecheck.actions.canary.send import SentCanary, latest_plans
from nodecheck.checks._gaps import unanswered
from nodecheck.checks.jobs._canary_words import failure, where
from nodecheck.checks.jobs._retry import KNOWN_CAUSES
from nodecheck.checks.jobs._weighing import RETRY, weigh_canary, weigh_roots_canary
from nodecheck.condor.knobs import Config
from nodecheck.condor.start_path import STARTER, wrapper_knob
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, known
from nodecheck.model.finding import Basis, Finding, Status, ok, skip, unknown
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.request import Request
from nodecheck.model.text import duration, listing
from nodecheck.probes.canary.plan import CanaryPlans, Plan
from nodecheck.probes.canary.route import MAX_SLOT_TYPES
from nodecheck.probes.canary.state import CanaryResult, CanaryRun
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.condor.starters import Starters

_CODES = {
    "not-started": "Mend what the starter said, in the knob or the file that the summary names.",
    "not-run": "Mend the wrapper. If it turns away test jobs, let it pass NODECHECK_CANARY=1.",
    "no-bash": "Mend bash, or take what breaks it out of the jobs' environment.",
    "timeout": "Find what the wrapper or the hook waits for.",
}


@check("jobs.canary", _CODES, blocks=ALL, behind=KNOWN_CAUSES, basis=Basis.CANARY, release=RETRY)
def a_test_job_runs(
    request: Request,
    config: Config,
    plans: CanaryPlans,
    sent: Each[SentCanary],
    starters: Attempt[Starters],
    slots: Attempt[Slots],
) -> Findings:
    """A test job, the canary, runs through the node's own starter.

    It is a shell script, sent for each slot type. It runs the site's job wrapper and prepare hooks
    contained, so that they change nothing. Where the node offers Apptainer, another goes through a
    container; its failure blocks only container jobs.

    Some scripts refuse all but real jobs, or need what the containment withholds. So the hook
    closes the node only if what ran before is plainly broken, or real jobs end in the same way. A
    real job that succeeds overrules it.
    """
    yield from (unanswered(gap) for gap in sent.values() if isinstance(gap, NoAnswer))
    if types := plans.left_out:
        summary = f"no test job went to slot types {listing(map(str, types))}"
        yield unknown("unavailable", f"{summary}: the limit is {MAX_SLOT_TYPES} that differ")
    jobs = known(starters, Starters([]))
    routes = list(latest_plans(plans, sent))
    taken = [knob for plan in routes if plan.is_due for knob in _path_of(config, plan)]
    for plan in routes:
        outcome = plan.state.outcome
        if not outcome or (plan.route.image and not _plain_one_ran(routes, plan)):
            yield skip("the plain test job did not run, so none in a container could")
            continue
        if outcome.result is CanaryResult.RAN:
            finding = _ran(plan, outcome, routes, jobs.time).about(*taken)
        elif outcome.result is CanaryResult.HUNG and request.is_rushed:
            finding = unknown("timeout", "a test job did not end in the time that a monitor allows")
        else:
            finding = failure(config, plan.route, outcome)
            if known(slots, Slots([])).lack_a_starter and not any(job.failure for job in jobs.runs):
                finding = finding.blocking(NOTHING)  # HTCondor sends it next to no job anyway
            finding = weigh_canary(finding, request.mode, plan, outcome, jobs)
        roots = () if finding.status is Status.FAIL else _as_root_found(config, plan, jobs)
        yield from (finding, *roots)


def _plain_one_ran(routes: list[Plan], container: Plan) -> bool:
    """At least without the site's scripts, which is how the container's is sent."""
    same_slots = (one for one in routes if one.route.slot_type == container.route.slot_type)
    plain = (one.state for one in same_slots if not one.route.image)
    return any(state.has_met_the_scripts or not state.failing_since for state in plain)


def _as_root_found(config: Config, plan: Plan, jobs: Starters) -> Findings:
    """A fault can spare condor's account, and condor may be unable to contain the scripts."""
    outcome = plan.roots.outcome
    if outcome and outcome.result is not CanaryResult.RAN:
        finding = failure(config, plan.route, outcome)
        yield from filter(None, [weigh_roots_canary(finding, plan, outcome, jobs)])


def _path_of(config: Config, plan: Plan) -> Iterator[str]:
    """What a canary that ran has shown to work, as other checks' findings name it."""
    if not plan.state.failing_since and not plan.route.image:
        yield STARTER
        if plan.state.has_met_the_scripts:
            yield wrapper_knob(config, plan.route.slot_type)
        yield config.execute_of(plan.route.slot)
        # A bad value that another one overrides is in no job's way.
        yield from config.matching(r"(STARTER\.)?USE_PID_NAMESPACES")


def _ran(plan: Plan, outcome: CanaryRun, routes: list[Plan], now: float) -> Finding:
    age = "" if plan.is_due else f", {duration(max(1, now - plan.state.sent))} ago"
    ways = [where(one.route).strip() or "plain" for one in routes if not one.state.failing_since]
    summary = f"a test job ran as user {outcome.account}{age}"
    if why := outcome.why_not_contained:
        summary += f", without the site's scripts, which cannot be contained here: {why}"
    return ok(summary, routes=ways)
