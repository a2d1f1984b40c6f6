"""Reads attempts from jobs' event logs."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, takewhile
from operator import attrgetter

from nodecheck.condor.attempts import ExecutePoint, JobAttempt, sort_as_submitted
from nodecheck.condor.events import EVENT
from nodecheck.condor.job_outcome import JobOutcome
from nodecheck.condor.log_attempts import LogFollower, first_time_in, with_rare_stages_joined
from nodecheck.model.facts import Unavailable
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.model.text import count, listing
from nodecheck.pool.past import MAX_LOG_BYTES
from nodecheck.pool.suspects.reading import Counting, Reading
from nodecheck.system.accounts import name_of_account
from nodecheck.system.files import read_tail

_BLOCK = 2**20  # characters; no event is as long
_END_OF_AN_EVENT = "\n...\n"


class Restarted(Record):
    last_attempts: dict[str, list[JobAttempt]]  # by the path of their jobs' log


class LoggedAttempts(Record):
    attempts: list[JobAttempt]


@probe(deadline=15)
def read_earlier_attempts(restarted: Restarted) -> LoggedAttempts:
    """the jobs' logs"""
    found, give_up = [], time.monotonic() + 10
    for path in takewhile(lambda _: time.monotonic() < give_up, restarted.last_attempts):
        last = {one.job: one for one in restarted.last_attempts[path]}
        with suppress(OSError, ValueError):
            for one in LogFollower().read(read_tail(path, MAX_LOG_BYTES), "", time.time()):
                # The log and the ad time one attempt a little differently.
                if one.job in last and one.ended < last[one.job].began:
                    found.append(replace(one, work=last[one.job].work))
    return LoggedAttempts(found)


def read_logs(paths: Sequence[str], since: int, seconds: float, counting: Counting) -> Reading:
    """Raises Unavailable if none of the files is an event log that can be read."""
    give_up, problems = time.monotonic() + seconds, {}
    starts = {}
    for path in paths:
        try:
            starts[path] = _first_time(path)
        except (OSError, Unavailable) as error:
            problems[path] = f"{path}: {getattr(error, 'strerror', error)}"
    if not starts:
        raise Unavailable(listing(problems.values(), 3))
    notes = [f"Left out {listing(problems.values(), 3)}"] if problems else []
    follower, attempts, rest = LogFollower(), list[JobAttempt](), ""
    try:
        for path in sorted(starts, key=starts.__getitem__):
            status = os.stat(path)
            owner = name_of_account(status.st_uid)
            for text in _whole_events(path):
                attempts += follower.read(text, owner, status.st_mtime)
                rest = text.rpartition(_END_OF_AN_EVENT)[2]
                counting("the logs", len(attempts))
                if time.monotonic() > give_up:
                    raise TimeoutError(0, "the time ran out, which --timeout sets")
    except OSError as error:
        notes.append(f"Not all of {count(len(starts), 'log')} was read: {error.strerror}")
        rest = "unread"
    is_cut = rest.strip(". \n") or _stops_in_mid_flow(attempts, follower.busy_nodes)
    attempts += follower.unfinished(follower.latest if is_cut else int(time.time()))
    recent = [one for one in _each_once(attempts) if one.ended >= since]
    return Reading(with_rare_stages_joined(recent), tuple(notes), is_of_logs=True)


def _stops_in_mid_flow(attempts: Sequence[JobAttempt], busy: set[ExecutePoint]) -> bool:
    """Most nodes had ended jobs, and had more. It may be an old copy, so those need not hang."""
    nodes = busy | {one.seat.node for one in attempts}
    return 2 * len(busy & {one.seat.node for one in attempts if one.has_succeeded}) > len(nodes)


def _first_time(path: str) -> float:
    """Raises Unavailable if it is no event log."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise Unavailable("it is not a plain file")
    head = next(_whole_events(path), "")
    if re.search(EVENT, head) or not head.strip():
        return first_time_in(head, os.stat(path).st_mtime)
    if re.search(r"EventTypeNumber", head):
        raise Unavailable("it is in XML or JSON, and only HTCondor's usual format is read")
    if head.startswith("\x1f"):
        raise Unavailable("it is compressed; unpack it first")
    hint = "; give the DAG's .nodes.log" if re.search(r"\.dag(man\.out)?$", path) else ""
    raise Unavailable(f"it holds no job's event{hint}")


def _whole_events(path: str) -> Iterator[str]:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        rest = ""
        while block := file.read(_BLOCK):
            whole, end, rest = (rest + block).rpartition(_END_OF_AN_EVENT)
            if not end and len(rest) >= _BLOCK:
                whole, rest = rest, ""
            if whole:
                yield whole + end
        yield rest


def _each_once(attempts: list[JobAttempt]) -> Iterator[JobAttempt]:
    """A DAG's job is in the DAG's log and in its own, and one of the two may be cut short."""
    attempts.sort(key=lambda one: one.outcome is JobOutcome.UNDER_WAY)
    sort_as_submitted(attempts)
    return (next(same) for _, same in groupby(attempts, attrgetter("key", "seat.node")))
