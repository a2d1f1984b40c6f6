"""A child of the watching hook. It follows the jobs' logs, and signals when a job ends."""

import os
import select
import signal
import time
from contextlib import suppress

from nodecheck.condor.alarms import Alarm, Alarms, has_given_up
from nodecheck.model.record import Record
from nodecheck.probes.condor.starters import MAX_LOG_BYTES, is_a_jobs_log
from nodecheck.system.changes import Changes
from nodecheck.system.files import read_tail

# A signal that the parent does not heed yet stays pending, which is all the queue that is needed.
SIGNALS = {
    Alarm.JOB_ENDED: signal.SIGURG,
    Alarm.FAMILIAR: signal.SIGUSR1,
    Alarm.NEW: signal.SIGUSR2,
}
# A job writes dozens of lines, and one look serves for all of them. While jobs succeed, for more.
_BATCH_SECONDS, _CALM_BATCH_SECONDS = 2, 6


class Logs(Record):
    starters: str = ""  # the path with which each starter's log begins
    history: str = ""


def stand_guard(logs: Logs, parent: int) -> None:
    """Once the startd is gone, as its end of our output shows, it tells the parent to go too."""
    changes = Changes({os.path.dirname(path) for path in (logs.starters, logs.history) if path})
    alarms, events, alarm = Alarms(), select.poll(), Alarm.NONE
    events.register(changes, select.POLLIN)
    events.register(1, 0)
    while 1 not in dict(events.poll()) and os.getppid() == parent:
        time.sleep(_CALM_BATCH_SECONDS if alarm is Alarm.JOB_ENDED else _BATCH_SECONDS)
        found = (_alarm_in(path, logs, changes, alarms) for path in changes.written())
        if (alarm := max(found, default=Alarm.NONE)) and os.getppid() == parent:
            os.kill(parent, SIGNALS[alarm])
    if os.getppid() == parent:
        os.kill(parent, signal.SIGTERM)


def _alarm_in(path: str, logs: Logs, changes: Changes, alarms: Alarms) -> Alarm:
    if path == os.path.normpath(logs.history):
        return alarms.in_history(changes.added_to(path))
    if not is_a_jobs_log(path, os.path.normpath(logs.starters)):
        return Alarm.NONE
    added = changes.added_to(path)
    alarm = alarms.in_starter_log(added, time.monotonic())
    if has_given_up(added):
        with suppress(OSError):
            return max(alarm, alarms.for_failed_start(read_tail(path, MAX_LOG_BYTES // 4)))
    return alarm
