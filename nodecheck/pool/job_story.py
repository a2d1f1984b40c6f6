"""What nodes have done to a job: thrown it back, held it, or run it to its end. No I/O."""

from typing import Optional

from nodecheck.condor import jobs
from nodecheck.condor.ads import Ad
from nodecheck.condor.dropin import USUAL_PERIOD
from nodecheck.condor.events import quotable
from nodecheck.condor.job_ads import counted_losses, earlier_tries, exit_before_a_hold, last_run
from nodecheck.condor.job_outcome import NO_STARTER, SETTLED_SECONDS, VACATED_BY_A_GATE
from nodecheck.condor.vm_gahp import in_plain_words
from nodecheck.model.finding import Status
from nodecheck.model.record import Record
from nodecheck.model.text import advice, count, duration, ending, moment
from nodecheck.pool.cause import Answer, Cause
from nodecheck.pool.causes import causes_of
from nodecheck.pool.context import Recovery
from nodecheck.pool.nodes import Node
from nodecheck.pool.past import JobFiles, last_host

_LOST_WITHOUT_A_WORD = (NO_STARTER, "Reconnect is not supported")
_NO_GAHP = "Internal vmgahp server error"


class Past(Record):
    files: JobFiles = JobFiles()
    node: Optional[Node] = None  # the last that had the job
    now: float = 0


def out_of_contact(job: Ad, past: Past) -> Optional[Answer]:
    """If it counts as running, on a node that is gone or that the schedd cannot reach."""
    host, node = job.text("RemoteHost").rpartition("@")[2], past.node
    is_gone = node and node.is_gone and node.name == host.lower()
    lost_at = job.number("JobDisconnectedDate") if job.has("JobCurrentReconnectAttempt") else 0
    if job.number("JobStatus") not in jobs.ON_A_NODE or not (is_gone or lost_at):
        return None
    how = f"the schedd lost contact with it at {moment(lost_at, exactly=True)}" if lost_at else ""
    summary = (
        f"it counts as running on {host}, but {'that node is gone' if is_gone else how}."
        " If no word comes before its lease runs out, it is started again"
    )
    is_brief = not is_gone and past.now - (lost_at or 0) < SETTLED_SECONDS
    remedy = advice("To start it again now", f"condor_vacate_job -fast {jobs.id_of(job)}")
    causes = causes_of([node]) if node and is_gone else []
    return Answer(Status.WARN if is_brief else Status.FAIL, summary, remedy, causes)


def thrown_back(job: Ad, past: Past) -> Optional[Answer]:
    """If the job's latest tries each ended soon, with an error."""
    quick = [one for one in past.files.lost_runs if not one.lasted(now=one.ended)]
    losses, words = len(quick), quick[-1].words if quick else ""
    if not quick:
        losses, words = counted_losses(job, past.files.has_log)
    host = last_host(job, past.files)
    if job.number("JobStatus") == jobs.RUNNING:
        has_settled = past.now - (job.number("ShadowBday") or past.now) > SETTLED_SECONDS
        has_moved_on = losses == 1 and not job.text("RemoteHost").endswith(f"@{host}")
        if has_settled or has_moved_on:
            return None
    if not losses or (losses == 1 and _met_a_closed_gate(job, past.node)):
        return None
    host = host or "a node"
    summary = f"it was thrown back {count(losses, 'time')}, last by {host}{said(words)}"
    if _NO_GAHP in words:
        summary += ". Its VM gahp did not start, as when libvirt is down and HasVM is stale"
    return Answer(Status.FAIL, summary, advice_to_look_on(host), _faults(job, past))


def _met_a_closed_gate(job: Ad, node: Optional[Node]) -> bool:
    """On a claim that the schedd already held. That is the gate at work, and no loss."""
    is_closed = bool(node and node.verdict and node.verdict.blockers)
    return is_closed and job.number("VacateReasonCode") in VACATED_BY_A_GATE


