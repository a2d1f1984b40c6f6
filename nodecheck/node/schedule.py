"""When the watching hook runs next. No I/O: times are those of a monotonic clock."""

from nodecheck.condor.alarms import Alarm
from nodecheck.model.record import Record

_RECHECK_SECONDS, _LEAST_GAP_SECONDS = 25, 1
# Failing jobs get one run in this long. A new kind of failure gets a few at once, which is enough
# to close a node.
_ALARM_GAP_SECONDS, _BURST = 30, 4


class NextRunHints(Record):
    """What a run tells the watching hook about the time until the next."""

    period: int
    is_closed: bool = False  # to any kind of job, or perhaps so
    awaits_a_job: bool = False  # the end of any job may change the verdict
    is_closed_to_all: bool = False
    lacks_the_agent: bool = False
    maintenance_ends: int = 0  # some of it, by the calendar


class RunScheduler:
    def __init__(self) -> None:
        self._began = self._ended = self._alarms_until = 0.0

    def note_a_run(
        self, began: float, ended: float, was_alarmed: bool, hints: NextRunHints
    ) -> None:
        self._began, self._ended = began, ended
        if hints.is_closed_to_all:  # the alarms were right, so the next fault must not wait
            self._alarms_until = 0
        elif was_alarmed:
            self._alarms_until = max(self._alarms_until, began) + _ALARM_GAP_SECONDS

    def next_run(self, hints: NextRunHints) -> float:
        due = max(self._began + hints.period, self._ended + _LEAST_GAP_SECONDS)
        return min(due, self._ended + _RECHECK_SECONDS) if hints.is_closed else due

    def heeds_from(self, hints: NextRunHints) -> dict[Alarm, float]:
        """When each alarm may bring the next run forward."""
        if hints.is_closed_to_all:
            return {}
        soonest = self._ended + _LEAST_GAP_SECONDS
        times = {
            Alarm.NEW: max(soonest, self._alarms_until - _BURST * _ALARM_GAP_SECONDS),
            Alarm.FAMILIAR: max(soonest, self._alarms_until),
        }
        if hints.awaits_a_job:
            times[Alarm.JOB_ENDED] = times[Alarm.FAMILIAR]
        return times
