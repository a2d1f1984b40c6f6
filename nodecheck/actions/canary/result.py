"""Reads a canary's fate from what its starter printed."""

import os
import re
import stat
from contextlib import suppress

from nodecheck.actions.canary.job import BASH_RAN, LOG_MARK, PROOF_STATUS, SH_RAN, CanaryJob
from nodecheck.condor.starter_log import EXITED, failure_in, status_of
from nodecheck.model.record import replace
from nodecheck.model.text import last_words, one_line
from nodecheck.probes.canary.named_paths import paths_in
from nodecheck.probes.canary.state import CanaryResult, CanaryRun, WithScripts
from nodecheck.system.mounts import is_automounted, is_local, is_within, lineage, mount_of
from nodecheck.system.overlay import lacks_blocks, lacks_inodes
from nodecheck.system.programs import Output, is_a_program

_LOG_LINE = rf"{LOG_MARK} ?\(pid:\d+\) ?(.*)\n?"
_MAX_PATHS = 4
_NO_SUCH_FILE = "(?i)no such file|not found|not exist|cannot find|can.t cd"
# Of sockets, signals, privileges, automounts, and files that a user's overlay cannot copy.
_ERRORS_OF_CONTAINMENT = r"""(?ix)
    connection\ refused | (?:cannot|can.t|could\ not|failed\ to|unable\ to)\ connect | unreachable
    | no\ such\ process | operation\ not\ permitted | no\ new\ privileges | nosuid
    | too\ many\ levels | value\ too\ large | cross-device
"""


def outcome_of(job: CanaryJob, said: Output, in_time: bool, status_proves: bool) -> CanaryRun:
    run = _as_told(job, said, in_time, status_proves)
    if run.result is CanaryResult.RAN or job.with_scripts is not WithScripts.CONTAINED:
        return run
    return replace(run, may_be_misled=run.may_come_of(job.scripts.mount_tests))


def _as_told(job: CanaryJob, said: Output, in_time: bool, status_proves: bool) -> CanaryRun:
    """The starter exits 0 when the job never started, and so can a wrapper."""
    messages = [line.strip() for line in re.findall(_LOG_LINE, said.stderr)]
    exited = re.search(EXITED, said.stderr)
    status = status_of(exited) if exited else None
    printed = said.stdout + "\n" + re.sub(_LOG_LINE, "", said.stderr[: exited and exited.start()])
    has_run = BASH_RAN in printed or (status_proves and status == PROOF_STATUS)
    if has_run and (exited or in_time):
        return CanaryRun(CanaryResult.RAN, job.owner)
    words = last_words(printed.replace(SH_RAN, "").replace(BASH_RAN, ""))
    if exited:
        result = CanaryResult.NO_BASH if SH_RAN in printed else CanaryResult.NOT_RUN
        return _with_files(CanaryRun(result, job.owner, status, words), job)
    if not in_time:
        return CanaryRun(CanaryResult.HUNG, job.owner, words=_where_it_hung(messages, words))
    failure = failure_in(messages, {name.rpartition(".")[2] for name in job.config.sources})
    if messages:  # the hook that it names is ours, which ran the site's
        words = re.sub(r"PREPARE_JOB \((prepare\.)?sh\)", "the prepare hook", failure.words)
    words = words or f"it ended with status {said.status}, and said nothing"
    outcome = CanaryRun(CanaryResult.NOT_STARTED, job.owner, None, words, failure.knob)
    return _with_files(outcome, job)


def _where_it_hung(messages: list[str], words: str) -> str:
    last = messages[-1] if messages else ""
    if "PREPARE_JOB" in last:
        return "in the prepare hook"
    if any("Create_Process succeeded" in line for line in messages):
        return f"after its start, saying {words}" if words else "after its start"
    return one_line(f"in the starter, after: {last}", 200) if last else "in the starter"


def _with_files(outcome: CanaryRun, job: CanaryJob) -> CanaryRun:
    """Adds the state of the files that its words name, other than the job's or its account's."""
    in_words = paths_in(outcome.words)
    named = [path for path in in_words if not _is_in_its_folders(path, job)][:_MAX_PATHS]
    paths = [path for path in named if not _is_named_after_its_account(path, job)]
    misses_a_file = re.search(_NO_SUCH_FILE, outcome.words)
    missing = tuple(path for path in paths if misses_a_file and _is_missing(path))
    is_contained = job.with_scripts is WithScripts.CONTAINED
    return replace(
        outcome,
        words=re.sub(rf"{re.escape(job.execute)}/+dir_\d+(/scratch)?/", "", outcome.words),
        missing=missing,
        touched=max((_nearest(path).st_ctime for path in paths), default=0),
        met_the_containment=is_contained and _is_untrue_outside(outcome.words, named, job),
    )


def _is_in_its_folders(path: str, job: CanaryJob) -> bool:
    home = os.path.expanduser(f"~{job.owner}").rstrip("/") or job.execute
    return is_within(path, job.execute) or is_within(path, home)


def _is_named_after_its_account(path: str, job: CanaryJob) -> bool:
    """By a script, so a real job would look for another file."""
    has_its_name = job.with_scripts is not WithScripts.NO and job.owner in re.split("[/._-]", path)
    in_scripts = (*job.scripts.paths, *job.scripts.files)
    return has_its_name and not any(is_within(named, path) for named in in_scripts)


def _is_untrue_outside(words: str, paths: list[str], job: CanaryJob) -> bool:
    """Whether an error that a contained script met is one that a real job would be spared."""
    culprit = paths[-1] if paths else ""  # a shell names its script first
    if "Read-only file system" in words:
        return not any(map(_takes_no_writes, paths))
    if "No space left" in words:  # which seldom says where
        return not any(map(_takes_no_writes, filter(is_local, (*paths, *job.scripts.paths))))
    if re.search(_NO_SUCH_FILE, words):
        is_a_process = culprit.startswith("/proc/")
        return is_a_process or (is_automounted(culprit) and not _is_missing(culprit))
    if "ermission denied" in words and culprit:
        return culprit.startswith("/dev/") or _is_a_real_jobs(culprit, job.account.uid)
    return bool(re.search(_ERRORS_OF_CONTAINMENT, words))


def _is_a_real_jobs(path: str, own_uid: int) -> bool:
    """What a job made in a shared folder may be closed to the canary's account alone."""
    is_shared = (_nearest(one).st_mode & (stat.S_IWGRP | stat.S_IWOTH) for one in lineage(path))
    return _nearest(path).st_uid not in (0, own_uid) and any(is_shared)


def _takes_no_writes(path: str) -> bool:
    """The script itself may well be on such a disk, so a program does not count."""
    if is_a_program(path):
        return False
    with suppress(OSError):
        space = os.statvfs(mount_of(path).point)
        return bool(space.f_flag & os.ST_RDONLY) or lacks_blocks(space) or lacks_inodes(space)
    return False


def _is_missing(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, (FileNotFoundError, NotADirectoryError))
    return False


def _nearest(path: str) -> os.stat_result:
    """Of the path, or of the first folder above it that this account can see."""
    try:
        return os.stat(path)
    except OSError:
        return _nearest(os.path.dirname(path))
