from collections.abc import Iterator
from itertools import takewhile

from nodecheck.checks._gaps import unanswered
from nodecheck.checks.jobs._canaries import latest
from nodecheck.checks.jobs._canary_words import failure, where
from nodecheck.checks.jobs._causes import KNOWN_CAUSES
from nodecheck.checks.jobs._pause import pause_left
from nodecheck.condor.job_runs import JobRun
from nodecheck.condor.knobs import Config
from nodecheck.condor.start_path import STARTER, wrapper_knob
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, known
from nodecheck.model.finding import Finding, Status, ok, skip
from nodecheck.model.kinds import ALL, CONTAINER, NOTHING
from nodecheck.model.record import replace
from nodecheck.model.request import Mode, Request
from nodecheck.model.text import count, duration
from nodecheck.probes.canary.ledger import Fate, Outcome
from nodecheck.probes.canary.plan import CanaryPlans, Plan
from nodecheck.probes.canary.send import SentCanary
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.condor.starters import Starters

_CODES = {
    "not-started": "Mend what the starter said, in the knob or the file that the summary names.",
    "not-run": "Mend the wrapper. If it turns away test jobs, let it pass NODECHECK_CANARY=1.",
    "no-bash": "Mend bash, or take what breaks it out of the jobs' environment.",
    "timeout": "Find what the wrapper or the hook waits for.",
}
_PAUSE_SECONDS = 600


@check("jobs.canary", _CODES, blocks=ALL, behind=KNOWN_CAUSES)
def a_test_job_runs(
    request: Request,
    config: Config,
    plans: CanaryPlans,
    sent: Each[SentCanary],
    starters: Attempt[Starters],
    slots: Attempt[Slots],
) -> Findings:
    """A test job, the canary, runs through the node's own starter.

    It is a shell script, sent for each slot type, and it runs the site's job wrapper and prepare
    hooks. Where the node offers Apptainer, another goes through a container; its failure blocks
    only container jobs.

    Some wrappers turn away all but real jobs. So the hook closes the node only if a canary has run
    with this configuration, or real jobs end in the same way. A real job that succeeds overrules
    it.
    """
    yield from (unanswered(gap) for gap in sent.values() if isinstance(gap, NoAnswer))
    jobs = known(starters, Starters([]))
    routes = list(latest(plans, sent))
    taken = [knob for plan in routes if plan.is_due for knob in _path_of(config, plan)]
    for plan in routes:
        outcome = plan.ledger.outcome
        if not outcome or (plan.route.image and routes[0].ledger.failing_since):
            yield skip("the plain test job did not run, so none in a container could")
        elif outcome.fate is Fate.RAN:
            yield _ran(plan, outcome, routes, jobs.time).about(*taken)
        else:
            finding = failure(config, plan.route, outcome)
            finding = finding.blocking(CONTAINER) if plan.route.image else finding
            if known(slots, Slots([])).lack_a_starter and not any(job.failure for job in jobs.runs):
                finding = finding.blocking(NOTHING)  # HTCondor sends it next to no job anyway
            yield _weighed(finding, request.mode, plan, outcome, jobs)


def _path_of(config: Config, plan: Plan) -> Iterator[str]:
    """What a canary that ran has shown to work, as other checks' findings name it."""
    if not plan.ledger.failing_since and not plan.route.image:
        yield from (STARTER, wrapper_knob(config, plan.route.slot_type))
        yield config.execute_of(plan.route.slot)
        # A bad value that another one overrides is in no job's way.
        yield from config.matching(r"(STARTER\.)?USE_PID_NAMESPACES")


def _ran(plan: Plan, outcome: Outcome, routes: list[Plan], now: float) -> Finding:
    age = "" if plan.is_due else f", {duration(max(1, now - plan.ledger.sent))} ago"
    ways = [where(one.route).strip() or "plain" for one in routes if not one.ledger.failing_since]
    return ok(f"a test job ran as {outcome.account}{age}", routes=ways)


def _weighed(
    finding: Finding, mode: Mode, plan: Plan, outcome: Outcome, starters: Starters
) -> Finding:
    """Against earlier canaries and real jobs, which outrank it."""
    ledger, now = plan.ledger, max(starters.time, plan.ledger.sent)
    jobs = [job for job in starters.runs if plan.route.was_taken_by(job)]
    lost = _lost_alike(jobs, outcome, since=ledger.passed, now=now)
    has_run_here = bool(ledger.passed) and ledger.passed >= plan.configured
    if ledger.overruled and outcome.fate is Fate.NO_BASH:
        return _doubted(finding, "Other jobs succeed")
    if ledger.overruled and not (has_run_here and lost):
        said = finding.summary
        return ok("real jobs succeed, though the test job does not", test_job=said)
    if has_run_here and not ledger.overruled:
        return finding
    if lost and pause_left(lost, _PAUSE_SECONDS, now):
        return _adding(finding, f"{count(len(lost), 'real job')} ended the same way")
    if mode.periodic:
        return _doubted(finding, "The next real job will show whether jobs are affected")
    unchanged_since = max(plan.configured, outcome.touched)
    recent = [job for job in jobs if job.began >= int(unchanged_since)]
    if not lost and any(outcome.is_refuted_by(job, now) for job in recent):
        return _doubted(finding, "The last real jobs were not affected")
    if outcome.fate is Fate.HUNG:
        return replace(_adding(finding, "It may only be slow"), status=Status.UNKNOWN)
    # A boot must not stop for a wrapper that may only have turned the test job away.
    may_be_choosy = outcome.status not in (None, 126, 127) or "prepare hook" in outcome.words
    is_unexplained = may_be_choosy and not outcome.missing and not lost
    return finding.blocking(NOTHING) if mode is Mode.PREFLIGHT and is_unexplained else finding


def _lost_alike(jobs: list[JobRun], outcome: Outcome, since: float, now: float) -> list[JobRun]:
    """Those that ended as the canary did, with no success after them."""
    latest_first = takewhile(lambda job: not outcome.is_refuted_by(job, now), reversed(jobs))
    return [job for job in latest_first if outcome.resembles(job) and job.ended >= int(since)][::-1]


def _adding(finding: Finding, sentence: str) -> Finding:
    return replace(finding, summary=f"{finding.summary}. {sentence}")


def _doubted(finding: Finding, reason: str) -> Finding:
    return replace(_adding(finding, reason), status=Status.WARN, timed_out=False)
