"""Why a job does not start: from facts to an answer. No I/O, and no guesses."""

from collections.abc import Mapping

from nodecheck.checks.batch.status import explain_status_error
from nodecheck.condor import jobs
from nodecheck.condor.ads import Ad
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import TOO_FEW_GPUS, Status
from nodecheck.model.kinds import kinds_of
from nodecheck.model.record import replace
from nodecheck.model.report import area_of
from nodecheck.model.text import advice, count, listing, shell
from nodecheck.pool.cause import Answer, Cause
from nodecheck.pool.causes import STALE, UNCHECKED, causes_of, reach_causes
from nodecheck.pool.job import Candidate, GridTrial, Prospects
from nodecheck.pool.job_story import Past, earlier_starts, ended, held, out_of_contact, thrown_back
from nodecheck.pool.nodes import Node
from nodecheck.pool.notes import CLOSED, DRAINING
from nodecheck.pool.reach import Reach, Reachability

MAX_NODES_TO_REACH = 64
_ON_PURPOSE = {CLOSED, DRAINING}
_STATES = {2: "running", 6: "transferring its output", 7: "suspended"}


def worth_reaching(job: Ad, prospects: Attempt[Prospects]) -> list[Node]:
    candidates = [] if isinstance(prospects, NoAnswer) else _dedicated(job, prospects.candidates)
    return [one.node for one in candidates if not _faults(job, one)][:MAX_NODES_TO_REACH]


def explain(
    job: Ad,
    prospects: Attempt[Prospects],
    reaches: Mapping[str, Reach],
    grid: Attempt[GridTrial],
    past: Past,
) -> Answer:
    state = job.number("JobStatus")
    if state == jobs.HELD:
        is_the_blahps = jobs.BLAHP_HOLD in job.text("HoldReason")
        return _held_by_the_blahp(job, grid) if is_the_blahps else held(job, past)
    if state in (jobs.REMOVED, jobs.COMPLETED):
        return ended(job, past)
    now = out_of_contact(job, past) or _why_it_waits(job, prospects, reaches)
    if not (before := thrown_back(job, past)):
        return replace(now, summary=now.summary + earlier_starts(job))
    if now.status is not Status.FAIL:
        return replace(before, ruled_out=now.ruled_out)
    return replace(now, summary=f"{before.summary}. Now {now.summary}")


def _why_it_waits(job: Ad, prospects: Attempt[Prospects], reaches: Mapping[str, Reach]) -> Answer:
    if not jobs.is_waiting(job):
        state = _STATES.get(int(job.number("JobStatus") or 0), "not waiting")
        host = job.text("RemoteHost").rpartition("@")[2]
        return Answer(Status.OK, f"it is {state} on {host}" if host else f"it is {state}")
    if job.number("JobUniverse") == jobs.GRID:
        remedy = advice("To test this host's side", "nodecheck --only batch")
        return Answer(Status.OK, "it is in the grid universe, where no startd has a part", remedy)
    if isinstance(prospects, NoAnswer):
        return Answer(Status.UNKNOWN, prospects.reason)
    if not prospects.candidates:
        return _nothing_matches(job, prospects)
    if not (candidates := _dedicated(job, prospects.candidates)):
        return _not_dedicated(job, prospects.candidates)
    return _something_matches(job, candidates, prospects.complete, reaches)


def _held_by_the_blahp(job: Ad, grid: Attempt[GridTrial]) -> Answer:
    release = f"condor_release {jobs.id_of(job)}"
    failed = "the blahp's status script failed"
    if isinstance(grid, NoAnswer):
        return Answer(Status.UNKNOWN, f"{failed}, and its message is lost; {grid.reason}")
    if not grid.answer.error:
        return Answer(Status.WARN, f"{failed}, and works now for {grid.answer.account}", release)
    finding = explain_status_error(grid.blahp, grid.answer)
    return Answer(Status.FAIL, finding.summary, f"{finding.remedy}\n{release}")


def _dedicated(job: Ad, candidates: list[Candidate]) -> list[Candidate]:
    """The schedd adds this test to a private copy of a parallel job, so no analysis shows it."""
    if job.number("JobUniverse") != jobs.PARALLEL:
        return candidates
    wanted = jobs.dedicated_scheduler_of(job).lower()
    return [one for one in candidates if one.dedicated_to.lower() == wanted]


def _not_dedicated(job: Ad, candidates: list[Candidate]) -> Answer:
    needed = f'DedicatedScheduler = "{jobs.dedicated_scheduler_of(job)}"'
    theirs = dict.fromkeys(f'"{one.dedicated_to}"' for one in candidates if one.dedicated_to)
    names = listing((one.node.name for one in candidates), 3)
    summary = (
        f"a parallel job from this schedd needs {needed}; "
        f"the nodes that match it ({names}) have {listing(theirs) or 'none'}"
    )
    add = shell("echo {} >> /etc/condor/config.d/99-local.conf", needed)
    remedy = advice("On each node that should run parallel jobs", add, "condor_reconfig")
    return Answer(Status.FAIL, summary, remedy)


def _faults(job: Ad, candidate: Candidate) -> set[str]:
    """The ids of what keeps this job from running on a node that matches it, intended or not."""
    shuts_the_gate = (STALE.id, UNCHECKED.id) if candidate.gated else ()
    node = candidate.node
    if (
        node.verdict
        and (closed := node.verdict.context.closed)
        and job.text("Owner") in closed.allows
    ):
        context = replace(node.verdict.context, closed=None)
        node = replace(node, verdict=replace(node.verdict, context=context))
    causes = (c for c in causes_of([node]) if not (candidate.gated and c.spares_some_gpus_of(node)))
    kinds = {*kinds_of(job), *candidate.refuses_as}
    faults = {c.id for c in causes if not kinds.isdisjoint(c.blocks) or c.id in shuts_the_gate}
    is_too_large = 0 < candidate.disk_limit_kib < jobs.disk_asked_for(job)
    return faults | {"disk.advertised"} if is_too_large else faults


