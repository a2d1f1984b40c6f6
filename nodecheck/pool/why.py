"""Why a job does not start: from facts to an answer. No I/O, and no guesses."""

from collections.abc import Mapping
from typing import NamedTuple, Optional

from nodecheck.checks.batch import explain_status_error
from nodecheck.condor.ads import Ad
from nodecheck.engine.probe import Attempt, NoAnswer
from nodecheck.pool.causes import NOT_CHECKED, Cause, causes_of, reach_causes
from nodecheck.pool.job import (
    BLAHP_HOLD,
    GRID,
    HELD,
    PARALLEL,
    RUNNING,
    VM,
    Candidate,
    GridTrial,
    Prospects,
    is_waiting,
)
from nodecheck.pool.nodes import Node
from nodecheck.pool.reach import Outcome, Reach
from nodecheck.report import Finding, Status, fail, ok, unknown, warn
from nodecheck.text import advice, count, listing, shell

MAX_NODES_TO_REACH = 64
_STATES = {2: "running", 3: "removed", 4: "completed", 6: "transferring its output", 7: "suspended"}


class Answer(NamedTuple):
    job: str
    finding: Finding
    causes: list[Cause] = []
    ruled_out: list[str] = []


def id_of(job: Ad) -> str:
    return f"{job.number('ClusterId') or 0:.0f}.{job.number('ProcId') or 0:.0f}"


def worth_reaching(job: Ad, prospects: Attempt[Prospects]) -> list[Node]:
    candidates = [] if isinstance(prospects, NoAnswer) else _dedicated(job, prospects.candidates)
    return [one.node for one in candidates if not _fault_for(job, one)][:MAX_NODES_TO_REACH]


def explain(
    job: Ad, prospects: Attempt[Prospects], reaches: Mapping[str, Reach], grid: Attempt[GridTrial]
) -> Answer:
    name, status = id_of(job), job.number("JobStatus")
    if status == HELD:
        return Answer(name, _held(job, grid))
    if not is_waiting(job):
        return Answer(name, ok(f"it is {_STATES.get(int(status or 0), 'not waiting')}"))
    if job.number("JobUniverse") == GRID:
        remedy = advice("To test this host's side", "nodecheck --only batch")
        return Answer(
            name,
            ok("it waits in the grid universe, where no startd has a part")._replace(remedy=remedy),
        )
    if isinstance(prospects, NoAnswer):
        return Answer(name, unknown(prospects.reason))
    if not prospects.candidates:
        return _nothing_matches(job, prospects)
    if not _dedicated(job, prospects.candidates):
        return Answer(name, _not_dedicated(job, prospects.candidates))
    return _something_matches(job, prospects, reaches)


def _held(job: Ad, grid: Attempt[GridTrial]) -> Finding:
    release = f"condor_release {id_of(job)}"
    if BLAHP_HOLD not in (reason := job.text("HoldReason")):
        return warn(f"it is held: {reason}", advice("Mend that, then", release))
    if isinstance(grid, NoAnswer):
        return unknown(f"the blahp's status script failed, and its message is lost; {grid.reason}")
    if not grid.answer.error:
        summary = f"the blahp's status script failed then, and works now for {grid.answer.account}"
        return warn(summary, release)
    finding = explain_status_error(grid.blahp, grid.answer)
    return finding._replace(remedy=f"{finding.remedy}\n{release}")


def _scheduler(job: Ad) -> str:
    return (
        job.text("Scheduler") or f"DedicatedScheduler@{job.text('GlobalJobId').partition('#')[0]}"
    )


def _dedicated(job: Ad, candidates: list[Candidate]) -> list[Candidate]:
    """The schedd adds this test to a private copy of a parallel job, so no analysis shows it."""
    if job.number("JobUniverse") != PARALLEL:
        return candidates
    return [one for one in candidates if one.dedicated_to.lower() == _scheduler(job).lower()]


def _not_dedicated(job: Ad, candidates: list[Candidate]) -> Finding:
    needed = f'DedicatedScheduler = "{_scheduler(job)}"'
    theirs = listing(
        dict.fromkeys(f'"{one.dedicated_to}"' for one in candidates if one.dedicated_to)
    )
    names = listing((one.node.name for one in candidates), 3)
    summary = f"a parallel job from this schedd needs {needed}; "
    summary += f"the nodes that match it ({names}) have {theirs or 'none'}"
    add = shell("echo {} >> /etc/condor/config.d/99-local.conf", needed)
    return fail(
        summary, advice("On each node that should run parallel jobs", add, "condor_reconfig")
    )


def _kinds(job: Ad) -> set[str]:
    contained = job.flag("WantDocker") or job.flag("WantContainer") or job.has("SingularityImage")
    wants = {
        "gpu": job.has("RequestGPUs") and job.number("RequestGPUs") != 0,
        "vm": job.number("JobUniverse") == VM,
        "container": contained,
    }
    return {"all", *(kind for kind, wanted in wants.items() if wanted)}


