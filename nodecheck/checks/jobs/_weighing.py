"""Weighs a failed canary against earlier ones, and against real jobs, which outrank it.

A site's scripts can fail the canary on a healthy node in two ways: they refuse it on policy, as
they may refuse a user's job, or they lack something that its containment withholds.
"""

from collections.abc import Iterable
from itertools import takewhile
from typing import Optional

from nodecheck.checks.jobs._retry import LONG_PAUSE, SHORT_PAUSE, streak_of
from nodecheck.condor.job_outcome import JobRun
from nodecheck.model.closure import Retry
from nodecheck.model.finding import Finding, Status, ok, skip
from nodecheck.model.kinds import NOTHING
from nodecheck.model.record import replace
from nodecheck.model.request import Mode
from nodecheck.model.text import count
from nodecheck.probes.canary.plan import Plan
from nodecheck.probes.canary.state import CanaryResult, CanaryRun, CanaryState, WithScripts
from nodecheck.probes.condor.starters import Starters

# A user's mistake can end just as a wrapper ends the canary, so one job is too few.
_JOBS_AGAINST_UNPROVEN_SCRIPTS = 3
_FRESH_SECONDS = 900
RETRY = Retry(first=SHORT_PAUSE)
_UNPROVEN = CanaryRun(CanaryResult.RAN)  # stands for the last pass, where there has been none


class _Case:
    """All that is known of one route's failure."""

    def __init__(
        self, plan: Plan, state: CanaryState, outcome: CanaryRun, starters: Starters
    ) -> None:
        self.state, self.outcome = state, outcome
        self.kind = "container" if plan.route.image else "all"
        self.now = max(starters.time, state.sent)
        self.jobs = list(filter(plan.route.was_taken_by, starters.runs))
        self.has_run_here = bool(state.proof) and state.passed >= plan.configured
        self.alike = self._ended_alike(plan.configured)
        # Where the containment may be the cause, a hook's words can confirm it, and no exit status.
        self.lost = [job for job in self.alike if job.failure or not self.may_be_containments]

    def _ended_alike(self, configured: float) -> list[JobRun]:
        """Those that ended as the canary did, with no success after them."""
        since_a_success = takewhile(
            lambda job: not self.outcome.is_refuted_by(job, self.now), reversed(self.jobs)
        )
        alike = [job for job in since_a_success if self.outcome.resembles(job)][::-1]
        # A refusal that came with an edit cannot be what ended the jobs before that.
        came_with_an_edit = (
            self.outcome.may_be_on_purpose and configured <= self.state.failing_since
        )
        since = max(self.state.passed, configured if came_with_an_edit else 0)
        return [job for job in alike if job.ended >= int(since)]

    @property
    def may_be_policy(self) -> bool:
        """The scripts look at the job, in lines that no canary has yet got past."""
        passed = (self.state.proof or _UNPROVEN).conditions
        is_new = _has_more(self.outcome.conditions.on_the_job, passed.on_the_job)
        return self.outcome.may_be_on_purpose and (is_new or self.state.overruled)

    @property
    def may_be_containments(self) -> bool:
        """It withheld something from the scripts, which the last canary to run did not ask for."""
        outcome, passed = self.outcome, self.state.proof or _UNPROVEN
        if outcome.with_scripts is not WithScripts.CONTAINED:
            return False
        wants_the_network = outcome.used_the_network and not passed.used_the_network
        wants_the_node = _has_more(outcome.conditions.on_the_node, passed.conditions.on_the_node)
        may_want_either = outcome.may_be_on_purpose and (wants_the_network or wants_the_node)
        return outcome.met_the_containment or outcome.may_be_misled or may_want_either

    @property
    def is_confirmed(self) -> bool:
        """By real jobs that ended alike."""
        is_plain = self.has_run_here or not self.outcome.may_be_on_purpose
        enough = 1 if is_plain and not self.may_be_containments else _JOBS_AGAINST_UNPROVEN_SCRIPTS
        return len(self.lost) >= enough and not self.may_be_policy

    @property
    def was_never_let_by(self) -> bool:
        """Scripts that have never let a contained canary by may have any reason."""
        is_contained = self.outcome.with_scripts is WithScripts.CONTAINED
        return is_contained and self.outcome.may_be_on_purpose and not self.state.proof

    @property
    def needs_no_job(self) -> bool:
        """What worked is plainly broken, or hangs, as a real job would without a word."""
        if not self.has_run_here or self.state.overruled or self.may_be_containments:
            return False
        if self.outcome.result is CanaryResult.HUNG:  # only a real job can show that it spares them
            return self.now < self.state.failing_since + LONG_PAUSE
        return not self.outcome.may_be_on_purpose


def _has_more(lines: Iterable[str], than: Iterable[str]) -> bool:
    return not set(lines).issubset(than)


