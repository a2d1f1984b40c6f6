"""What the daemons' logs say. Every line that leaves here has had its secrets removed."""

import re
import time
from collections.abc import Iterator
from itertools import chain

from nodecheck.model.record import Record
from nodecheck.model.text import one_line, without_secrets

_STAMP = r"(?a)(?:(\d\d/\d\d/\d\d|\d{4}-\d\d-\d\d)[ T](\d\d):(\d\d):(\d\d)|\(?(\d{10}))\S* "
_EXIT = r"The (\w+) \(pid \d+\) ((?:exited with|died due|was killed).*)"
_JOBS_OWN_FAULT = (
    r"Create_Process\(.*failed: \(errno=(2|8|13):|as standard (in|out|err)|[Ff]ailed to transfer"
)
_ORDERLY = "exited with status 0"


class Entry(Record):
    time: float  # 0 if the site's time format is not known
    message: str


class Exit(Record):
    time: float
    daemon: str
    how: str


class StarterRun(Record):
    time: float
    log: str
    access_point: str = ""
    failure: str = ""  # why the starter itself gave up; a job's own exit status is no failure
    settled: bool = True  # the job has started, or never will


def entries(log: str, containing: str) -> Iterator[Entry]:
    """The lines that match a pattern, oldest first."""
    last_start = -1
    for found in re.finditer(containing, log):
        start = log.rfind("\n", 0, found.start()) + 1
        if start != last_start:
            last_start = start
            end = log.find("\n", start)
            yield _entry(log[start : end if end >= 0 else None][:2000])


def _entry(line: str) -> Entry:
    stamp = re.match(_STAMP, line)
    message = one_line(without_secrets(line[stamp.end() if stamp else 0 :]), 300)
    if not stamp or stamp[5]:
        return Entry(int(stamp[5]) if stamp else 0, message)
    first, second, third = map(int, re.split("[/-]", stamp[1]))
    date = (first, second, third) if "-" in stamp[1] else (2000 + third, first, second)
    hour, minute, second = map(int, stamp.groups()[1:4])
    return Entry(time.mktime((*date, hour, minute, second, 0, 0, -1)), message)


def abnormal_exits(master_log: str) -> list[Exit]:
    found = ((entry, re.search(_EXIT, entry.message)) for entry in entries(master_log, r"\(pid \d"))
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
    errors = entries(last_run(start_log), r"ERROR[: ]|\tRequesting:|\tAvailable:")
    messages = [re.sub(r" at line \d+ in file \S+", "", entry.message) for entry in errors]
    return messages[-4:] if messages and 'ERROR "' in messages[-1] else []


def refused_claims(start_log: str) -> list[Entry]:
    """The latest refusal of each host, with its address as the message."""
    denials = entries(last_run(start_log), r"PERMISSION DENIED .{,300}REQUEST_CLAIM")
    hosts = ((re.search(r"from host ([0-9A-Fa-f.:]+)", one.message), one.time) for one in denials)
    return list({host[1]: Entry(time, host[1]) for host, time in hosts if host}.values())


def starter_runs(starter_log: str, path: str) -> Iterator[StarterRun]:
    for text in re.split(r"(?m)^(?=.{,200}\(CONDOR_STARTER\) STARTING UP)", starter_log)[1:]:
        submitter = re.search(r'Submitting machine is "([\w.:-]{1,255})"', text, re.ASCII)
        started = "Create_Process succeeded" in text
        gave_up = re.search(r'ERROR "|Unable to start job|Failed to start job', text)
        failure = _first_error(text) if gave_up and not started else ""
        settled = bool(started or gave_up or "EXITING WITH STATUS" in text)
        began = _entry(text[:200].partition("\n")[0]).time
        yield StarterRun(began, path, submitter[1] if submitter else "", failure, settled)


def _first_error(run: str) -> str:
    """Nothing, if the job's own program or files are at fault."""
    if re.search(_JOBS_OWN_FAULT, run):
        return ""
    errors = chain(entries(run, r"\bERROR"), entries(run, r"[Ff]ailed to|[Cc]ouldn.t|Cannot|Can.t"))
    return next((re.sub(r"^\(pid:\d+\) +", "", error.message) for error in errors), "")
