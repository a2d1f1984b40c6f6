"""How long a node that lost jobs stays closed, before it lets a job try again."""

from collections.abc import Sequence

from nodecheck.condor.job_runs import JobRun

_LONGEST_SECONDS = 3600


def pause_left(lost: Sequence[JobRun], least: float, now: float) -> float:
    """The pause is twice as long as jobs have been failing, so it grows with each failed try."""
    last = max(job.ended for job in lost)
    pause = min(max(least, 2 * (last - lost[0].began)), max(least, _LONGEST_SECONDS))
    return max(0, last + pause - now)
