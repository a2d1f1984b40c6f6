"""Decides which canaries to send: all for a person, and in a periodic run those with a reason."""

import os
import time
from contextlib import suppress

from nodecheck.condor.dropin import USUAL_PERIOD, period_in, sites_changes
from nodecheck.condor.job_outcome import JobOutcome
from nodecheck.condor.job_runs import latest_alarm, may_hang
from nodecheck.condor.knobs import Config
from nodecheck.condor.start_path import STARTER, script_knobs
from nodecheck.model.facts import Attempt, NeedsRoot, NotApplicable, known
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Request
from nodecheck.probes.canary.own_hook import require_a_usable_hook
from nodecheck.probes.canary.route import CanaryRoute, routes_of
from nodecheck.probes.canary.scripts import Scripts, read_scripts
from nodecheck.probes.canary.state import CanaryState
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.condor.starters import Starters
from nodecheck.probes.host.accounts import Identities
from nodecheck.store import CANARY

# With no other reason, a canary goes when nothing has shown a route to work for this long.
_IDLE_PERIODS, _IDLE_PERIODS_OF_CONTAINERS = 3, 12


class Plan(Record, rename={"state": "ledger"}):
    route: CanaryRoute
    state: CanaryState
    configured: float = 0  # when the knobs, or one of the scripts, last changed
    is_due: bool = True
    # For the hook: of the canaries that ran under a job's own account.
    roots: CanaryState = CanaryState()
    scripts: Scripts = Scripts()


class CanaryPlans(Record):
    plans: dict[str, Plan]  # by the key of the route
    left_out: list[int] = []  # slot types


def _if_it_can_be_sent(request: Request, config: Config, who: Identities) -> Target:
    if not request.sends_canary:
        raise NotApplicable("the canary is turned off")
    if not config.runs_startd:
        raise NotApplicable("not here: this host is not an execute node")
    if config.text(config.for_starter("STARTER_REMOTE_CMD")):
        raise NotApplicable("STARTER_REMOTE_CMD runs jobs elsewhere")
    if not who.can_become(who.condor):
        raise NeedsRoot(f"needs root or {who.condor.name}")
    if config.unreadable:  # the starter would leave the file out in silence
        raise NeedsRoot(f"needs root to read {config.unreadable[0]}")
    return Target()


@probe(plan=_if_it_can_be_sent, quick=True)
def plan_canaries(
    request: Request, config: Config, slots: Attempt[Slots], starters: Attempt[Starters]
) -> CanaryPlans:
    """the job wrapper and the hooks"""
    require_a_usable_hook(config)
    jobs = known(starters, Starters([]))
    period = request.period or period_in(config) or USUAL_PERIOD
    plans = {}
    routes, left_out = routes_of(config, known(slots, Slots([])).machine)
    for route in routes:
        # The slot types' canaries try the scripts. A runtime may not work inside their containment.
        scripts = Scripts() if route.image else read_scripts(config, route.slot_type)
        state = CANARY.of(route.key).load(CanaryState)
        plan = Plan(route, state, _last_change(config, route, scripts), scripts=scripts)
        always = not request.mode.periodic or (request.doubts_jobs_start and not route.image)
        is_due = always or _has_a_reason(plan, jobs, period)
        roots = CANARY.of(route.key).load(CanaryState, owner=0) if os.geteuid() else CanaryState()
        plans[route.key] = replace(plan, is_due=is_due, roots=roots)
    return CanaryPlans(plans, left_out)


def _has_a_reason(plan: Plan, starters: Starters, period: int) -> bool:
    state, now = plan.state, time.time()
    jobs = list(filter(plan.route.was_taken_by, starters.runs))
    if not plan.configured <= state.sent <= now or latest_alarm(jobs) >= int(state.sent):
        return True
    if state.failing_since and not (state.overruled and state.passed < plan.configured):
        return True
    if plan.scripts.files and any(may_hang(job, now, since=state.sent) for job in jobs):
        return True
    worked = (job.began for job in jobs if job.outcome is JobOutcome.SUCCEEDED)
    idle_periods = _IDLE_PERIODS_OF_CONTAINERS if plan.route.image else _IDLE_PERIODS
    return now - max([state.sent, *worked]) > (idle_periods - 0.5) * period


def _last_change(config: Config, route: CanaryRoute, scripts: Scripts) -> float:
    times = sites_changes(config)
    named = map(config.text, (STARTER, *script_knobs(config, route.slot_type)))
    for path in {*named, *scripts.files}:
        with suppress(OSError, ValueError):
            times.append(os.stat(path).st_ctime)
    now = time.time()
    return max((one for one in times if one <= now), default=0)
