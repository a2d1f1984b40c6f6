"""A job's event log, on the access point: how far the job got, and what stopped it where."""

import re
from collections.abc import Iterator
from typing import Optional

from nodecheck.condor.job_outcome import (
    Blame,
    Failure,
    JobRun,
    is_vacated_by_choice,
    is_vacated_by_error,
)
from nodecheck.condor.logs import time_of
from nodecheck.model.record import Record
from nodecheck.model.text import one_line, without_secrets

EXECUTING, EVICTED, ENDED, SHADOW_FAILED, REMOVED, HELD = 1, 4, 5, 7, 9, 12
REMOTE_ERROR, LOST, TRANSFER = 21, 24, 40
SUBMITTED, SUSPENDED, DISCONNECTED, RECONNECTED = 0, 10, 22, 23
_AT_ONCE_SECONDS = 10
EVENT = r"(?am)^(\d{3}) \((\d{1,10})\.(\d{1,10})\.\d+\) (.*)\n((?:[ \t].*\n|\n)*)\.\.\.$"
_HOST = r"(?:SlotName:|Error from(?: starter on)?|reconnect to) \S*@([\w.-]*\w)|[?&]alias=([\w.-]+)"
_REMARK = r":\d\d\S* (?:Warning|Message) from"
# The starter reports a VM that did not start as a remark, and before 25 with no code.
_FAILURE_IN_A_REMARK = r"(?m)^\s*(Code 1020 |An internal error prevented HTCondor)"
_BOOKKEEPING = r"\(\d\) |Code \d|Usr |\d+ +- |Partitionable|.* : |Can not reconnect"


class Event(Record):
    code: int
    time: float  # 0 where the log has no year
    host: str
    words: str
    status: Optional[int] = None  # with which the job ended; negative for a signal
    vacate_code: int = 0  # of an eviction, if the log gives one


def events_of(log: str, cluster: int) -> dict[int, list[Event]]:
    """By the number of each job in the cluster."""
    events: dict[int, list[Event]] = {}
    for code, its_cluster, process, head, body in re.findall(EVENT, log):
        if int(its_cluster) == cluster and not is_a_mere_remark(head, body):
            events.setdefault(int(process), []).append(parse_event(int(code), head, body))
    return events


def is_a_mere_remark(head: str, body: str) -> bool:
    """Such as the message of a prepare hook that has let the job by."""
    return bool(re.search(_REMARK, head)) and not re.search(_FAILURE_IN_A_REMARK, body[:8000])


def parse_event(code: int, head: str, body: str) -> Event:
    host = re.search(_HOST, f"{body}{head}", re.ASCII) if code else None
    lines = (line.strip().removeprefix("Reason: ") for line in body[:8000].split("\n"))
    words = next((line for line in lines if line and not re.match(_BOOKKEEPING, line[:40])), "")
    ending = re.search(r"termination \((return value|signal) (\d{1,9})\)", body)
    status = int(ending[2]) * (-1 if ending[1] == "signal" else 1) if ending else None
    vacated = re.search(r"evicted\. Code (\d{1,9})", head)
    name = (host[1] or host[2]) if host else ""
    vacate_code = int(vacated[1]) if vacated else 0
    return Event(code, time_of(head), name, quotable(words), status, vacate_code)


def quotable(words: str) -> str:
    return one_line(without_secrets(re.sub(r"^Error from \S+: ", "", words[:2000])), 400)


def lost_runs(events: list[Event]) -> list[JobRun]:
    """The tries that a node ended with an error, since the job last got anywhere."""
    found: list[JobRun] = []
    for attempt in _split_attempts(events):
        errors = [one for one in attempt if is_an_error(one)]
        host = next((one.host for one in reversed(attempt) if one.host), "")
        if errors:
            failure = Failure(Blame.UNCLEAR, errors[0].words)
            found.append(JobRun(attempt[0].time, errors[0].time, failure=failure, host=host))
        elif attempt[0].code in (TRANSFER, EXECUTING) and attempt[-1].code in (EVICTED, ENDED):
            found = found if _was_removed_at_once(attempt, events) else []
    return found


def _was_removed_at_once(attempt: list[Event], events: list[Event]) -> bool:
    """Then it has not shown that the job can get anywhere."""
    is_the_last = events[-1].code == REMOVED and events[-2] is attempt[-1]
    return is_the_last and attempt[-1].time - attempt[0].time < _AT_ONCE_SECONDS


def is_an_error(event: Event) -> bool:
    if event.code == EVICTED:
        if is_vacated_by_choice(event.vacate_code):
            return False
        is_worded_so = bool(re.search(r"(?i)error|fail", event.words))
        return is_worded_so or is_vacated_by_error(event.vacate_code)
    return event.code in (REMOTE_ERROR, LOST, SHADOW_FAILED)


def _split_attempts(events: list[Event]) -> Iterator[list[Event]]:
    """The events of each try. An eviction or a hold belongs to the error before it."""
    attempt: list[Event] = []
    for event in (one for one in events if one.code not in (SUBMITTED, REMOVED)):
        is_over = attempt and attempt[-1].code in (EVICTED, ENDED, HELD, LOST, SHADOW_FAILED)
        if is_over and event.code not in (EVICTED, HELD):
            yield attempt
            attempt = []
        attempt.append(event)
    if attempt:
        yield attempt
