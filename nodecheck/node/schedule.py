"""When the watching hook looks next. No I/O: times are those of a monotonic clock."""

from nodecheck.condor.alarms import Alarm
from nodecheck.model.record import Record

_RECHECK_SECONDS, _LEAST_GAP_SECONDS = 25, 1
# Failing jobs may cost this share of a core. A new kind of failure may borrow from the future:
# enough for the looks that it takes to close a node, however slow the node is.
_SHARE_OF_A_CORE, _CREDIT_SECONDS, _CREDIT_LOOKS = 0.005, 120, 4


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
        self._began = self._ended = self._paid_for_until = self._price = 0.0

    def note_a_run(self, began: float, ended: float, cpu_seconds: float, was_alarmed: bool) -> None:
        self._began, self._ended = began, ended
        if was_alarmed:
            self._price = cpu_seconds / _SHARE_OF_A_CORE
            self._paid_for_until = max(self._paid_for_until, began) + self._price

    def forgive(self) -> None:
        """The alarms were right, so the next fault must not wait for them to be paid off."""
        self._paid_for_until = 0

    def next_run(self, hints: NextRunHints) -> float:
        due = max(self._began + hints.period, self._ended + _LEAST_GAP_SECONDS)
        return min(due, self._ended + _RECHECK_SECONDS) if hints.is_closed else due

    def heeds_from(self, hints: NextRunHints) -> dict[Alarm, float]:
        """When each alarm may bring the next run forward."""
        if hints.is_closed_to_all:
            return {}
        soonest = self._ended + _LEAST_GAP_SECONDS
        credit = max(_CREDIT_SECONDS, _CREDIT_LOOKS * self._price)
        times = {
            Alarm.NEW: max(soonest, self._paid_for_until - credit),
            Alarm.FAMILIAR: max(soonest, self._paid_for_until),
        }
        if hints.awaits_a_job:
            times[Alarm.JOB_ENDED] = times[Alarm.FAMILIAR]
        return times
