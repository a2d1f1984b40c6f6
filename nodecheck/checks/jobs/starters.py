from nodecheck.actions.canary.send import SentCanary
from nodecheck.checks.jobs._canaries import latest
from nodecheck.checks.jobs._causes import KNOWN_CAUSES
from nodecheck.checks.jobs._failed_starts import (
    failure_of,
    run_of_late_losses,
    runs_of_failures,
    the_nodes_fault,
    with_known_kinds,
)
from nodecheck.checks.jobs._pause import SHORT_PAUSE, pause_end
from nodecheck.checks.jobs._trial import with_room_for_a_trial
from nodecheck.condor.job_runs import JobRun
from nodecheck.condor.knobs import Config
from nodecheck.condor.starter_log import Blame
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, known
from nodecheck.model.finding import Finding, Status, ok, skip, warn
from nodecheck.model.kinds import ALL, JOB_KINDS
from nodecheck.model.record import replace
from nodecheck.model.text import advice, count, duration, shell
from nodecheck.probes.canary.plan import CanaryPlans, Plan
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.condor.starters import Starters

_CODES = {
    "failing": "Mend what the starter's log reports. The node reopens by itself.",
    "retrying": "Wait for the next job. If the fault is still there, the node closes again.",
    "one-owner": "See in the starter's log whether the node or the job is at fault.",
}


@check(
    "jobs.starters", _CODES, blocks=ALL, behind=(*KNOWN_CAUSES, "jobs.canary"), is_first_hand=True
)
def starters_start_jobs(
    config: Config,
    starters: Starters,
    slots: Attempt[Slots],
    plans: Attempt[CanaryPlans],
    sent: Attempt[Each[SentCanary]],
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
    if recent := [job for job in starters.runs if (job.ended or now) > since]:
        failed = sum(bool(job.failure) for job in recent)
        yield ok(f"{count(len(recent), 'recent job')}, of which {failed} did not start")
    else:
        yield skip(f"no job came in the last {minutes:g} min")
    routes = list(latest(plans, sent))
    jobs = with_known_kinds(starters.runs, known(slots, Slots([])), config)
    runs = [_unexplained(run, routes) for run in runs_of_failures(jobs)]
    sees_all = starters.complete_since <= since
    configured = max((time for time in config.changed.values() if time <= now), default=0)
    for run in (*runs, run_of_late_losses(starters.runs, now)):
        culprits = the_nodes_fault(run, starters.runs, since, sees_all)
        enough = 1 if any(map(_shows_docker_broken, culprits)) else max(1, failures)
        is_the_nodes = len(culprits) >= enough
        if len(lost := culprits if is_the_nodes else run) < enough:
            continue
        reopens = pause_end([job.ended for job in lost], SHORT_PAUSE)
        may_be_mended = configured >= lost[-1].began
        is_paused = is_the_nodes and not may_be_mended
        if (reopens if is_paused else lost[-1].ended) > since:  # a trial follows the longest too
            finding = _finding(config, lost)
            if is_the_nodes:
                finding = _closing(finding, lost, max(0, reopens - now), may_be_mended)
            else:
                finding = replace(finding, summary=f"{finding.summary}. The fault may be the jobs'")
            yield with_room_for_a_trial(finding, config, slots)


def _shows_docker_broken(job: JobRun) -> bool:
    """Its starter can then hold the slot for many minutes, so that no third job may come."""
    return job.is_docker and failure_of(job).blame is Blame.NODE


def _unexplained(run: list[JobRun], routes: list[Plan]) -> list[JobRun]:
    """Without those that a repair has since put right, or that a hook refused.

    Where the canary tries a hook, its own check says whether that refuses every job.
    """
    states = [plan.state for plan in routes if plan.route.was_taken_by(run[-1])]
    mended = max((state.recovered_at for state in states), default=0)
    tries_hooks = any(one.has_met_the_scripts for p in routes for one in (p.state, p.roots))
    return [
        job
        for job in run
        if job.began >= mended and not (tries_hooks and failure_of(job).blame is Blame.HOOK)
    ]


def _finding(config: Config, lost: list[JobRun]) -> Finding:
    last = next((job for job in reversed(lost) if job.log), lost[-1])
    knob = config.for_starter(failure_of(last).knob, last.slot_type)
    kind = "" if _kind_of(lost) == "all" else f"{JOB_KINDS[last.kind].words} "
    fate = "started, and were lost" if last.loss else "did not start"
    summary = f"the last {count(len(lost), f'{kind}job')} {fate}: {failure_of(last).words}"
    summary += f"; see {config.cite(knob)}" if config.is_set(knob) else ""
    return warn("one-owner", summary, _remedy(config, last, knob)).about(knob)


def _closing(finding: Finding, lost: list[JobRun], pause: float, may_be_mended: bool) -> Finding:
    kinds = (_kind_of(lost),)
    if pause and not may_be_mended:
        closed = replace(finding, status=Status.FAIL, code="failing")
        return closed.noting(next_try_in=duration(pause)).blocking(kinds)
    return replace(
        finding.on_trial(kinds),
        status=Status.WARN if may_be_mended else Status.FAIL,
        code="retrying",
        summary=f"{finding.summary}. The next job may try again",
    )


def _kind_of(lost: list[JobRun]) -> str:
    kind, *others = {job.kind for job in lost}
    return "all" if others else kind


def _remedy(config: Config, job: JobRun, knob: str) -> str:
    failure = failure_of(job)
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