def _something_matches(
    job: Ad, candidates: list[Candidate], complete: bool, reaches: Mapping[str, Reach]
) -> Answer:
    found = [(one, _faults(job, one)) for one in candidates]
    away = [one.node for one, ids in found if ids & _ON_PURPOSE]
    sick = [one for one, ids in found if ids and not ids & _ON_PURPOSE]
    well = [one.node for one, ids in found if not ids]
    faults = {fault for _, ids in found for fault in ids}
    of_reach = list(reach_causes(well, reaches))
    causes = [cause for cause in causes_of([one.node for one in sick]) if cause.id in faults]
    cut_off = [node for cause in of_reach if cause.status is Status.FAIL for node in cause.nodes]
    causes += [cause for cause in causes_of(cut_off) if cause.id.startswith(("network.", "dns."))]
    intended = [cause for cause in causes_of(away) if cause.id in _ON_PURPOSE]
    # A closed gate cannot be where the job is being lost.
    traps = cut_off + [one.node for one in sick if not one.gated]
    if complete and len(away) == len(candidates):
        summary = "every node that can match it has been taken out of service on purpose"
        answer = Answer(Status.OK, summary, stays_idle=True)
    elif complete and len(away) + len(sick) + len(cut_off) == len(candidates):
        gate = "" if traps else ", and the gate is closed"
        nodes = "every node in service" if away else "every node"
        classes = sorted({name for one in sick for name in one.refuses_as})
        its_class = f". The job is in the class {listing(classes)}" if classes else ""
        answer = Answer(Status.FAIL, f"{nodes} that can match it has a fault{gate}{its_class}")
        answer = replace(answer, stays_idle=all(one.gated for one in sick))
    elif traps and job.has("LastMatchTime") and not job.number("NumJobStarts"):
        summary = f"it was matched and did not start, and {count(len(traps), 'node')} would lose it"
        answer = Answer(Status.FAIL, summary)
    elif any(cause.status is Status.UNKNOWN for cause in of_reach):
        answer = Answer(Status.UNKNOWN, "not every node that can match it could be tried")
    else:
        answer = _ordinary_answer(job, "priority, a busy pool or a node's START")
    ruled_out = _ruled_out(candidates, well, reaches)
    return replace(answer, causes=causes + of_reach + intended, ruled_out=ruled_out)


def _ruled_out(
    candidates: list[Candidate], well: list[Node], reaches: Mapping[str, Reach]
) -> list[str]:
    reached = sum(reach.outcome is Reachability.REACHED for reach in reaches.values())
    verdicts = (node.verdict for node in well if node.verdict and not node.verdict.expired)
    checked = sum(verdict.status is Status.OK for verdict in verdicts)
    sentences = {
        "its requirements, which match {}": len(candidates),
        "a firewall or a dead startd, on {} reached from here": reached,
        "a fault that the node can see, on {} whose verdict is ok": checked,
    }
    return [words.format(count(number, "node")) for words, number in sentences.items() if number]


def _nothing_matches(job: Ad, prospects: Prospects) -> Answer:
    if named := jobs.machines_named_by(job):
        known = {node.name: node for node in prospects.others}
        nodes = [known.get(name) or Node(name, listed=False) for name in named]
        causes = [
            one for one in causes_of(nodes) if one.keeps_away(job) or one.id == "daemons.slots"
        ]
        if {node.name for cause in causes for node in cause.nodes} == set(named):
            if all(cause.is_intended for cause in causes):
                summary = f"it wants {listing(named)}, which is out of service on purpose"
                return Answer(Status.OK, summary, "", causes, stays_idle=True)
            return Answer(Status.FAIL, f"it wants {listing(named)}, which has a fault", "", causes)
        causes = []
    else:
        causes = [cause for cause in causes_of(prospects.others) if _takes_away(cause, job)]
    if not prospects.equipped and not all(cause.is_intended for cause in causes):
        summary = "no working node has what it asks for; nodes that ought to have it are broken"
        return Answer(Status.FAIL, summary, "", causes)
    ruled_out = ["firewalls and closed gates, which matter only once a slot matches"]
    answer = _ordinary_answer(job, "no slot meets its requirements now")
    return replace(answer, causes=causes, ruled_out=ruled_out)


def _takes_away(cause: Cause, job: Ad) -> bool:
    """Whether it costs the pool the GPUs, VMs or containers that the job asks for."""
    special = kinds_of(job) - {"all"}
    gpus = max(node.capacity.gpus for node in cause.nodes)
    if 0 < gpus < (job.number("RequestGPUs") or 0):
        return False
    no_slots = cause.id == "daemons.slots" or not all(node.listed for node in cause.nodes)
    had_gpus = gpus > 0 or cause.code == TOO_FEW_GPUS or area_of(cause.id) == "gpu"
    return bool(special & set(cause.blocks)) or ("gpu" in special and no_slots and had_gpus)


def _ordinary_answer(job: Ad, what: str) -> Answer:
    if job.number("JobStatus") == jobs.RUNNING:
        return Answer(Status.OK, f"it is starting on {job.text('RemoteHost')}; no fault is known")
    summary = f"no fault was found, so the cause is an ordinary one: {what}"
    return Answer(Status.OK, summary, f"condor_q -better-analyze {jobs.id_of(job)}")
