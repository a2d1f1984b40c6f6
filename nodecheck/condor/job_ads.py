"""A job's tries, as far as its ad on the access point tells them."""

from nodecheck.condor import jobs
from nodecheck.condor.ads import Ad
from nodecheck.condor.events import quotable
from nodecheck.condor.job_outcome import (
    SETTLED_SECONDS,
    VACATED_REMOVED,
    JobRun,
    is_vacated_by_choice,
    is_vacated_by_error,
)

_OUTPUT_IS_MISSING = 12


def last_run(job: Ad) -> JobRun:
    """Its times count from its start."""
    signal = job.number("ExitSignal") if job.flag("ExitBySignal") else None
    status = int(-signal if signal else job.number("ExitCode") or bool(job.flag("ExitBySignal")))
    seconds = job.number("JobDuration") or job.number("RemoteWallClockTime") or 0
    has_ended = job.number("JobStatus") == jobs.COMPLETED
    host = job.text("LastRemoteHost").rpartition("@")[2]
    return JobRun(0, seconds, status=status if has_ended else None, seconds=seconds, host=host)


def exit_before_a_hold(job: Ad) -> int:
    """A job that is held for the lack of its output has ended, and how it did is the cause."""
    has_ended = job.number("HoldReasonCode") == _OUTPUT_IS_MISSING and not job.flag("ExitBySignal")
    return int(job.number("ExitCode") or 0) if has_ended else 0


def earlier_tries(job: Ad) -> int:
    tries = int(job.number("NumShadowStarts") or 0)
    return tries - 1 if job.number("JobStatus") == jobs.RUNNING else tries


def counted_losses(job: Ad, has_log: bool) -> tuple[int, str]:
    """How many tries ended soon with an error, and the words of the last. A log knows better."""
    tries = earlier_tries(job)
    never_began = not job.number("NumJobStarts")
    if tries <= 0 or (has_log and not never_began):
        return 0, ""
    code = job.number("VacateReasonCode")
    code = None if code == VACATED_REMOVED else code
    were_quick = (job.number("RemoteWallClockTime") or 0) < SETTLED_SECONDS * tries
    # While it runs again, the ad has no code for the last time.
    repeats = tries > 1 and not job.number("NumJobCompletions") and not job.number("NumHolds")
    if code:
        keeps_happening = never_began and repeats and not is_vacated_by_choice(code)
        had_an_error = is_vacated_by_error(code) or keeps_happening
    else:
        had_an_error = never_began or repeats
    is_lost = had_an_error and (were_quick or never_began)
    return (tries, quotable(job.text("VacateReason")) if code else "") if is_lost else (0, "")
