"""Weighs a failed canary against earlier ones, and against real jobs, which outrank it."""

from itertools import takewhile
from typing import Optional

from nodecheck.checks.jobs._pause import LONG_PAUSE, SHORT_PAUSE, pause_left
from nodecheck.condor.job_runs import JobRun
from nodecheck.model.finding import Finding, Status, ok
from nodecheck.model.kinds import NOTHING
from nodecheck.model.record import replace
from nodecheck.model.request import Mode
from nodecheck.model.text import count
from nodecheck.probes.canary.ledger import Fate, Outcome
from nodecheck.probes.canary.plan import Plan
from nodecheck.probes.condor.starters import Starters

# A user's mistake can end just as a choosy wrapper ends the canary, so one job is too few.
_JOBS_AGAINST_A_CHOOSY_WRAPPER = 3
_FRESH_SECONDS = 900


def weighed(
    finding: Finding, mode: Mode, plan: Plan, outcome: Outcome, starters: Starters
) -> Finding:
    ledger, now = plan.ledger, max(starters.time, plan.ledger.sent)
    jobs = list(filter(plan.route.was_taken_by, starters.runs))
    lost = _lost_alike(jobs, outcome, since=ledger.passed, now=now)
    has_run_here = bool(ledger.passed) and ledger.passed >= plan.configured
    if ledger.overruled and outcome.fate is Fate.NO_BASH:
        return _doubted(finding, "Other jobs succeed")
    if ledger.overruled and not (has_run_here and lost):
        return ok("real jobs succeed, though the test job does not", test_job=finding.summary)
    if has_run_here and not ledger.overruled:
        # Only a real job can show that the wrapper has merely become choosy, so one gets a try.
        failures = [ledger.failing_since, *(job.ended for job in lost)]
        if not outcome.may_be_on_purpose or pause_left(failures, LONG_PAUSE, now):
            return finding
    pause = SHORT_PAUSE if outcome.may_be_on_purpose else LONG_PAUSE
    if confirmed := _confirmed(finding, outcome, lost, pause, now):
        return confirmed
    if mode.periodic:
        return _doubted(finding, "The next real jobs will show whether they are affected")
    recent = [job for job in jobs if job.began >= int(max(plan.configured, outcome.touched))]
    if any(outcome.is_refuted_by(job, now) for job in recent) and not _are_enough(lost, outcome):
        return _doubted(finding, "Real jobs have succeeded since the last change")
    if outcome.fate is Fate.HUNG:
        return replace(_adding(finding, "It may only be slow"), status=Status.UNKNOWN)
    may_stop_a_boot = not outcome.may_be_on_purpose or _are_enough(lost, outcome)
    return finding if mode is not Mode.PREFLIGHT or may_stop_a_boot else finding.blocking(NOTHING)


def weighed_as_roots(
    finding: Finding, plan: Plan, outcome: Outcome, starters: Starters
) -> Optional[Finding]:
    """For the hook, whose own canary runs. It cannot see a repair, so the pause is short."""
    roots, now = plan.roots, starters.time
    if roots.overruled or roots.sent < max(
        plan.configured, plan.ledger.mended, now - _FRESH_SECONDS
    ):
        return None
    jobs = list(filter(plan.route.was_taken_by, starters.runs))
    lost = _lost_alike(jobs, outcome, since=roots.passed, now=now)
    return _confirmed(finding, outcome, lost, SHORT_PAUSE, now)


def _confirmed(
    finding: Finding, outcome: Outcome, lost: list[JobRun], pause: float, now: float
) -> Optional[Finding]:
    if _are_enough(lost, outcome) and pause_left([job.ended for job in lost], pause, now):
        return _adding(finding, f"{count(len(lost), 'real job')} ended the same way")
    return None


def _are_enough(lost: list[JobRun], outcome: Outcome) -> bool:
    return len(lost) >= (_JOBS_AGAINST_A_CHOOSY_WRAPPER if outcome.may_be_on_purpose else 1)


def _lost_alike(jobs: list[JobRun], outcome: Outcome, since: float, now: float) -> list[JobRun]:
    """Those that ended as the canary did, with no success after them."""
    latest_first = takewhile(lambda job: not outcome.is_refuted_by(job, now), reversed(jobs))
    return [job for job in latest_first if outcome.resembles(job) and job.ended >= int(since)][::-1]


def _adding(finding: Finding, sentence: str) -> Finding:
    return replace(finding, summary=f"{finding.summary}. {sentence}")


def _doubted(finding: Finding, reason: str) -> Finding:
    return replace(_adding(finding, reason), status=Status.WARN, timed_out=False)