def weigh_canary(
    finding: Finding, mode: Mode, plan: Plan, outcome: CanaryRun, starters: Starters
) -> Finding:
    case = _Case(plan, plan.state, outcome, starters)
    if plan.state.overruled and outcome.result is CanaryResult.NO_BASH:
        return _doubted(finding, "Other jobs succeed")
    if plan.state.overruled and not (case.has_run_here and case.is_confirmed):
        return _overruled(finding)
    if case.needs_no_job:
        return finding
    retry = RETRY if outcome.may_be_on_purpose else Retry(first=LONG_PAUSE)
    if confirmed := _confirmed(finding, case, retry):
        return confirmed
    if case.may_be_containments:
        finding = _excused(finding, case)
    else:
        finding = _unconfirmed(finding, mode, plan, case)
    return finding if finding.status is Status.FAIL else _unsettled(finding, plan, case, retry)


def weigh_roots_canary(
    finding: Finding, plan: Plan, outcome: CanaryRun, starters: Starters
) -> Optional[Finding]:
    """For the hook, which cannot see the fault or its repair. So the pause is short."""
    fresh_since = max(plan.configured, plan.state.recovered_at, starters.time - _FRESH_SECONDS)
    if plan.roots.overruled or plan.roots.sent < fresh_since:
        return None
    case = _Case(plan, plan.roots, outcome, starters)
    unconfirmed = skip("no real job has ended as the agent's test job did")
    return _confirmed(finding, case, RETRY) or _unsettled(unconfirmed, plan, case, RETRY)


def _confirmed(finding: Finding, case: _Case, retry: Retry) -> Optional[Finding]:
    streak = streak_of(case.lost, retry, cleared=0)
    trial_end = retry.pause_end(streak.first_lost, streak.last_lost) + retry.trial
    if not case.is_confirmed or case.now >= trial_end:
        return None
    finding = finding.adding(f"{count(len(case.lost), 'real job')} ended the same way")
    return finding if finding.blocks == NOTHING else finding.with_streak(case.kind, streak)


def _unsettled(finding: Finding, plan: Plan, case: _Case, retry: Retry) -> Finding:
    """It closes nothing, but lets a closure stand that jobs now out of sight had confirmed."""
    if case.may_be_policy:
        return finding
    refuted = (job.began + 1 for job in case.jobs if case.outcome.is_refuted_by(job, case.now))
    cleared = max([plan.configured, case.state.passed, *refuted])
    return finding.with_streak(case.kind, streak_of(case.lost, retry, cleared))


def _excused(finding: Finding, case: _Case) -> Finding:
    if len(case.alike) >= _JOBS_AGAINST_UNPROVEN_SCRIPTS:
        alike = f"{count(len(case.alike), 'real job')} ended the same way, and none got through"
        either = "Either the scripts are broken, or only the containment stops the test job"
        return _doubted(finding, f"{alike}. {either}")
    if case.outcome.may_be_misled and case.has_run_here:
        return _doubted(finding, "A mount that the scripts ask for may be gone")
    summary = "a test job ran without the site's scripts, which need more than it may give them"
    return ok(summary, with_the_scripts=finding.summary)


def _unconfirmed(finding: Finding, mode: Mode, plan: Plan, case: _Case) -> Finding:
    outcome, changed = case.outcome, int(max(plan.configured, case.outcome.touched))
    recent = (job for job in case.jobs if job.began >= changed)
    is_refuted = any(outcome.is_refuted_by(job, case.now) for job in recent)
    if case.was_never_let_by and is_refuted:
        return _overruled(finding)
    if case.was_never_let_by and len(case.lost) < _JOBS_AGAINST_UNPROVEN_SCRIPTS:
        doubt = finding.adding("The scripts may refuse only test jobs; a real job will tell")
        return skip(doubt.summary) if mode.periodic else replace(doubt, status=Status.UNKNOWN)
    if case.may_be_policy and case.lost:
        alike = count(len(case.lost), "real job")
        return _doubted(finding, f"{alike} ended the same way, but that may be the site's policy")
    if mode.periodic or case.may_be_policy:
        return _doubted(finding, "The next real jobs will show whether they are affected")
    if is_refuted:
        return _doubted(finding, "Real jobs have succeeded since the last change")
    if outcome.result is CanaryResult.HUNG:
        return replace(finding.adding("It may only be slow"), status=Status.UNKNOWN)
    spares_a_boot = mode is Mode.PREFLIGHT and outcome.may_be_on_purpose
    return finding.blocking(NOTHING) if spares_a_boot else finding


def _overruled(finding: Finding) -> Finding:
    return ok("real jobs succeed, though the test job does not", test_job=finding.summary)


def _doubted(finding: Finding, reason: str) -> Finding:
    return replace(finding.adding(reason), status=Status.WARN, timed_out=False)