def _fault_for(job: Ad, candidate: Candidate) -> list[Cause]:
    """What keeps this job from running on a node that matches it."""
    causes = causes_of([candidate.node])
    blocking = [cause for cause in causes if _kinds(job) & set(cause.blocks)]
    no_verdict = [cause for cause in causes if cause.id in ("pool.stale", NOT_CHECKED)]
    return blocking or (no_verdict if candidate.gated else [])


def _grouped(job: Ad, candidates: list[Candidate]) -> list[Cause]:
    ids = {cause.id for one in candidates for cause in _fault_for(job, one)}
    return [cause for cause in causes_of(one.node for one in candidates) if cause.id in ids]


def _something_matches(job: Ad, prospects: Prospects, reaches: Mapping[str, Reach]) -> Answer:
    candidates = _dedicated(job, prospects.candidates)
    sick = [one for one in candidates if _fault_for(job, one)]
    well = [one.node for one in candidates if not _fault_for(job, one)]
    cut_off = [cause for cause in reach_causes(well, reaches) if cause.status is Status.FAIL]
    causes = _grouped(job, sick) + cut_off
    broken = len(sick) + sum(len(cause.nodes) for cause in cut_off)
    ruled_out = [f"its requirements: {count(len(candidates), 'node')} can match it"]
    if broken == len(candidates) and prospects.complete:
        gates = ", and the gate is closed" * (
            bool(sick) and all(one.gated for one in sick) and not cut_off
        )
        return Answer(
            id_of(job),
            fail(f"every node that can match it has a fault{gates}", ""),
            causes,
            ruled_out,
        )
    reached = sum(reach.outcome is Outcome.REACHED for reach in reaches.values())
    checked = sum(node.verdict is not None and not node.verdict.expired for node in well)
    ruled_out += [
        f"a firewall or a dead startd, on {count(reached, 'node')} reached from here"
    ] * bool(reached)
    ruled_out += [
        f"a fault that nodecheck knows, on {count(checked, 'node')} with a verdict"
    ] * bool(checked)
    # A closed gate cannot be where the job is being lost.
    traps = cut_off or any(not one.gated for one in sick)
    if job.has("LastMatchTime") and traps:
        summary = f"it was matched and did not start, and {count(broken, 'node')} would lose it"
        return Answer(id_of(job), fail(summary, ""), causes, ruled_out)
    return Answer(
        id_of(job),
        _keeps_coming_back(job) or _ordinary(job, "priority, a busy pool or the nodes' own START"),
        causes,
        ruled_out,
    )


def _keeps_coming_back(job: Ad) -> Optional[Finding]:
    tries = job.number("NumShadowStarts") or 0
    if tries <= (job.number("JobStatus") == RUNNING) or job.number("NumJobStarts"):
        return None
    host = job.text("LastRemoteHost").rpartition("@")[2] or "the node"
    said = f" ({job.text('VacateReason')})" * bool(job.text("VacateReason"))
    stale = "; for a VM job, a stale HasVM does that" * (job.number("JobUniverse") == VM)
    summary = (
        f"it was sent to a node {count(tries, 'time')} and never began, last to {host}{said}{stale}"
    )
    return fail(summary, advice(f"The cause shows only on {host}. There, run", "nodecheck"))


def _nothing_matches(job: Ad, prospects: Prospects) -> Answer:
    others = prospects.others
    if prospects.named:
        nodes = [node for node in others if node.name in prospects.named]
        causes = [c for c in causes_of(nodes) if c.status is Status.FAIL and _concerns(job, c)]
        if not nodes:
            summary = f"it wants {listing(prospects.named)}, which is not in the pool"
            return Answer(
                id_of(job), fail(summary, advice("If the name is right, run there", "nodecheck"))
            )
        if causes:
            summary = f"it wants {listing(prospects.named)}, which has a fault"
            return Answer(id_of(job), fail(summary, ""), causes)
    elif special := _kinds(job) - {"all"}:
        causes = [
            c for c in causes_of(others) if c.status is Status.FAIL and _took_away(special, c)
        ]
        if causes:
            summary = "no slot has what it asks for now, and nodes that would have it have a fault"
            return Answer(id_of(job), fail(summary, ""), causes)
    ruled_out = ["a firewall or a closed gate: it has no slot to be kept from"]
    return Answer(id_of(job), _ordinary(job, "no slot meets its requirements now"), [], ruled_out)


def _concerns(job: Ad, cause: Cause) -> bool:
    return bool(_kinds(job) & set(cause.blocks)) or cause.id == "daemons.slots"


def _took_away(kinds: set[str], cause: Cause) -> bool:
    had_gpus = "GPU" in cause.summary or any(node.capacity.gpus for node in cause.nodes)
    gone = cause.id == "daemons.slots" or not all(node.listed for node in cause.nodes)
    return bool(kinds & set(cause.blocks)) or ("gpu" in kinds and gone and had_gpus)


def _ordinary(job: Ad, what: str) -> Finding:
    if job.number("JobStatus") == RUNNING:
        return ok(f"it is starting on {job.text('RemoteHost')}, where no fault is known")
    remedy = f"condor_q -better-analyze {id_of(job)}"
    return ok(f"no fault was found, so the cause is an ordinary one: {what}")._replace(
        remedy=remedy
    )
