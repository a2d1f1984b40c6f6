"""The attempt that a job's ad tells of: in the queue, the history or the record of each attempt."""

import re
from functools import lru_cache
from typing import Optional

from nodecheck.condor import jobs
from nodecheck.condor.ads import Ad
from nodecheck.condor.attempts import (
    SITE_ATTRIBUTES,
    Clue,
    JobAttempt,
    Seat,
    Work,
    seat_at,
    work_of,
)
from nodecheck.condor.job_outcome import (
    SETTLED_SECONDS,
    JobOutcome,
    is_vacated_by_error,
    outcome_of_exit,
    outcome_of_vacating,
)
from nodecheck.model.text import one_line

_SITES = (
    *(f"MachineAttr{name}0" for name in SITE_ATTRIBUTES),
    "MATCH_EXP_JOBGLIDEIN_ResourceName",
    "MATCH_EXP_JOB_GLIDEIN_Site",
    "MATCH_GLIDEIN_Site",
)
_NAMES = """
    ClusterId ProcId Owner Cmd RequestCpus RequestGPUs RequestMemory JobUniverse JobStatus
    RemoteHost LastRemoteHost PublicClaimId LastPublicClaimId AssignedGPUs TotalSuspensions
    JobCurrentStartDate JobCurrentStartExecutingDate ActivationExecutionDuration EpochWriteDate
    CompletionDate EnteredCurrentStatus LastRemoteWallClockTime RemoteWallClockTime LastVacateTime
    JobDisconnectedDate JobCurrentReconnectAttempt ExitCode ExitBySignal ExitSignal
    VacateReasonCode VacateReason HoldReasonCode HoldReason
    Iwd Err Out NumShadowStarts UserLog DAGManNodesLog
"""
ATTRIBUTES = (*_NAMES.split(), *_SITES)
_HELD_BY_ITS_POLICY = 3
_ADDRESS = re.compile(r"<\[?([\d.]{7,15}(?=:)|[\da-fA-F:]{2,39}(?=\]))")
_LATEST_TIME = 2**35


def attempt_in(job: Ad, now: int) -> Optional[JobAttempt]:
    """Its latest. None if it has met no node, or if its length would tell nothing of one."""
    slot = job.text("RemoteHost") or job.text("LastRemoteHost")
    if not slot or job.number("JobUniverse") == jobs.PARALLEL or job.number("TotalSuspensions"):
        return None
    came, left = _stay(job, now)
    executed = _time(job, "JobCurrentStartExecutingDate")
    started = executed >= came
    began = executed if started else came
    seconds, clue = max(0, left - began), Clue()
    if _is_running(job):
        outcome, seconds = _outcome_so_far(job, now, began if started else now)
    elif (status := _own_exit(job, came)) is not None:
        exact = job.number("ActivationExecutionDuration") if started else None
        seconds = seconds if exact is None else min(seconds, max(0, int(exact)))
        outcome = outcome_of_exit(status, seconds)
        clue = _clue(job, status, "", left) if status else clue
    else:
        code, words = _why_it_left(job)
        outcome = outcome_of_vacating(code, started, words)
        # One that is held for the lack of its output has ended, and how it did is the cause.
        has_ended = outcome is JobOutcome.HELD and started and not job.flag("ExitBySignal")
        clue = _clue(job, _status(job) if has_ended else None, words, left)
    cluster, process = int(job.number("ClusterId") or 0), int(job.number("ProcId") or 0)
    return JobAttempt(_work(job), cluster, process, _seat(job, slot), began, seconds, outcome, clue)


def event_log_of(job: Ad) -> str:
    return _path(job, "UserLog") or _path(job, "DAGManNodesLog")


def _time(job: Ad, name: str) -> int:
    seconds = job.number(name)
    return int(seconds) if seconds and 0 < seconds < _LATEST_TIME else 0


