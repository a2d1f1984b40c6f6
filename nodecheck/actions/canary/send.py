"""Sends the canaries that are due, and leaves nothing of them behind."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from nodecheck.actions.canary.job import CanaryJob
from nodecheck.actions.canary.starter import run_canary
from nodecheck.condor.ads import attributes_in
from nodecheck.condor.knobs import Config
from nodecheck.gather.stuck import is_killed
from nodecheck.model.facts import Attempt, Each, NoAnswer, NotApplicable, answered, known
from nodecheck.model.probe import Account, Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Mode, Request
from nodecheck.probes.canary.plan import CanaryPlans, Plan
from nodecheck.probes.canary.state import CanaryResult, CanaryRun, CanaryState, WithScripts
from nodecheck.probes.condor.executables import Executables
from nodecheck.probes.condor.known_hosts import ask_a_daemon
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.condor.starters import Starters
from nodecheck.probes.host.accounts import Identities, JobAccounts
from nodecheck.store import CANARY
from nodecheck.system.containment import CannotContain

# Of the run's timeout, which leaves room for the probes before and after it.
_SHARE_OF_THE_RUN, _LEAST_PATIENCE = 0.35, 5


class SentCanary(Record, rename={"state": "ledger"}):
    state: CanaryState


def _patience(request: Request) -> float:
    return max(_LEAST_PATIENCE, request.timeout * _SHARE_OF_THE_RUN)


def _each_due(request: Request, plans: CanaryPlans, who: Identities) -> list[Target]:
    keys = (key for key, plan in plans.plans.items() if plan.is_due)
    targets = (Target(key) if who.started_by_root else who.target(key) for key in keys)
    return [replace(target, deadline=_patience(request) + 3) for target in targets]


@probe(plan=_each_due, imports=("ctypes", "psutil", "shutil", "threading"))
def send_canary(
    target: Target,
    request: Request,
    config: Config,
    plans: CanaryPlans,
    who: Identities,
    accounts: Attempt[JobAccounts],
    programs: Executables,
    daemons: Attempt[Daemons],
    slots: Attempt[Slots],
    starters: Attempt[Starters],
) -> SentCanary:
    """the test job"""
    plan, sent, end = plans.plans[target.key], time.time(), time.monotonic() + _patience(request)
    as_root = os.geteuid() == 0
    account = _job_account(accounts, who) if as_root else who.acting
    machine = {} if isinstance(slots, NoAnswer) else _machine_ad(config, daemons, plan)
    is_running = bool(known(daemons, Daemons(0)).startd) or request.mode is Mode.CRON
    folder = config.execute_of(plan.route.slot)
    is_final = is_running or (os.path.isdir(folder) and not config.startd_mends_execute)
    with _scratch_folder(folder, is_final, who) as execute:
        job = CanaryJob(
            config, plan.route, account, execute, machine, programs, as_root, plan.scripts
        )
        outcome = _send_both(job, plan, request.settings.canary.uncontained_scripts, end)
    jobs = list(filter(plan.route.was_taken_by, known(starters, Starters([])).runs))
    state = _earlier_state(plan, outcome, who).after(outcome, sent, jobs)
    CANARY.of(plan.route.key).save(state)
    return SentCanary(state)


@contextmanager
def _scratch_folder(execute: str, is_final: bool, who: Identities) -> Iterator[str]:
    """Until HTCondor's start has made or opened EXECUTE, a folder beside it serves."""
    if is_final or (os.path.isdir(execute) and os.stat(execute).st_mode & stat.S_IXOTH):
        yield execute
        return
    try:
        folder = f"{os.path.dirname(execute.rstrip('/'))}/.nodecheck-{os.urandom(6).hex()}"
        os.mkdir(folder)
        opened = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        raise NotApplicable(f"{execute} cannot be used yet") from None
    try:
        os.fchmod(opened, 0o755)
        os.fchown(opened, who.condor.uid, -1)
        yield folder
    finally:
        with suppress(OSError):
            os.rmdir(folder)


def _send_both(job: CanaryJob, plan: Plan, may_go_uncontained: bool, end: float) -> CanaryRun:
    """The first, without the site's scripts, shows whether a failure of the second is theirs."""
    if (earlier := plan.state.outcome) and earlier.stuck and is_killed(earlier.stuck):
        return earlier  # another would only join it
    plain = run_canary(job, end)
    if plain.result is not CanaryResult.RAN or not job.scripts.files:
        return plain
    try:
        return run_canary(replace(job, with_scripts=WithScripts.CONTAINED), end)
    except CannotContain as refusal:
        if not may_go_uncontained:
            return replace(plain, why_not_contained=str(refusal))
    return run_canary(replace(job, with_scripts=WithScripts.UNCONTAINED), end)


def _job_account(accounts: Attempt[JobAccounts], who: Identities) -> Account:
    usable = (one for one in known(accounts, JobAccounts([])).accounts if one.uid and one.gid)
    return next(usable, who.condor)


def _machine_ad(config: Config, daemons: Attempt[Daemons], plan: Plan) -> dict[str, Any]:
    """Whole, since nobody knows what a wrapper reads in it."""
    address = known(daemons, Daemons(0)).contact
    wanted = ("-constraint", f'SlotID == {plan.route.slot} && SlotType != "Dynamic"', "-json")
    with suppress(TimeoutError, ValueError):
        said = ask_a_daemon(config, "condor_status", "-direct", address, *wanted, patience=2)
        return next(attributes_in(said.stdout), {})
    return {}


def _earlier_state(plan: Plan, outcome: CanaryRun, who: Identities) -> CanaryState:
    """Root has its own ledger. The hook's counts too, where it tells of the same failure."""
    if who.is_root and outcome.result is not CanaryResult.RAN and not plan.state.overruled:
        hooks = CANARY.of(plan.route.key).load(CanaryState, owner=who.condor.uid)
        if hooks.fails_like(outcome):
            latest = max(hooks, plan.state, key=lambda state: state.passed)
            return replace(hooks, passed=latest.passed, last_pass=latest.last_pass)
    return plan.state


def latest_plans(plans: Attempt[CanaryPlans], sent: Attempt[Each[SentCanary]]) -> Iterator[Plan]:
    """With this run's canaries. A route whose canary was due and gave no answer is left out."""
    for key, plan in known(plans, CanaryPlans({})).plans.items():
        if canary := answered(sent).get(key):
            yield replace(plan, state=canary.state)
        elif not plan.is_due:
            yield plan
