"""Sets a report in the node's history: what it adds, and since when each problem has stood."""

from collections.abc import Iterator
from typing import Optional

from msgspec.structs import asdict

from nodecheck.actions.canary.send import SentCanary, latest_plans
from nodecheck.condor.job_outcome import JobRun
from nodecheck.condor.knobs import Config
from nodecheck.model import wire
from nodecheck.model.facts import Facts, RunContext, fact_in
from nodecheck.model.finding import SILENCED, Basis, Finding, Status
from nodecheck.model.history import (
    AGENT,
    HOOK,
    NODE_CHANGED,
    Episode,
    History,
    HistoryUpdate,
    LostJob,
)
from nodecheck.model.inventory import Inventory, differences, digest
from nodecheck.model.kinds import ALL, as_blocks
from nodecheck.model.maintenance import CLOSED_BY, Notice
from nodecheck.model.record import replace
from nodecheck.model.report import Report, area_of
from nodecheck.model.request import Mode, Request
from nodecheck.model.settings import Settings
from nodecheck.model.text import one_line
from nodecheck.probes.canary.plan import CanaryPlans
from nodecheck.probes.condor.starters import Starters
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.host.machine import Machine

_MOST_WORDS, _MOST_SUBJECTS = 300, 8
# Logs count whole seconds, so another job may yet end in the last ones.
_SETTLING_SECONDS, _HINDSIGHT_SECONDS = 2, 3600
_SETTINGS = "nodecheck.toml"  # stands for all of nodecheck's own files


def add_to_history(report: Report, facts: Facts) -> tuple[Report, Optional[HistoryUpdate]]:
    """The update, if there is something to write. Only the hook and the agent have one."""
    past = history = fact_in(facts, History())
    update = None
    if facts[Request].mode.periodic and not facts[RunContext].interruption:
        history = past.after(update := _update(report, facts, past))
    dated = {
        id_: replace(one, since=history.start_of(id_, one.status))
        for id_, one in report.problems.items()
    }
    report = replace(
        report,
        findings=report.findings | dated,
        last_failure=history.last_failure(report.time),
        past=history.failures_and_closures(report.time),
        flapping=history.flapping(report.time),
    )
    return report, None if history == past and past.is_on_disk else update


def _update(report: Report, facts: Facts, past: History) -> HistoryUpdate:
    request: Request = facts[Request]
    witness = HOOK + facts[RunContext].instance if request.mode is Mode.CRON else AGENT
    found = {
        id_: _of_a_problem(witness, id_, finding, report)
        for id_, finding in report.problems.items()
        if request.asks(id_)
    }
    for id_, notice in report.maintenance.silenced.items():
        found[id_] = _of_a_notice(witness, id_, SILENCED, notice, report)
    if notice_ := report.maintenance.closed:
        closed = _of_a_notice(witness, CLOSED_BY, "closed", notice_, report)
        is_enforced = bool(report.closed_for_maintenance) and report.measurements.gate_enforced
        found[CLOSED_BY] = replace(closed, blocks=ALL, is_enforced=is_enforced)
    unseen = (
        one.check
        for one in past.episodes
        if not one.until and one.code != SILENCED and one.check not in (*found, CLOSED_BY)
        if not request.asks(one.check) or f"{area_of(one.check)}.all" in report.problems
    )
    # Root may read more of the configuration than the hook, so only one of them follows it.
    seen = replace(report.inventory, configuration={}) if witness == AGENT else report.inventory
    changes = tuple(_changes(witness, seen, past, report.time))
    lost, inventory = _lost(report, facts), _updated(past.inventory, seen)
    return HistoryUpdate(witness, report.time, found, tuple(unseen), lost, changes, inventory)


def _of_a_problem(witness: str, check: str, finding: Finding, report: Report) -> Episode:
    kinds = (one.blocked_kind for one in report.closures if one.check == check)
    blocks = as_blocks(kind for kind in kinds if kind and not report.is_fit_for(kind))
    return Episode(
        witness,
        check,
        finding.status,
        finding.code,
        summary=one_line(finding.summary, _MOST_WORDS),
        since=report.time,
        # A script's own words are among its subjects, and may hold a figure that never rests.
        subjects=() if finding.code == "reported" else _few(finding.subjects),
        blocks=blocks,
        is_enforced=report.measurements.gate_enforced if blocks else None,
        gpus_out=_few(tuple(one.scope.card for one in report.gpus.out if one.check == check)),
    )


def _few(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(one_line(name, 100) for name in sorted(names)[:_MOST_SUBJECTS])


def _of_a_notice(witness: str, what: str, code: str, notice: Notice, report: Report) -> Episode:
    summary = one_line(f"{code} {notice.words}", _MOST_WORDS)
    given = f"{notice.since}-{notice.until}"  # one that is given again is another episode
    return Episode(witness, what, Status.SKIP, code, summary, report.time, subjects=(given,))


def _changes(witness: str, seen: Inventory, past: History, now: int) -> Iterator[Episode]:
    """Unless the other witness has just told of it."""
    told = {one.code: one for one in past.episodes if one.check == NODE_CHANGED}
    for trait, words in differences(past.inventory, seen):
        value = () if trait == "configuration" else (str(getattr(seen, trait)),)
        if not (value and trait in told and told[trait].subjects == value):
            yield Episode(witness, NODE_CHANGED, Status.OK, trait, words, now, now, subjects=value)


def _updated(old: Inventory, seen: Inventory) -> Inventory:
    changed = dict(differences(old, seen))
    new = (name for name, value in asdict(old).items() if not value or name in changed)
    return replace(old, **{name: getattr(seen, name) for name in new})


def _lost(report: Report, facts: Facts) -> tuple[LostJob, ...]:
    """Those that the node's fault kept from running, and not their own."""
    if not (failures := [report.findings[id_] for id_ in report.ids(Status.FAIL)]):
        return ()
    runs = fact_in(facts, Starters([])).runs
    plans = facts.get(CanaryPlans) if any(f.basis is Basis.CANARY for f in failures) else None
    states = [plan.state for plan in latest_plans(plans, facts[SentCanary])] if plans else []
    canaries = [one.outcome for one in states if one.outcome and one.failing_since]
    has_a_fault = not all(finding.is_of_jobs for finding in failures)

    def is_lost(job: JobRun) -> bool:
        return job.is_the_nodes_loss(has_a_fault) or any(one.resembles(job) for one in canaries)

    worked = (job for job in runs if job.got_through(report.time))
    last_success = max((job.began for job in worked if not is_lost(job)), default=0)
    return tuple(
        LostJob(job.ended, job.kind, job.began >= last_success)
        for job in filter(is_lost, runs)
        if _SETTLING_SECONDS <= report.time - job.ended < _HINDSIGHT_SECONDS
    )


def take_inventory(facts: Facts) -> Inventory:
    machine = fact_in(facts, Machine(0, 0))
    config = fact_in(facts, Config({}))
    nvml = fact_in(facts, Nvml())
    files = config.digests
    if files and not facts[Request].settings_error:
        files = files | _digest_of(facts[Request].settings)
    return Inventory(
        boot=machine.boot,
        model=machine.model,
        cpus=machine.cpus,
        memory_mib=machine.memory_mib,
        gpus=len(nvml.cards),
        gpu_driver=nvml.version,
        kernel=machine.kernel,
        htcondor=".".join(map(str, config.version)),
        configuration=files,
    )


def _digest_of(settings: Settings) -> dict[str, str]:
    if (said := replace(settings, files=(), folder=Settings().folder)) == Settings():
        return {}
    return {_SETTINGS: digest(wire.encode(said).decode())}
