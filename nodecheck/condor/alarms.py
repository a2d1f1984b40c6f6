"""Tells, from what is added to the starters' logs and the history, how urgently to look again."""

import re
from enum import IntEnum

from nodecheck.condor.history import entries_in
from nodecheck.condor.job_outcome import INSTANTS_IN_A_ROW, Blame, JobOutcome
from nodecheck.condor.job_runs import run_in_history
from nodecheck.condor.starter_log import (
    EXITED,
    GAVE_UP,
    left_after_the_exit_hook,
    starter_runs,
    status_of,
)

_FAMILIAR_SECONDS = 300
_TELLING_TIMES = (1, 3)  # some verdicts take three jobs that ended alike


class Alarm(IntEnum):
    NONE = 0
    JOB_ENDED = 1
    FAMILIAR = 2  # a job failed as others just have, or by its own fault
    NEW = 3


class Alarms:
    def __init__(self) -> None:
        self._last_seen: dict[int, tuple[float, int]] = {}  # by exit status: when, and how often
        self._instants = 0
        self._suspects_the_node = False  # for the last failed start

    def in_starter_log(self, added: str, now: float) -> Alarm:
        if left_after_the_exit_hook(added):
            return Alarm.NEW
        statuses = map(status_of, re.finditer(EXITED, added))
        return max((self._for_status(status, now) for status in statuses), default=Alarm.NONE)

    def for_failed_start(self, end_of_log: str) -> Alarm:
        failures = [run.failure for run in starter_runs(end_of_log, "") if run.failure]
        self._suspects_the_node = not failures or failures[-1].blame is not Blame.JOB
        return Alarm.NEW if self._suspects_the_node else Alarm.FAMILIAR

    def in_history(self, added: str) -> Alarm:
        alarm = Alarm.NONE
        for entry in entries_in(added):
            run = run_in_history(entry, slot_type=0)
            if run.started:
                self._instants = self._instants + 1 if run.outcome is JobOutcome.INSTANT else 0
                is_new = self._instants == INSTANTS_IN_A_ROW
            else:  # only now are the owner and the kind of a job that did not start known
                is_new = self._suspects_the_node or run.outcome is JobOutcome.NOT_STARTED
            alarm = max(alarm, Alarm.NEW if is_new or entry.starter_signal else Alarm.JOB_ENDED)
        return alarm

    def _for_status(self, status: int, now: float) -> Alarm:
        if status in (0, -9, -15):  # the last two are how jobs are removed
            return Alarm.JOB_ENDED
        last, times = self._last_seen.get(status, (now, 0))
        times = times + 1 if now - last < _FAMILIAR_SECONDS else 1
        self._last_seen[status] = now, times
        return Alarm.NEW if times in _TELLING_TIMES else Alarm.FAMILIAR


def wrapped_jobs_in(added: str) -> list[tuple[int, str]]:
    """The process id of each job that has begun, with the path of its wrapper."""
    begun = re.findall(
        r"(?s)Using wrapper (\S+) to exec.*?Create_Process succeeded, pid=(\d+)", added
    )
    return [(int(pid), wrapper) for wrapper, pid in begun]


def has_given_up(added: str) -> bool:
    return any(words in added for words in GAVE_UP)
