"""Sends the canaries that are due, and leaves nothing of them behind."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Optional

from nodecheck.condor.ads import attributes_in
from nodecheck.condor.knobs import Config
from nodecheck.condor.start_path import STARTER
from nodecheck.gather.stuck import is_killed
from nodecheck.model.facts import Attempt, NoAnswer, NotApplicable, Unavailable, known
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Mode, Request
from nodecheck.probes.canary.job import PROOF_STATUS, CanaryJob
from nodecheck.probes.canary.ledger import Fate, Ledger, Outcome
from nodecheck.probes.canary.outcome import outcome_of
from nodecheck.probes.canary.plan import CanaryPlans, Plan, ledger_name
from nodecheck.probes.condor.executables import Executables
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.condor.starters import Starters
from nodecheck.probes.condor.tools import environment_of_tools, run_tool
from nodecheck.probes.host.accounts import Identities, JobAccounts
from nodecheck.system import state
from nodecheck.system.family import Family
from nodecheck.system.programs import Output, require_not_killed

# Of the run's timeout, which leaves room for the probes before and after it.
_SHARE_OF_THE_RUN, _LEAST_PATIENCE = 0.35, 5
# With these, the starter would take itself for a child of the startd.
_DAEMONS_OWN = ("CONDOR_INHERIT", "CONDOR_PRIVATE_INHERIT", "CONDOR_PARENT_ID", "CONDOR_PROCD")


class SentCanary(Record):
    ledger: Ledger


def _patience(request: Request) -> float:
    return max(_LEAST_PATIENCE, request.timeout * _SHARE_OF_THE_RUN)


def _those_due(request: Request, plans: CanaryPlans, who: Identities) -> list[Target]:
    keys = (key for key, plan in plans.plans.items() if plan.is_due)
    targets = (Target(key) if who.started_by_root else who.target(key) for key in keys)
    return [replace(target, deadline=_patience(request) + 3) for target in targets]


@probe(plan=_those_due, imports=("ctypes", "psutil", "shutil"))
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
    owner = _job_account(accounts, who) if as_root else who.acting.name
    machine = {} if isinstance(slots, NoAnswer) else _machine_ad(config, daemons, plan)
    is_running = bool(known(daemons, Daemons(0)).startd) or request.mode is Mode.CRON
    folder = config.execute_of(plan.route.slot)
    is_final = is_running or (os.path.isdir(folder) and not config.startd_mends_execute)
    with _scratch(folder, is_final, who) as execute:
        job = CanaryJob(config, plan.route, owner, execute, machine, programs, as_root)
        outcome = _send_with_a_second_try(job, plan.ledger.outcome, end)
    jobs = list(filter(plan.route.was_taken_by, known(starters, Starters([])).runs))
    ledger = _what_is_known(plan, outcome, who).after(outcome, sent, jobs)
    state.save(ledger_name(plan.route), ledger)
    return SentCanary(ledger)


@contextmanager
def _scratch(execute: str, is_final: bool, who: Identities) -> Iterator[str]:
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


def _send_with_a_second_try(job: CanaryJob, earlier: Optional[Outcome], end: float) -> Outcome:
    if earlier and earlier.stuck and is_killed(earlier.stuck):
        return earlier  # another would only join it
    outcome = _send(job, end, PROOF_STATUS if job.route.image else 0)
    if outcome.fate in (Fate.RAN, Fate.HUNG):
        return outcome
    # A wrapper may send the job's output elsewhere, so this time its exit status is proof too.
    second = _send(job, end, PROOF_STATUS)
    return second if second.fate is Fate.RAN else outcome


def _job_account(accounts: Attempt[JobAccounts], who: Identities) -> str:
    usable = (one for one in known(accounts, JobAccounts([])).accounts if one.uid and one.gid)
    return next(usable, who.condor).name


def _machine_ad(config: Config, daemons: Attempt[Daemons], plan: Plan) -> dict[str, Any]:
    """Whole, since nobody knows what a wrapper reads in it."""
    address = known(daemons, Daemons(0)).contact
    wanted = ("-constraint", f'SlotID == {plan.route.slot} && SlotType != "Dynamic"', "-json")
    with suppress(TimeoutError, ValueError):
        said = run_tool(config, "condor_status", "-direct", address, *wanted, patience=2)
        return next(attributes_in(said.stdout), {})
    return {}


def _what_is_known(plan: Plan, outcome: Outcome, who: Identities) -> Ledger:
    """Root has its own ledger. The hook's counts too, where it tells of the same failure."""
    if who.is_root and outcome.fate is not Fate.RAN and not plan.ledger.overruled:
        hooks = state.load(ledger_name(plan.route), Ledger, owner=who.condor.uid)
        if hooks.fails_like(outcome):
            return replace(hooks, passed=max(hooks.passed, plan.ledger.passed))
    return plan.ledger


def _send(job: CanaryJob, end: float, status: int) -> Outcome:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_DAEMONS_OWN)}
    family = Family()
    with environment_of_tools(job.config) as bypass:
        environment = {**inherited, **bypass, **job.environment(status)}
        command = [job.config.text(STARTER), *job.options]
        try:
            said, in_time = family.run(command, environment, job.ad, end - time.monotonic())
        except BlockingIOError as error:
            raise Unavailable(f"could not start the test job: {error.strerror}") from None
        except OSError as error:
            said, in_time = Output(127, "", f"{command[0]}: {error.strerror}"), True
        finally:
            stuck = family.end()
            _remove_its_folder(job, family.first)
    require_not_killed("the test job's starter", said.status)
    return replace(outcome_of(job, said, in_time, status == PROOF_STATUS), stuck=stuck)


def _remove_its_folder(job: CanaryJob, starter: int) -> None:
    """A starter that was killed, or that crashed, leaves it."""
    import shutil

    if starter:
        shutil.rmtree(f"{job.execute}/dir_{starter}", ignore_errors=True)
