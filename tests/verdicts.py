"""Real jobs and canaries as facts, and a finding as the few words of it that decide anything."""

from nodecheck.actions.canary.send import SentCanary
from nodecheck.condor.job_outcome import Blame, Failure, JobRun
from nodecheck.model.request import Mode, Request
from nodecheck.model.settings import Override, Settings
from nodecheck.probes.canary.plan import CanaryPlans, Plan
from nodecheck.probes.canary.route import CanaryRoute
from nodecheck.probes.canary.state import CanaryResult, CanaryRun, CanaryState
from nodecheck.probes.condor.starters import Starters
from samples import NOW

CRON, AGENT = Request(Mode.CRON), Request(Mode.AGENT)
RAN, HUNG = CanaryRun(CanaryResult.RAN), CanaryRun(CanaryResult.HUNG)
BROKEN = CanaryRun(CanaryResult.NOT_RUN, status=2, missing=("/gone",))  # plainly
CHOOSY = CanaryRun(CanaryResult.NOT_RUN, status=2)  # perhaps on purpose
PLAIN, TYPE_2, CONTAINER = CanaryRoute(), CanaryRoute(2, 3), CanaryRoute(image="/a.sif")


def told(finding):
    """Such as `fail full all`, or `fail retrying trial:gpu`."""
    trials = (f"trial:{kind}" for kind in finding.evidence.get("on_trial", ()))
    return " ".join(filter(None, (finding.status.value, finding.code, *finding.blocks, *trials)))


def policy(check_id, mode=Mode.CRON, **fields):
    return Request(mode, settings=Settings(checks={check_id: Override(**fields)}))


def ended(ago, status=0, seconds=5, **more):
    more = {"owner": "a", "status": status, "seconds": seconds, **more}
    return JobRun(NOW - ago - seconds, NOW - ago, **more)


def not_started(ago, blame=Blame.NODE, words="no", knob="", **more):
    more = {"owner": "a", "started": False, "failure": Failure(blame, words, knob), **more}
    return JobRun(NOW - ago, NOW - ago, **more)


def jobs(*runs, **more):
    return Starters(sorted(runs, key=lambda run: run.began), NOW, **more)


def state(*outcomes, ago=0, apart=100):
    """After these canaries, of which the last was sent `ago`."""
    kept = CanaryState()
    for number, outcome in enumerate(outcomes, 1):
        kept = kept.after(outcome, NOW - ago - apart * (len(outcomes) - number), [])
    return kept


def plan(*outcomes, route=PLAIN, ago=0, apart=100, **more):
    return Plan(route, state(*outcomes, ago=ago, apart=apart), **more)


def canaries(*plans):
    """The facts of a run that sent those that were due."""
    sent = {one.route.key: SentCanary(one.state) for one in plans if one.is_due}
    return CanaryPlans({one.route.key: one for one in plans}), (SentCanary, sent)
