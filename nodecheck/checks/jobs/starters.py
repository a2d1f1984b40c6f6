from nodecheck.actions.canary.send import SentCanary, latest_plans
from nodecheck.checks.jobs._failed_starts import (
    is_one_blow,
    owners_of,
    run_of_late_losses,
    runs_of_failures,
    the_nodes_fault,
    with_known_kinds,
)
from nodecheck.checks.jobs._retry import KNOWN_CAUSES, SHORT_PAUSE, streak_of
from nodecheck.condor.dropin import sites_changes
from nodecheck.condor.job_outcome import Blame, Failure, JobRun
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.closure import Retry
from nodecheck.model.facts import Attempt, Each, known
from nodecheck.model.finding import Basis, Finding, Status, fail, ok, skip
from nodecheck.model.kinds import ALL, JOB_KINDS
from nodecheck.model.record import replace
from nodecheck.model.text import advice, count, shell
from nodecheck.probes.canary.plan import CanaryPlans, Plan
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.condor.starters import RestoredAccounts, Starters

_CODES = {
    "failing": "Mend what the starter's log reports. The node reopens by itself.",
    "retrying": "Wait for the next job. If the fault is still there, the node closes again.",
    "one-owner": "See in the starter's log whether the node or the job is at fault.",
}
_RETRY = Retry(first=SHORT_PAUSE, trial_code="retrying")


@check(
    "jobs.starters",
    _CODES,
    blocks=ALL,
    behind=(*KNOWN_CAUSES, "jobs.canary"),
    basis=Basis.JOB,
    release=_RETRY,
)
def starters_start_jobs(
    config: Config,
    starters: Starters,
    slots: Attempt[Slots],
    plans: Attempt[CanaryPlans],
    sent: Attempt[Each[SentCanary]],
    accounts: Attempt[RestoredAccounts],
    *,
    failures: int = 3,
    minutes: float = 60,
) -> Findings:
    """The node is not losing one real job after another, at its start or later.

    A run of failed starts blocks the kind of job that fails, whatever the canary says. So does a
    run of starters that are killed, or that drop a finished job. After a pause, or a change of the
    configuration, one job may try again. Each failed try makes the pause longer, up to an hour.

    A job that is short, that exits with an error, or whose own program, folder or input is missing
    does not count. Nor does one that a prepare hook refuses, since the canary tries that hook. A
    failure that a user's submission could explain only warns.
    """
    now, since = starters.time, starters.time - 60 * minutes
    routes = list(latest_plans(plans, sent))
    jobs = list(with_known_kinds(starters.runs, known(slots, Slots([])), config))
    restored, seen = known(accounts, RestoredAccounts()).names, runs_of_failures(jobs)
    failed_starts = (_unexplained(run, routes, restored) for run in seen)
    repaired = {job.kind for run in seen for job in run if job.missing_account in restored}
    runs = list(filter(None, (*failed_starts, run_of_late_losses(starters.runs, now))))
    retry = replace(_RETRY, trial=60 * minutes)
    changed = max((time for time in sites_changes(config) if time <= now), default=0)

    tally = _tally(starters, minutes)
    for kind in JOB_KINDS:  # too few to close the node, but enough to keep it closed
        alike = [job for run in runs if _kind_of(run) == kind for job in run]
        lost = [job for job in alike if job.points_at_the_node]
        cleared = now if kind in repaired else _cleared(kind, jobs, runs, routes, now)
        tally = tally.with_streak(kind, streak_of(lost, retry, cleared, changed))
    yield tally

    for run in (run for run in runs if not is_one_blow(run)):
        culprits = the_nodes_fault(run, starters.runs, since, starters.complete_since <= since)
        enough = 1 if any(map(_shows_docker_broken, culprits)) else max(1, failures)
        if len(culprits) >= enough:
            streak, kind = streak_of(culprits, retry, 0, changed), _kind_of(culprits)
            pause_end = retry.pause_end(streak.first_lost, streak.last_lost)
            if (streak.last_lost if changed >= streak.last_began else pause_end) > since:
                finding = _finding(config, culprits, starters.runs)
                yield finding.blocking((kind,)).with_streak(kind, streak)
        elif len(run) >= enough and run[-1].ended > since:
            doubt = _finding(config, run, starters.runs).adding("The fault may be the jobs'")
            yield replace(doubt, status=Status.WARN, code="one-owner")


