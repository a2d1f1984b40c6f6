"""Sets a report in the node's history: what it adds, and since when each problem has stood."""

from collections.abc import Iterator
from typing import Optional

from msgspec.structs import asdict

from nodecheck.checks.jobs._canaries import latest
from nodecheck.condor.job_runs import JobRun
from nodecheck.condor.starter_log import Blame
from nodecheck.model.chronicle import AGENT, HOOK, NODE_CHANGED, Chronicle, Look, LostJob, Spell
from nodecheck.model.facts import Facts, Occasion, known
from nodecheck.model.finding import SILENCED, Finding, Status
from nodecheck.model.kinds import ALL
from nodecheck.model.maintenance import CLOSED_BY, Notice
from nodecheck.model.record import replace
from nodecheck.model.report import Report, area_of
from nodecheck.model.request import CANARY_CHECK, Mode, Request
from nodecheck.model.text import one_line
from nodecheck.model.traits import Traits, differences
from nodecheck.probes.canary.plan import CanaryPlans
from nodecheck.probes.canary.send import SentCanary
from nodecheck.probes.condor.starters import Starters

_MOST_WORDS, _MOST_SUBJECTS = 300, 8
# Logs count whole seconds, so another job may yet end in the last ones.
_SETTLING_SECONDS, _HINDSIGHT_SECONDS = 2, 3600


def in_history(report: Report, facts: Facts) -> tuple[Report, Optional[Look]]:
    """The look, if there is something to write. Only the hook and the agent have one."""
    past = chronicle = known(facts.get(Chronicle, Chronicle()), Chronicle())
    look = None
    if facts[Request].mode.periodic and not facts[Occasion].interruption:
        chronicle = past.after(look := _look(report, facts, past))
    dated = {
        id_: replace(one, since=chronicle.start_of(id_, one.status))
        for id_, one in report.problems.items()
    }
    report = replace(
        report,
        findings=report.findings | dated,
        last_failure=chronicle.last_failure(report.time),
        flapping=chronicle.flapping(report.time),
    )
    return report, None if chronicle == past and past.is_on_disk else look


def _look(report: Report, facts: Facts, past: Chronicle) -> Look:
    request: Request = facts[Request]
    witness = HOOK + facts[Occasion].instance if request.mode is Mode.CRON else AGENT
    found = {
        id_: _of_a_problem(witness, id_, finding, report)
        for id_, finding in report.problems.items()
        if request.asks(id_)
    }
    for id_, notice in report.maintenance.silenced.items():
        found[id_] = _of_a_notice(witness, id_, SILENCED, notice, report)
    if notice_ := report.maintenance.closed:
        closed = _of_a_notice(witness, CLOSED_BY, "closed", notice_, report)
        is_enforced = bool(report.closure) and report.measurements.gate_enforced
        found[CLOSED_BY] = replace(closed, blocks=ALL, is_enforced=is_enforced)
    unseen = (
        one.check
        for one in past.spells
        if not one.until and one.code != SILENCED and one.check not in (*found, CLOSED_BY)
        if not request.asks(one.check) or f"{area_of(one.check)}.all" in report.problems
    )
    # Root may read more of the configuration than the hook, so only one of them follows it.
    seen = report.traits if request.mode is Mode.CRON else replace(report.traits, configuration={})
    changes = tuple(_changes(witness, seen, past, report.time))
    traits = _updated(past.traits, seen)
    return Look(witness, report.time, found, tuple(unseen), _lost(report, facts), changes, traits)


def _of_a_problem(witness: str, check: str, finding: Finding, report: Report) -> Spell:
    blocks = tuple(kind for kind in finding.blocks or () if not report.is_fit_for(kind))
    return Spell(
        *(witness, check, finding.status, finding.code),
        summary=one_line(finding.summary, _MOST_WORDS),
        since=report.time,
        # A script's own words are among its subjects, and may hold a figure that never rests.
        subjects=() if finding.code == "reported" else _few(finding.subjects),
        blocks=blocks,
        is_enforced=report.measurements.gate_enforced if blocks else None,
        gpus_out=_few(tuple(card.id for card in report.gpus.out if card.check == check)),
    )


def _few(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(one_line(name, 100) for name in sorted(names)[:_MOST_SUBJECTS])


def _of_a_notice(witness: str, what: str, code: str, notice: Notice, report: Report) -> Spell:
    summary = one_line(f"{code} {notice.words}", _MOST_WORDS)
    given = f"{notice.since}-{notice.until}"  # one that is given again is another spell
    return Spell(witness, what, Status.SKIP, code, summary, report.time, subjects=(given,))


def _changes(witness: str, seen: Traits, past: Chronicle, now: int) -> Iterator[Spell]:
    """Unless the other witness has just told of it."""
    told = {one.code: one for one in past.spells if one.check == NODE_CHANGED}
    for trait, words in differences(past.traits, seen):
        value = (str(getattr(seen, trait)),) * (trait != "configuration")
        if not (value and trait in told and told[trait].subjects == value):
            yield Spell(witness, NODE_CHANGED, Status.OK, trait, words, now, now, subjects=value)


def _updated(old: Traits, seen: Traits) -> Traits:
    changed = dict(differences(old, seen))
    new = (name for name, value in asdict(old).items() if not value or name in changed)
    return replace(old, **{name: getattr(seen, name) for name in new})


def _lost(report: Report, facts: Facts) -> tuple[LostJob, ...]:
    """Those that the node's fault kept from running, and not their own."""
    if not (failures := report.ids(Status.FAIL)):
        return ()
    runs = known(facts.get(Starters, Starters([])), Starters([])).runs
    plans = facts.get(CanaryPlans) if CANARY_CHECK in failures else None
    ledgers = [plan.ledger for plan in latest(plans, facts[SentCanary])] if plans else []
    canaries = [one.outcome for one in ledgers if one.outcome and one.failing_since]
    fails_otherwise = any(area_of(check_id) != "jobs" for check_id in failures)

    def is_lost(job: JobRun) -> bool:
        if job.loss or any(one.resembles(job) for one in canaries):
            return True
        if not job.failure:
            return job.failed_quickly and fails_otherwise
        if job.failure.blame is Blame.UNCLEAR:
            return fails_otherwise
        return job.failure.blame not in (Blame.JOB, Blame.HOOK)

    worked = (job for job in runs if job.lasted(report.time) or job.status == 0)
    last_success = max((job.began for job in worked if not is_lost(job)), default=0)
    return tuple(
        LostJob(job.ended, job.kind, job.began >= last_success)
        for job in filter(is_lost, runs)
        if _SETTLING_SECONDS <= report.time - job.ended < _HINDSIGHT_SECONDS
    )
