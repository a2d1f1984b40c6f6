"""A child of the watching hook. It follows the jobs' logs, and signals when a job ends."""

import os
import select
import signal
import time
from collections import deque
from contextlib import suppress
from typing import Optional

from nodecheck.condor.alarms import Alarm, Alarms, has_given_up, wrapped_jobs_in
from nodecheck.condor.job_runs import WRAPPER_SECONDS
from nodecheck.model.record import Record
from nodecheck.probes.condor.starters import is_a_jobs_log, read_last_runs
from nodecheck.system.files import read_head
from nodecheck.system.inotify import Inotify

# A signal that the parent does not heed yet stays pending, which is all the queue that is needed.
SIGNALS = {
    Alarm.JOB_ENDED: signal.SIGURG,
    Alarm.FAMILIAR: signal.SIGUSR1,
    Alarm.NEW: signal.SIGUSR2,
}
# A job writes dozens of lines, and one look serves for all of them. While jobs succeed, for more.
_BATCH_SECONDS, _CALM_BATCH_SECONDS = 2, 6
_TRUST_SECONDS = 300  # a wrapper that waits for its job must not cost a canary each time
_INTERPRETERS = ("sh", "bash", "python3")  # the name of a script that `env` has started


class WatchedLogs(Record):
    starters: str = ""  # the path with which each starter's log begins
    history: str = ""


def watch_logs(logs: WatchedLogs, parent: int) -> None:
    """Once the startd is gone, as its end of our output shows, it tells the parent to go too."""
    changes = Inotify({os.path.dirname(path) for path in (logs.starters, logs.history) if path})
    reader, events, alarm = _Reader(logs, changes), select.poll(), Alarm.NONE
    events.register(changes, select.POLLIN)
    events.register(1, 0)
    while 1 not in (ready := dict(events.poll(reader.patience))) and os.getppid() == parent:
        if ready:
            time.sleep(_CALM_BATCH_SECONDS if alarm is Alarm.JOB_ENDED else _BATCH_SECONDS)
        found = [reader.alarm_in(path) for path in (changes.written() if ready else ())]
        if (alarm := max([*found, reader.alarm_for_wrappers()])) and os.getppid() == parent:
            os.kill(parent, SIGNALS[alarm])
    if os.getppid() == parent:
        os.kill(parent, signal.SIGTERM)


class _Reader:
    def __init__(self, logs: WatchedLogs, changes: Inotify) -> None:
        self._logs, self._changes, self._alarms = logs, changes, Alarms()
        self._wrapped: deque[tuple[float, int, str]] = deque()  # when to look, at whom, for what
        self._trusts_wrappers_until = 0.0

    @property
    def patience(self) -> Optional[float]:
        """The milliseconds until a wrapper is to be looked at."""
        return max(0, self._wrapped[0][0] - time.monotonic()) * 1000 if self._wrapped else None

    def alarm_in(self, path: str) -> Alarm:
        if path == os.path.normpath(self._logs.history):
            return self._alarms.in_history(self._changes.added_to(path))
        if not is_a_jobs_log(path, os.path.normpath(self._logs.starters)):
            return Alarm.NONE
        added, now = self._changes.added_to(path), time.monotonic()
        self._wrapped += ((now + WRAPPER_SECONDS, *job) for job in wrapped_jobs_in(added))
        alarm = self._alarms.in_starter_log(added, now)
        if has_given_up(added):
            with suppress(OSError):
                return max(alarm, self._alarms.for_failed_start(read_last_runs(path, wanted=1)))
        return alarm

    def alarm_for_wrappers(self) -> Alarm:
        """One that is still there may hang, or may only wait for its job. A canary will tell."""
        alarm = Alarm.NONE
        while self.patience == 0:
            _, pid, wrapper = self._wrapped.popleft()
            name = read_head(f"/proc/{pid}/comm", 99).strip()
            is_the_wrapper = os.path.basename(wrapper).startswith(name) or name in _INTERPRETERS
            if name and is_the_wrapper and time.monotonic() > self._trusts_wrappers_until:
                alarm = Alarm.FAMILIAR
                self._trusts_wrappers_until = time.monotonic() + _TRUST_SECONDS
        return alarm
