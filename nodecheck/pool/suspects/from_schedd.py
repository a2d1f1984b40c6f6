"""Reads attempts from a schedd: its queue, its record of each attempt, and its history."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Optional

from nodecheck.condor.ad_attempts import attempt_in, event_log_of
from nodecheck.condor.attempts import JobAttempt
from nodecheck.condor.job_outcome import JobOutcome
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import Unavailable, fact_in
from nodecheck.model.text import count, moment
from nodecheck.pool.job_records import JobList, job_records
from nodecheck.pool.queries import Site
from nodecheck.pool.suspects.from_logs import LoggedAttempts, Restarted
from nodecheck.pool.suspects.reading import ClueBudget, Counting, Reading

# The records are in the order written, and a job that stayed in the queue is written late.
_OLD_IN_A_ROW = 1000
_MOST_RESTARTED, _LOGS_SECONDS = 5000, 15
_TELL_EVERY = 1000
_HAS_MET_A_NODE = "RemoteHost =!= undefined || LastRemoteHost =!= undefined"


def read_schedd(site: Site, since: int, seconds: float, counting: Counting) -> Reading:
    """The attempts that ended after `since`, or the newest that can be read in `seconds`.

    Raises Unavailable if the schedd has not answered.
    """
    return _Reader(site, since, seconds, counting).read()


class _Reader:
    def __init__(self, site: Site, since: int, seconds: float, counting: Counting) -> None:
        self._site, self._since, self._counting = site, since, counting
        self._now, self._end = int(time.time()), time.monotonic() + seconds
        self._attempts: list[JobAttempt] = []
        self._notes: list[str] = []
        self._clues = ClueBudget()
        self._queued: dict[tuple[int, int, int], JobAttempt] = {}
        self._recorded = (0, 0)  # from when to when the schedd has a record of each attempt
        self._logs: dict[str, list[JobAttempt]] = defaultdict(list)  # the jobs' last attempts
        self._restarted = 0

    def read(self) -> Reading:
        try:
            queue = list(self._newest(JobList.QUEUE, self._since))
        except TimeoutError:
            raise Unavailable("the schedd did not list its queue in time") from None
        self._queued = {attempt.key: attempt for attempt, _ in queue}
        try:
            self._read_each_attempt()
            self._read_the_history()
        except (TimeoutError, Unavailable) as error:
            first = moment(min((one.ended for one in self._attempts), default=self._now))
            why = str(error) or "The time ran out"
            self._notes.append(f"Jobs that ended before {first} were not read. {why}")
        for attempt, log in queue:
            self._note_restarts(attempt, log)
        self._attempts += self._queued.values()
        self._read_the_logs()
        return Reading(self._attempts, tuple(self._notes))

    def _read_each_attempt(self) -> None:
        """A schedd need not keep these, and one that does not may answer with an error."""
        latest: OrderedDict[tuple[int, int, int], None] = OrderedDict()
        try:
            for attempt, _ in self._newest(JobList.EACH_ATTEMPT, 0):
                (first, last), ended = self._recorded, attempt.ended
                self._recorded = min(first or ended, ended), max(last, ended)
                if attempt.ended < self._since - 3600:
                    break
                # One that ends in a hold is written twice.
                if attempt.key not in latest and attempt.ended >= self._since:
                    self._keep(attempt)
                latest[attempt.key] = None
                if len(latest) > _OLD_IN_A_ROW:
                    latest.popitem(last=False)
        except Unavailable:
            return

    def _read_the_history(self) -> None:
        first, last = self._recorded
        since = max(last, self._since) if 0 < first < self._since else self._since
        for attempt, log in self._newest(JobList.HISTORY, since):
            if attempt.began > last or attempt.ended < first:
                self._keep(attempt)
                self._note_restarts(attempt, log)

    def _keep(self, attempt: JobAttempt) -> None:
        """It may have ended since the queue was read."""
        if self._queued and (queued := self._queued.get(attempt.key)):
            if queued.outcome is JobOutcome.HELD:
                return
            del self._queued[attempt.key]
        self._attempts.append(self._clues.trimmed(attempt))

    def _newest(self, kind: JobList, since: int) -> Iterator[tuple[JobAttempt, Optional[str]]]:
        """Each with its job's event log, if the job has been started before."""
        constraint = _HAS_MET_A_NODE if kind is JobList.QUEUE else "true"
        old = 0
        with closing(job_records(self._site, kind, constraint, self._end)) as ads:
            for number, ad in enumerate(ads):
                if not number % _TELL_EVERY:
                    self._counting(kind.value, len(self._attempts))
                if not (attempt := attempt_in(ad, self._now)):
                    continue
                old = old + 1 if attempt.ended < since else 0
                if not old:
                    yield attempt, event_log_of(ad) if (ad.NumShadowStarts or 0) > 1 else None
                elif old > _OLD_IN_A_ROW and kind is not JobList.QUEUE:
                    return

    def _note_restarts(self, attempt: JobAttempt, log: Optional[str]) -> None:
        """Where the schedd has kept only a job's last attempt, its event log has the others."""
        if log is not None and not 0 < self._recorded[0] <= attempt.began:
            self._restarted += 1
            if log and self._restarted <= _MOST_RESTARTED and not self._site.schedd:
                self._logs[log].append(attempt)

    def _read_the_logs(self) -> None:
        wanted = [LoggedAttempts] if self._logs else []
        facts = gather(wanted, [Restarted(dict(self._logs))], _LOGS_SECONDS)
        earlier = fact_in(facts, LoggedAttempts([])).attempts
        self._attempts += (one for one in earlier if one.ended >= self._since)
        unknown = self._restarted - len({one.job for one in earlier})
        if unknown and not any(self._recorded):
            self._notes.append(
                f"Only the last attempt is known of {count(unknown, 'job')} that had more. "
                "From HTCondor 23.8, JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history keeps each"
            )
