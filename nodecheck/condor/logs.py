"""What the daemons' logs say. Every line that leaves here has had its secrets removed."""

import re
import time
from collections.abc import Iterator

from nodecheck.model.record import Record
from nodecheck.model.text import one_line, without_secrets

_STAMP = re.compile(
    r"(?a)(?:(\d\d/\d\d/\d\d|\d{4}-\d\d-\d\d)[ T](\d\d):(\d\d):(\d\d)|\(?(\d{10}))\S* "
)
_EXIT = re.compile(r"The (\w+) \(pid \d+\) ((?:exited with|died due|was killed).*)")
_ORDERLY = "exited with status 0"


class LogEntry(Record):
    time: float  # 0 if the site's time format is not known
    message: str


class Exit(Record):
    time: float
    daemon: str
    how: str


def entries(log: str, containing: str) -> Iterator[LogEntry]:
    """The lines that match a pattern, oldest first."""
    last_start = -1
    for found in re.finditer(containing, log):
        start = log.rfind("\n", 0, found.start()) + 1
        if start != last_start:
            last_start = start
            end = log.find("\n", start)
            yield _parse_entry(log[start : end if end >= 0 else None][:2000])


def _parse_entry(line: str) -> LogEntry:
    stamp = _STAMP.match(line)
    message = line[stamp.end() :] if stamp else line
    return LogEntry(time_of(line), one_line(without_secrets(message), 300))


def time_of(line: str) -> float:
    """0 if the site's time format is not known."""
    stamp = _STAMP.match(line)
    if not stamp or stamp[5]:
        return int(stamp[5]) if stamp else 0
    first, second, third = map(int, re.split("[/-]", stamp[1]))
    date = (first, second, third) if "-" in stamp[1] else (2000 + third, first, second)
    hour, minute, second = map(int, stamp.groups()[1:4])
    return time.mktime((*date, hour, minute, second, 0, 0, -1))


def abnormal_exits(master_log: str) -> list[Exit]:
    found = ((entry, _EXIT.search(entry.message)) for entry in entries(master_log, r"\(pid \d"))
    return [
        Exit(entry.time, exit_[1].lower(), exit_[2])
        for entry, exit_ in found
        if exit_ and not exit_[2].startswith(_ORDERLY)
    ]


def last_run(log: str) -> str:
    """The part that the latest start of the daemon wrote."""
    return log[max(0, log.rfind(") STARTING UP")) :]


def last_words(start_log: str) -> list[str]:
    """The errors with which the latest startd gave up, if it did."""
    log = last_run(start_log)
    errors = entries(log, r"\bERROR[: ]|\tRequesting:|\tAvailable:")
    messages = [re.sub(r" at line \d+ in file \S+", "", entry.message) for entry in errors]
    if messages and 'ERROR "' in messages[-1]:
        return messages[-4:]
    # Of a slot type that it cannot read, it says so in a plain line, and exits.
    before, has_given_up, _ = log.rpartition("EXITING WITH STATUS 4")
    last_line = before.splitlines()[-2:-1] if has_given_up else []
    return [entry.message for line in last_line for entry in entries(line, ".")]


def refused_claims(start_log: str) -> list[LogEntry]:
    """The latest refusal of each host, with its address as the message."""
    denials = entries(last_run(start_log), r"PERMISSION DENIED .{,300}REQUEST_CLAIM")
    hosts = ((re.search(r"from host ([0-9A-Fa-f.:]+)", one.message), one.time) for one in denials)
    return list({host[1]: LogEntry(time, host[1]) for host, time in hosts if host}.values())