def _is_running(job: Ad) -> bool:
    """The record of an attempt is written while its job still counts as running."""
    return job.number("JobStatus") in jobs.ON_A_NODE and not job.has("EpochWriteDate")


def _stay(job: Ad, now: int) -> tuple[int, int]:
    """When it came to the node, and when it left."""
    came = _time(job, "JobCurrentStartDate")
    if _is_running(job):
        return came or _time(job, "EnteredCurrentStatus") or now, now
    left = _time(job, "EpochWriteDate") or _time(job, "CompletionDate")
    if came and not left and job.has("LastRemoteWallClockTime"):
        left = came + _time(job, "LastRemoteWallClockTime")
    left = left or _time(job, "EnteredCurrentStatus")
    return came or max(1, left - _time(job, "RemoteWallClockTime")), left


def _outcome_so_far(job: Ad, now: int, began: int) -> tuple[JobOutcome, int]:
    """With how long it is known to have run."""
    last_heard = _time(job, "JobDisconnectedDate") if job.has("JobCurrentReconnectAttempt") else 0
    is_cut_off = last_heard and now - last_heard > SETTLED_SECONDS
    outcome = JobOutcome.CUT_OFF if is_cut_off else JobOutcome.UNDER_WAY
    return outcome, max(0, (last_heard or now) - began)


def _own_exit(job: Ad, came: int) -> Optional[int]:
    """If it ended by itself. The ad also has a status if it was killed, or from an earlier try."""
    state = job.number("JobStatus")
    if state == jobs.COMPLETED:
        return _status(job) or 0
    was_vacated = job.has("VacateReasonCode") or _time(job, "LastVacateTime") > came
    was_held = job.number("HoldReasonCode") not in (None, _HELD_BY_ITS_POLICY)
    return None if was_vacated or was_held or state == jobs.REMOVED else _status(job)


def _status(job: Ad) -> Optional[int]:
    if job.flag("ExitBySignal"):
        return -int(job.number("ExitSignal") or 1)
    code = job.number("ExitCode")
    return None if code is None else int(code)


def _why_it_left(job: Ad) -> tuple[float, str]:
    """A job can be held by a person after a node has lost it, or vacated since it is held."""
    for way in ("Hold", "Vacate"):
        if is_vacated_by_error(code := job.number(f"{way}ReasonCode") or 0):
            return code, job.text(f"{way}Reason")
    return 0, ""


def _clue(job: Ad, status: Optional[int], words: str, left: int) -> Clue:
    return Clue(status, words[:2000], _path(job, "Err"), _path(job, "Out"), left)


def _path(job: Ad, name: str) -> str:
    path = job.text(name)
    if not path or path == "/dev/null":
        return ""
    return path if path.startswith("/") else f"{job.text('Iwd')}/{path}"


def _work(job: Ad) -> Work:
    cpus, gpus = job.number("RequestCpus"), job.number("RequestGPUs")
    return _like_work(job.text("Owner"), job.text("Cmd"), cpus, gpus, job.number("RequestMemory"))


@lru_cache(4096)
def _like_work(
    owner: str, command: str, cpus: Optional[float], gpus: Optional[float], mib: Optional[float]
) -> Work:
    """A DAG or a pilot factory often gives each job a numbered copy of the same program."""
    program = re.sub(r"\d+", "", command.rpartition("/")[2][:200])
    request = f"{cpus or 1:g} {gpus or 0:g} {int(mib or 0).bit_length()}"
    return work_of(one_line(owner, 100), program, request)


def _seat(job: Ad, slot: str) -> Seat:
    claim = _ADDRESS.match(job.text("PublicClaimId") or job.text("LastPublicClaimId"))
    site = next(filter(None, map(job.text, _SITES)), "")
    is_a_site = site.lower() not in ("unknown", "local job") and not site.startswith("$$")
    address, card = claim[1] if claim else "", job.text("AssignedGPUs")
    return seat_at(slot.partition("@")[2] or slot, site if is_a_site else "", address, card)
