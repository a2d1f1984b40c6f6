"""What the checks that go by lost jobs share: their pauses, and what may explain them."""

from collections.abc import Sequence

from nodecheck.condor.job_outcome import JobRun
from nodecheck.model.closure import Retry, Streak

SHORT_PAUSE, LONG_PAUSE = 45, 600
# The checks that can say more exactly why jobs do not start.
_KNOWN_CAUSES = """
    disk.execute disk.log disk.null disk.advertised mounts.required config.starter
    config.job_wrapper config.slot_users config.booleans config.syntax containers.apptainer
    containers.docker containers.userns
"""
KNOWN_CAUSES = tuple(_KNOWN_CAUSES.split())


def streak_of(lost: Sequence[JobRun], retry: Retry, cleared: float, changed: float = 0) -> Streak:
    ends = [job.ended for job in lost] or [0]
    last_began = max((job.began for job in lost), default=0)
    return Streak(retry, min(ends), max(ends), last_began, cleared, changed)