def earlier_starts(job: Ad) -> str:
    """A sentence to add for a job that policy keeps evicting or queueing again; else nothing."""
    tries = earlier_tries(job)
    if tries < 2 or not (host := last_host(job, JobFiles())):
        return ""
    reason = said(quotable(job.text("VacateReason")))
    return f". It has been started {tries} times before, last on {host}{reason}"


def said(words: str) -> str:
    if words in _LOST_WITHOUT_A_WORD:
        return f", whose starter ended without giving a reason ({words})"
    return f": {in_plain_words(words)}" if words else ""


def advice_to_look_on(host: str) -> str:
    return advice(f"On {host}, read the newest StarterLog, or run", "nodecheck")


def advice_to_compare(host: str, job: str) -> str:
    note = "To see what a job finds different there, run here as a user"
    return advice(note, f"nodecheck diff {host} --like {job}")


def held(job: Ad, past: Past) -> Answer:
    reason, host = job.text("HoldReason"), last_host(job, past.files)
    by_a_person = job.number("HoldReasonCode") in (1, 15, 16)
    where = f", after a try on {host}" if host and not by_a_person else ""
    faults = [] if by_a_person else _faults(job, past)
    summary = f"it is held{where}: {in_plain_words(quotable(reason))}"
    if status := exit_before_a_hold(job):
        summary += f". It had ended with {ending(status)}{said(past.files.last_errors)}"
    repair = None if faults or by_a_person else _repair_since_the_hold(job, past)
    if repair:
        summary += (
            f". {host} had a fault then, which ended at {moment(repair.ended)}: {repair.summary}"
        )
    note = "It can run again" if repair else "Mend that, then"
    remedy = advice(note, f"condor_release {jobs.id_of(job)}")
    return Answer(Status.FAIL if faults else Status.WARN, summary, remedy, faults)


def _repair_since_the_hold(job: Ad, past: Past) -> Optional[Recovery]:
    verdict, held_at = past.node and past.node.verdict, job.number("EnteredCurrentStatus") or 0
    over = verdict.context.recovered if verdict else None
    # The job can meet a fault a whole period before the hook does.
    return over if over and over.began - USUAL_PERIOD <= held_at <= over.ended else None


def ended(job: Ad, past: Past) -> Answer:
    host = last_host(job, past.files)
    if job.number("JobStatus") == jobs.REMOVED:
        return _removed(job, past, host)
    run, where = last_run(job), f" on {host}" if host else ""
    summary = f"it ended{where} after {duration(run.ended)} ({ending(run.status or 0)})"
    if not run.has_failed:
        return Answer(Status.OK, summary)
    faults, summary = _faults(job, past), summary + said(past.files.last_errors)
    remedy = advice_to_compare(host, jobs.id_of(job))
    status = Status.FAIL if faults else Status.WARN
    can_be_tried = past.node and jobs.is_plain_name(host)
    return Answer(status, summary, remedy if can_be_tried else "", faults)


def _removed(job: Ad, past: Past, host: str) -> Answer:
    summary = f"it was removed ({quotable(job.text('RemoveReason')) or 'no reason is recorded'})"
    if hold := job.text("LastHoldReason") or job.text("HoldReason"):
        where = f" on {host}" if host else ""
        return Answer(Status.WARN, f"{summary}. Before, it was held{where}: {quotable(hold)}")
    if lost := thrown_back(job, past):
        return Answer(lost.status, f"{summary}. Before, {lost.summary}", lost.remedy, lost.causes)
    return Answer(Status.OK, summary + (f"; it was last on {host}" if host else ""))


def _faults(job: Ad, past: Past) -> list[Cause]:
    """What its last node says of itself now, as far as that touches such a job."""
    causes = causes_of([past.node]) if past.node else []
    faults = (cause for cause in causes if not cause.is_intended)
    return [cause for cause in faults if cause.keeps_away(job) or cause.id.startswith("jobs.")]
