"""Reads a canary's fate from what its starter printed."""

import os
import re
from contextlib import suppress
from typing import Optional

from nodecheck.condor.starter_log import EXITED, failure_in, status_of
from nodecheck.model.record import replace
from nodecheck.model.text import last_words, one_line
from nodecheck.probes.canary.job import BASH_RAN, LOG_MARK, PROOF_STATUS, SH_RAN, CanaryJob
from nodecheck.probes.canary.ledger import Fate, Outcome
from nodecheck.system.mounts import is_within
from nodecheck.system.programs import Output

_LOG_LINE = rf"{LOG_MARK} ?\(pid:\d+\) ?(.*)\n?"
_MAX_PATHS = 4


def outcome_of(job: CanaryJob, said: Output, in_time: bool, status_proves: bool) -> Outcome:
    """The starter exits 0 when the job never started, and so can a wrapper."""
    messages = [line.strip() for line in re.findall(_LOG_LINE, said.stderr)]
    exited = re.search(EXITED, said.stderr)
    status = status_of(exited) if exited else None
    printed = said.stdout + "\n" + re.sub(_LOG_LINE, "", said.stderr[: exited and exited.start()])
    has_run = BASH_RAN in printed or (status_proves and status == PROOF_STATUS)
    if has_run and (exited or in_time):
        return Outcome(Fate.RAN, job.owner)
    words = last_words(printed.replace(SH_RAN, "").replace(BASH_RAN, ""))
    if exited:
        fate = Fate.NO_BASH if SH_RAN in printed else Fate.NOT_RUN
        return _with_files(Outcome(fate, job.owner, status, words), job)
    if not in_time:
        return Outcome(Fate.HUNG, job.owner, words=_where_it_hung(messages, words))
    failure = failure_in(messages, {name.rpartition(".")[2] for name in job.config.sources})
    if messages:  # the hook that it names is ours, which ran the site's
        words = failure.words.replace("PREPARE_JOB (sh)", "the prepare hook")
    words = words or f"it ended with status {said.status}, and said nothing"
    return _with_files(Outcome(Fate.NOT_STARTED, job.owner, None, words, failure.knob), job)


def _where_it_hung(messages: list[str], words: str) -> str:
    last = messages[-1] if messages else ""
    if "PREPARE_JOB" in last:
        return "in the prepare hook"
    if any("Create_Process succeeded" in line for line in messages):
        return f"after its start, saying {words}" if words else "after its start"
    return one_line(f"in the starter, after: {last}", 200) if last else "in the starter"


def _with_files(outcome: Outcome, job: CanaryJob) -> Outcome:
    """Adds the state of the files that its words name, other than the job's or its account's."""
    named = dict.fromkeys(re.findall(r"(?<![\w/.:])/[\w.+@/-]*[\w+]", outcome.words))
    own = (job.execute, os.path.expanduser(f"~{job.owner}").rstrip("/") or job.execute)
    paths = [path for path in named if not any(is_within(path, one) for one in own)][:_MAX_PATHS]
    misses_a_file = re.search("(?i)no such file|not found|not exist|cannot find", outcome.words)
    return replace(
        outcome,
        words=re.sub(rf"{re.escape(job.execute)}/+dir_\d+(/scratch)?/", "", outcome.words),
        missing=tuple(path for path in paths if misses_a_file and _changed(path) is None),
        touched=max(map(_changed_nearby, paths), default=0),
    )


def _changed(path: str) -> Optional[float]:
    with suppress(FileNotFoundError, NotADirectoryError):
        with suppress(PermissionError):
            return os.stat(path).st_ctime
        return 0
    return None


def _changed_nearby(path: str) -> float:
    changed = _changed(path)
    return _changed_nearby(os.path.dirname(path)) if changed is None else changed
