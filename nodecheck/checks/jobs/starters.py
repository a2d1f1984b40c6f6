import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from nodecheck.checks.jobs._canaries import latest
from nodecheck.checks.jobs._causes import KNOWN_CAUSES
from nodecheck.checks.jobs._pause import pause_left
from nodecheck.condor.job_runs import JobRun
from nodecheck.condor.knobs import Config
from nodecheck.condor.starter_log import Blame, Failure
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, known
from nodecheck.model.finding import Finding, fail, ok, skip, warn
from nodecheck.model.kinds import ALL, JOB_KINDS
from nodecheck.model.text import advice, count, duration, shell
from nodecheck.probes.canary.plan import CanaryPlans
from nodecheck.probes.canary.send import SentCanary
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.condor.starters import Starters

_CODES = {
    "failing": "Mend what the starter's log reports. The node reopens by itself.",
    "retrying": "Wait for the next job. If the fault is still there, the node closes again.",
    "one-owner": "See in the starter's log whether the node or the job is at fault.",
}
_PAUSE_SECONDS = 45


@check("jobs.starters", _CODES, blocks=ALL, behind=(*KNOWN_CAUSES, "jobs.canary"))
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
    """Real jobs are not failing to start, one after another, by the node's fault.

    A run of such failures blocks the kind of job that fails, whatever the canary says. After a
    pause, or a change of the configuration, jobs may try again. Each failed try makes the pause
    longer, up to an hour.

    A job that is short, that exits with an error, or whose own program, folder or input is missing
    does not count. Nor does a failure that may be the job's, until a second owner meets it.
    """
    now = starters.time
    recent = [job for job in starters.runs if now - (job.ended or now) < 60 * minutes]
    if not recent:
        yield skip(f"no job came in the last {minutes:g} min")
    else:
        failed = sum(bool(job.failure) for job in recent)
        yield ok(f"{count(len(recent), 'recent job')}, of which {failed} did not start")
    routes = list(latest(plans, sent))
    # Only the history tells whether a job wanted a GPU, and it can come half a minute late.
    has_gpus = known(slots, Slots([])).machine.number("TotalGPUs")
    awaits_history = bool(has_gpus and config.text("STARTD_HISTORY"))
    for lost in _runs_of_failures(
        [job for job in starters.runs if job.owner or not awaits_history]
    ):
        mended = [plan.ledger.mended for plan in routes if plan.route.was_taken_by(lost[-1])]
        unmended = [job for job in lost if job.began >= max(mended, default=0)]
        nodes_fault = [job for job in unmended if _is_the_nodes_fault(job, unmended, recent)]
        is_closing = len(nodes_fault) >= max(1, failures)
        culprits = nodes_fault if is_closing else unmended
        if len(culprits) >= max(1, failures):
            pause = pause_left(culprits, _PAUSE_SECONDS, now)
            if now - culprits[-1].ended < 60 * minutes + pause:
                may_be_mended = any(
                    culprits[-1].ended + 1 < at <= now for at in config.changed.values()
                )
                yield _finding(config, culprits, is_closing, 0 if may_be_mended else pause)


def _runs_of_failures(jobs: Sequence[JobRun]) -> Iterator[list[JobRun]]:
    """For each slot type and kind of job, the failed starts since the last that worked."""
    runs: dict[tuple[int, str], list[JobRun]] = defaultdict(list)
    for job in jobs:
        if job.started:
            runs[job.slot_type, job.kind].clear()
            runs[job.slot_type, "all"].clear()
        elif job.failure and job.failure.blame is not Blame.JOB:
            runs[job.slot_type, job.kind].append(job)
    return filter(None, runs.values())


def _failure(job: JobRun) -> Failure:
    return job.failure or Failure(Blame.JOB, "")


def _is_the_nodes_fault(job: JobRun, lost: list[JobRun], recent: list[JobRun]) -> bool:
    blame = _failure(job).blame
    if blame is Blame.NODE:
        return True
    if blame is Blame.ACCOUNT:  # unless the node has just run the jobs of others
        unknown_here = {one.owner for one in lost if one.owner}
        others_ran = any(one.started and one.owner not in ("", *unknown_here) for one in recent)
        return bool(job.owner or not unknown_here) and (len(unknown_here) > 1 or not others_ran)
    return len({one.owner for one in lost if one.owner and _gist(one) == _gist(job)}) > 1


def _gist(job: JobRun) -> str:
    return re.sub(r"\d+", "", _failure(job).words)


def _finding(config: Config, lost: list[JobRun], is_closing: bool, pause: float) -> Finding:
    last = next((job for job in reversed(lost) if job.log), lost[-1])
    words, knob = _failure(last).words, config.for_starter(_failure(last).knob, last.slot_type)
    if not config.is_set(knob) and "LVM" in words:
        knob = "STARTD_ENFORCE_DISK_LIMITS"
    kind = "" if last.kind == "all" else f"{JOB_KINDS[last.kind].words} "
    summary = f"the last {count(len(lost), f'{kind}job')} did not start: {words}"
    remedy = advice(
        "Mend what the log reports", shell("tail -n 20 {}", last.log or config.text("STARTD_LOG"))
    )
    if config.is_set(knob):
        summary += f"; see {config.cite(knob)}"
        remedy = config.advise_edit(knob, "Mend what the starter said, or remove the knob")
    if not is_closing:
        finding = warn("one-owner", f"{summary}. Only one owner's jobs are known to fail", remedy)
    elif pause:
        finding = fail("failing", summary, remedy, next_try_in=duration(pause)).blocking(
            (last.kind,)
        )
    else:
        finding = warn("retrying", f"{summary}. The next job may try again", remedy)
    return finding.about(knob)
