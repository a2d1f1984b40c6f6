"""The attempts that users' event logs tell of."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from typing import Optional

from nodecheck.condor import events
from nodecheck.condor.attempts import (
    SITE_ATTRIBUTES,
    Clue,
    ExecutePoint,
    JobAttempt,
    Seat,
    seat_at,
    work_of,
)
from nodecheck.condor.events import Event
from nodecheck.condor.job_outcome import (
    SETTLED_SECONDS,
    VACATED_BY_AN_ERROR,
    JobOutcome,
    outcome_of_exit,
    outcome_of_vacating,
)
from nodecheck.condor.logs import time_of
from nodecheck.model.record import Record, replace

_ENDINGS = (events.EVICTED, events.ENDED, events.SHADOW_FAILED, events.HELD, events.LOST)
_STEPS = (events.TRANSFER, events.EXECUTING, events.REMOTE_ERROR, events.DISCONNECTED)
_WANTED = {*_ENDINGS, *_STEPS, events.RECONNECTED, events.SUSPENDED, events.REMOVED}
_MACHINE = r"(?:SlotName:|Error from(?: starter on)?|reconnect to) [^@\s]{,99}@([\w.@-]{,300}\w)"
_ADDRESS = r"(?:host:|reconnect to \S{,400}) <\[?([\d.]{7,15}(?=:)|[\da-fA-F:]{2,39}(?=\]))"
_FEWEST_OF_A_STAGE = 3

JobKey = tuple[int, int]


class _Stay(Record):
    """A job's time on a node, so far."""

    began: int
    owner: str
    seat: Optional[Seat] = None
    started: bool = False
    error: Optional[Event] = None
    error_code: int = 0
    last_heard: int = 0  # while it is disconnected
    was_suspended: bool = False


class LogFollower:
    """Takes the logs piece by piece, the oldest first. A job can go on in the next file."""

    def __init__(self) -> None:
        self.latest = 0  # the time of the last event
        self._stays: dict[JobKey, _Stay] = {}
        self._stages: dict[int, str] = {}  # of a DAG's clusters: the node's name, less its numbers

    def read(self, text: str, owner: str, written: float) -> Iterator[JobAttempt]:
        """Those that end in these whole events. `written` is when the file last was."""
        for found in re.finditer(events.EVENT, text):
            code, job, body = int(found[1]), (int(found[2]), int(found[3])), found[5][:8000]
            if code == events.SUBMITTED and (name := re.search(r"DAG Node: (.{1,200})", body)):
                self._stages[job[0]] = work_of(owner, re.sub(r"\d+", "", name[1])).program
            elif code in _WANTED and not events.is_a_mere_remark(found[4], body):
                head = _with_a_year(found[4][:2000], written)
                event = events.parse_event(code, head, body)
                self.latest = max(self.latest, int(event.time))
                yield from self._follow(job, event, f"{head}\n{body}", owner)

    @property
    def busy_nodes(self) -> set[ExecutePoint]:
        return {stay.seat.node for stay in self._stays.values() if stay.seat}

    def unfinished(self, now: int) -> Iterator[JobAttempt]:
        for job, stay in self._stays.items():
            is_cut_off = stay.last_heard and now - stay.last_heard > SETTLED_SECONDS
            outcome = JobOutcome.CUT_OFF if is_cut_off else JobOutcome.UNDER_WAY
            until = (stay.last_heard or now) if stay.started else stay.began
            yield from self._attempt(job, stay, until, outcome, Clue())

    def _follow(self, job: JobKey, event: Event, text: str, owner: str) -> Iterator[JobAttempt]:
        now, stay = int(event.time), self._stays.pop(job, None)
        if not stay and event.code not in (*_STEPS, events.SHADOW_FAILED, events.LOST):
            return  # such as the hold that follows an eviction
        stay = stay or _Stay(now, owner)
        if event.code == events.EXECUTING:
            stay = _Stay(now, owner, _seat_in(event, text), started=True)
        elif not stay.seat:
            stay = replace(stay, seat=_seat_in(event, text))
        if event.code in (*_ENDINGS, events.REMOVED):
            yield from self._attempt(job, stay, now, *_ending(stay, event, text))
            return
        if event.code == events.REMOTE_ERROR:
            stay = replace(stay, error=event, error_code=_code_in(text))
        elif event.code in (events.DISCONNECTED, events.RECONNECTED):
            stay = replace(stay, last_heard=now if event.code == events.DISCONNECTED else 0)
        elif event.code == events.SUSPENDED:
            stay = replace(stay, was_suspended=True)
        self._stays[job] = stay

    def _attempt(
        self, job: JobKey, stay: _Stay, until: int, outcome: JobOutcome, clue: Clue
    ) -> Iterator[JobAttempt]:
        if stay.seat and stay.began and not stay.was_suspended:
            work, seconds = work_of(stay.owner, self._stages.get(job[0], "")), until - stay.began
            yield JobAttempt(work, *job, stay.seat, stay.began, max(0, seconds), outcome, clue)


def first_time_in(log: str, written: float) -> float:
    found = re.search(events.EVENT, log)
    return time_of(_with_a_year(found[4], written)) if found else 0


def with_rare_stages_joined(attempts: list[JobAttempt]) -> list[JobAttempt]:
    """Where a DAG's names tell nothing, such as A, B and C, all its nodes count as alike."""
    sizes = Counter(one.work for one in attempts)
    rare = {work: work_of(work.owner, "") for work, n in sizes.items() if n < _FEWEST_OF_A_STAGE}
    return [replace(one, work=rare[one.work]) if one.work in rare else one for one in attempts]


def _ending(stay: _Stay, event: Event, text: str) -> tuple[JobOutcome, Clue]:
    seconds = event.time - stay.began
    if event.status is not None:
        return outcome_of_exit(event.status, seconds), Clue(event.status or None)
    if event.code == events.HELD and "OnExitHold" in event.words:
        return outcome_of_exit(1, seconds), Clue(words=event.words)
    words = event.words if event.code != events.REMOVED else ""
    words = words or (stay.error.words if stay.error else "")
    has_an_error = stay.error or events.is_an_error(event)
    code = _code_in(text) or stay.error_code or (VACATED_BY_AN_ERROR if has_an_error else 0)
    return outcome_of_vacating(code, stay.started, words), Clue(words=words)


def _code_in(text: str) -> int:
    found = re.search(r"(?am)(?:^\s|evicted\. )Code (\d{1,9}) Subcode", text)
    return int(found[1]) if found else 0


def _seat_in(event: Event, text: str) -> Optional[Seat]:
    machine, address = (_first(pattern, text) for pattern in (_MACHINE, _ADDRESS))
    sites = (_first(rf'\t{name} = "(.*)"', text) for name in SITE_ATTRIBUTES)
    site, card = next(filter(None, sites), ""), _first(r'\tAssignedGPUs = [^"\n]*"(.*)"', text)
    name = machine or event.host or address
    return seat_at(name, site, address, card) if name else None


def _first(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.ASCII)
    return found[1] if found else ""


def _with_a_year(head: str, written: float) -> str:
    """The legacy format has none."""
    if not re.match(r"(?a)\d\d/\d\d ", head):
        return head
    last = time.localtime(written + 86400)
    year = last.tm_year if head[:5] <= time.strftime("%m/%d", last) else last.tm_year - 1
    return f"{year}-{head[:2]}-{head[3:]}"