def _tally(starters: Starters, minutes: float) -> Finding:
    now = starters.time
    if recent := [job for job in starters.runs if (job.ended or now) > now - 60 * minutes]:
        failed = sum(bool(job.failure) for job in recent)
        return ok(f"{count(len(recent), 'recent job')}, of which {failed} did not start")
    return skip(f"no job came in the last {minutes:g} min")


def _cleared(
    kind: str, jobs: list[JobRun], runs: list[list[JobRun]], routes: list[Plan], now: float
) -> float:
    """Losses that began before this are over: a job has worked since, or a repair has shown."""
    alike, unsettled = [job for job in jobs if kind in ("all", job.kind)], set().union(*runs)
    over = (job for job in alike if job.points_at_the_node and job not in unsettled)
    worked = (job for job in alike if not job.loss and (job.status is not None or job.lasted(now)))
    taken = (plan for plan in routes if kind == "container" or not plan.route.image)
    repairs = (plan.state.recovered_at for plan in taken if kind != "vm")
    return max([0, *(job.began + 1 for job in over), *(job.began for job in worked), *repairs])


def _shows_docker_broken(job: JobRun) -> bool:
    """Its starter can then hold the slot for many minutes, so that no third job may come."""
    return job.is_docker and job.blame is Blame.NODE


def _unexplained(run: list[JobRun], routes: list[Plan], restored: list[str]) -> list[JobRun]:
    """Without those that a repair has since put right, or that a hook refused.

    Where the canary tries a hook, its own check says whether that refuses every job.
    """
    states = [plan.state for plan in routes if plan.route.was_taken_by(run[-1])]
    repaired = max((state.recovered_at for state in states), default=0)
    tries_hooks = any(one.has_met_the_scripts for p in routes for one in (p.state, p.roots))
    return [
        job
        for job in run
        if job.began >= repaired and job.missing_account not in restored
        if not (tries_hooks and job.blame is Blame.HOOK)
    ]


def _most_telling(lost: list[JobRun], others: list[JobRun]) -> JobRun:
    """The last that has a log. An owner who never had an account here is not the cause."""
    ran = owners_of(job for job in others if job.started)
    return max(reversed(lost), key=lambda job: (job.missing_account in {"", *ran}, bool(job.log)))


def _finding(config: Config, lost: list[JobRun], others: list[JobRun]) -> Finding:
    last = _most_telling(lost, others)
    knob = config.for_starter(last.failure.knob if last.failure else "", last.slot_type)
    kind = "" if _kind_of(lost) == "all" else f"{JOB_KINDS[last.kind].words} "
    fate = "started, and were lost" if last.loss else "did not start"
    summary = f"the last {count(len(lost), f'{kind}job')} {fate}: {last.words}"
    summary += f"; see {config.cite(knob)}" if config.is_set(knob) else ""
    return fail("failing", summary, _remedy(config, last, knob)).about(knob)


def _kind_of(lost: list[JobRun]) -> str:
    kind, *others = {job.kind for job in lost}
    return "all" if others else kind


def _remedy(config: Config, job: JobRun, knob: str) -> str:
    failure = job.failure or Failure(job.blame, job.words)
    if job.loss and job.status is None:
        note = "Find what kills the starters: the kernel, a timer or a script of the site's"
        return advice(note, "dmesg | grep -i 'killed process'", "systemctl list-timers")
    if job.loss:
        return advice("Upgrade HTCondor, or take the exit hook out", "condor_config_val -dump HOOK")
    if failure.lacks_a_volume:
        return advice("Remove the volumes that no job uses, or add a disk", "vgs", "lvs")
    if config.is_set(knob):
        return config.advise_edit(knob, "Mend what the starter said, or remove the knob")
    if failure.cgroup:
        note = "Lift the limit that keeps HTCondor from making a cgroup; this shows it"
        limits = "cgroup.max.* ../cgroup.max.* ../../cgroup.max.*"
        return advice(note, shell(f"(cd {{}} && grep -v max {limits})", failure.cgroup))
    if failure.blame is Blame.ACCOUNT and job.owner:
        note = "Create the account, or mend the service that has it"
        return advice(note, shell("id {}", job.owner))
    log = job.log or config.text("STARTD_LOG")
    return advice("Mend what the log reports", shell("tail -n 20 {}", log))
