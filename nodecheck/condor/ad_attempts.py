"""The attempt that a job's ad tells of: in the queue, the history or the record of each attempt."""

import re
from functools import lru_cache
from typing import Optional

from nodecheck.condor import jobs
from nodecheck.condor.attempts import NO_CLUE, Clue, JobAttempt, Seat, Work, seat_at, work_of
from nodecheck.condor.job_outcome import (
    SETTLED_SECONDS,
    JobOutcome,
    is_vacated_by_error,
    outcome_of_exit,
    outcome_of_vacating,
)
from nodecheck.condor.job_record import Amount, JobRecord, Number, Text
from nodecheck.model.text import one_line

_HELD_BY_ITS_POLICY = 3
_ADDRESS = re.compile(r"<\[?([\d.]{7,15}(?=:)|[\da-fA-F:]{2,39}(?=\]))", re.ASCII)
_NO_SITE = re.compile(r"(?i)unknown$|local job$|\$\$|/Expr\(")
_LATEST_TIME = 2**35


def attempt_in(job: JobRecord, now: int) -> Optional[JobAttempt]:
    """Its latest. None if it has met no node, or if its length would tell nothing of one."""
    slot = job.RemoteHost or job.LastRemoteHost
    if not slot or job.JobUniverse == jobs.PARALLEL or job.TotalSuspensions:
        return None
    # The record of an attempt is written while its job still counts as running.
    is_running = job.JobStatus in jobs.ON_A_NODE and job.EpochWriteDate is None
    came, left = _stay_so_far(job, now) if is_running else _stay(job)
    executed = _time(job.JobCurrentStartExecutingDate)
    started = executed >= came
    began = executed if started else came
    seconds, clue = max(0, left - began), NO_CLUE
    if is_running:
        outcome, seconds = _outcome_so_far(job, now, began if started else now)
    elif (status := _own_exit(job, came)) is not None:
        if started and job.ActivationExecutionDuration is not None:
            seconds = min(seconds, _time(job.ActivationExecutionDuration))
        outcome = outcome_of_exit(status, seconds)
        clue = _clue(job, status, "", left) if status else clue
    else:
        code, words = _why_it_left(job)
        outcome = outcome_of_vacating(code, started, words)
        # One that is held for the lack of its output has ended, and how it did is the cause.
        has_ended = outcome is JobOutcome.HELD and started and not job.ExitBySignal
        clue = _clue(job, _status(job) if has_ended else None, words, left)
    work = _work(job.Owner, job.Cmd, job.RequestCpus, job.RequestGPUs, job.RequestMemory)
    cluster, process = _shared(int(job.ClusterId or 0)), _shared(int(job.ProcId or 0))
    seat = _seat(job, slot)
    return JobAttempt(work, cluster, process, seat, _shared(began), _shared(seconds), outcome, clue)


def event_log_of(job: JobRecord) -> str:
    return _path(job, job.UserLog) or _path(job, job.DAGManNodesLog)


@lru_cache(2**15)
def _shared(number: int) -> int:
    """An equal one that is already in use, so that it takes no more memory."""
    return number


def _time(seconds: Number) -> int:
    return int(seconds) if seconds and 0 < seconds < _LATEST_TIME else 0


def _stay_so_far(job: JobRecord, now: int) -> tuple[int, int]:
    return _time(job.JobCurrentStartDate) or _time(job.EnteredCurrentStatus) or now, now


def _stay(job: JobRecord) -> tuple[int, int]:
    """When it came to the node, and when it left."""
    came, left = _time(job.JobCurrentStartDate), _time(job.EpochWriteDate or job.CompletionDate)
    if came and not left and job.LastRemoteWallClockTime is not None:
        left = came + _time(job.LastRemoteWallClockTime)
    left = left or _time(job.EnteredCurrentStatus)
    return came or max(1, left - _time(job.RemoteWallClockTime)), left


def _outcome_so_far(job: JobRecord, now: int, began: int) -> tuple[JobOutcome, int]:
    """With how long it is known to have run."""
    last_heard = 0 if job.JobCurrentReconnectAttempt is None else _time(job.JobDisconnectedDate)
    is_cut_off = last_heard and now - last_heard > SETTLED_SECONDS
    outcome = JobOutcome.CUT_OFF if is_cut_off else JobOutcome.UNDER_WAY
    return outcome, max(0, (last_heard or now) - began)


def _own_exit(job: JobRecord, came: int) -> Optional[int]:
    """If it ended by itself. The ad also has a status if it was killed, or from an earlier try."""
    if job.JobStatus == jobs.COMPLETED:
        return _status(job) or 0
    was_vacated = job.VacateReasonCode is not None or _time(job.LastVacateTime) > came
    was_held = job.HoldReasonCode not in (None, _HELD_BY_ITS_POLICY)
    return None if was_vacated or was_held or job.JobStatus == jobs.REMOVED else _status(job)


def _status(job: JobRecord) -> Optional[int]:
    if job.ExitBySignal:
        return -int(job.ExitSignal or 1)
    return None if job.ExitCode is None else int(job.ExitCode)


def _why_it_left(job: JobRecord) -> tuple[float, str]:
    """A job can be held by a person after a node has lost it, or vacated since it is held."""
    ways = (job.HoldReasonCode, job.HoldReason), (job.VacateReasonCode, job.VacateReason)
    errors = ((code, words or "") for code, words in ways if code and is_vacated_by_error(code))
    return next(errors, (0, ""))


def _clue(job: JobRecord, status: Optional[int], words: str, left: int) -> Clue:
    return Clue(status, words[:2000], _path(job, job.Err), _path(job, job.Out), left)


def _path(job: JobRecord, path: Text) -> str:
    if not path or path == "/dev/null":
        return ""
    return path if path.startswith("/") else f"{job.Iwd}/{path}"


@lru_cache(4096)
def _work(owner: Text, command: Text, cpus: Amount, gpus: Amount, mib: Amount) -> Work:
    """A DAG or a pilot factory often gives each job a numbered copy of the same program."""
    program = re.sub(r"\d+", "", (command or "").rpartition("/")[2][:200])
    cpus, gpus, mib = (one if isinstance(one, float) else 0 for one in (cpus, gpus, mib))
    request = f"{cpus or 1:g} {gpus:g} {int(mib).bit_length()}"
    return work_of(one_line(owner or "", 100), program, request)


def _seat(job: JobRecord, slot: str) -> Seat:
    claim = _ADDRESS.match(job.PublicClaimId or job.LastPublicClaimId or "")
    site = (
        job.MachineAttrGLIDEIN_ResourceName0
        or job.MachineAttrGLIDEIN_Site0
        or job.MATCH_EXP_JOBGLIDEIN_ResourceName
        or job.MATCH_EXP_JOB_GLIDEIN_Site
        or job.MATCH_GLIDEIN_Site
    )
    site = site if site and not _NO_SITE.match(site) else ""
    address = claim[1] if claim else ""
    machine, is_flocked = slot.partition("@")[2] or slot, bool(job.RemotePool or job.LastRemotePool)
    return seat_at(machine, site, address, job.AssignedGPUs or "", is_flocked)
