"""Reads what became of the most recent jobs, in their starters' logs and the startd's history."""

import os
import time
from contextlib import suppress
from functools import partial

from nodecheck.condor import history
from nodecheck.condor.job_outcome import JobRun
from nodecheck.condor.job_runs import joined
from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import slot_types, type_of_slot
from nodecheck.condor.starter_log import BANNER, StarterRun, starter_runs
from nodecheck.model.facts import NotApplicable
from nodecheck.model.probe import AlreadyKnown, Target, probe
from nodecheck.model.record import Record
from nodecheck.system.accounts import account_named
from nodecheck.system.files import read_tail

MAX_LOGS, MAX_HISTORY_BYTES = 16, 256 * 1024
_TAILS_KIB, _RUNS_WANTED = (64, 512, 4096), 4
_DAY = 86400


class Starters(Record):
    runs: list[JobRun]  # of the last day, oldest first
    time: float = 0
    access_points: list[str] = []  # the latest few hosts that sent jobs
    complete_since: float = 0  # earlier jobs lie beyond the part of the history that is read


@probe(deadline=4, quick=True)
def read_starter_logs(config: Config) -> Starters:
    """the starters' logs"""
    now = time.time()
    knobs = {name.rpartition(".")[2] for name in config.sources}
    logged: list[StarterRun] = []
    try:
        for path in newest_logs(starter_log(config), since=now - _DAY):
            with suppress(FileNotFoundError):  # it has just been rotated
                logged += starter_runs(read_last_runs(path), path, knobs)
    except OSError as error:
        raise NotApplicable(f"cannot read {error.filename}: {error.strerror}") from None
    logged.sort(key=lambda run: run.began)
    senders = [run.access_point for run in reversed(logged) if now - run.began < _DAY]
    left, is_cut = _read_history(config)
    runs = joined(logged, left, partial(type_of_slot, slot_types(config)))
    recent = [run for run in runs if run.began <= now and now - (run.ended or run.began) < _DAY]
    complete_since = left[0].ended if left and is_cut else 0
    return Starters(recent, now, list(dict.fromkeys(filter(None, senders)))[:4], complete_since)


class RestoredAccounts(Record):
    names: list[str] = []  # that a starter did not find, and that are there now


def _if_any_was_missing(starters: Starters) -> Target:
    if not any(job.missing_account for job in starters.runs):
        raise AlreadyKnown(RestoredAccounts())
    return Target()


@probe(plan=_if_any_was_missing, deadline=2)
def find_restored_accounts(starters: Starters) -> RestoredAccounts:
    """the user database"""
    missing = {job.missing_account for job in starters.runs} - {""}
    return RestoredAccounts(sorted(filter(account_named, missing)))


def read_last_runs(path: str, wanted: int = _RUNS_WANTED) -> str:
    """The end of a starter's log. With D_ALL, one job fills the shortest tail many times."""
    for kib in _TAILS_KIB:
        tail = read_tail(path, kib * 1024)
        if tail.count(BANNER) >= wanted or os.stat(path).st_size <= kib * 1024:
            break
    return tail


def starter_log(config: Config) -> str:
    return config.text(config.for_starter("STARTER_LOG"))


def is_a_jobs_log(name: str, base: str) -> bool:
    """After the base comes the slot's name, the job's id or nothing, as the site chooses."""
    return f"{name}.".startswith(f"{base}.") and not name.endswith((".old", ".testing"))


def newest_logs(base: str, since: float) -> list[str]:
    folder, name = os.path.split(base)
    dated = []
    for entry in os.scandir(folder):
        if is_a_jobs_log(entry.name, name):
            with suppress(FileNotFoundError):
                dated.append((entry.stat().st_mtime, entry.path))
    return [path for modified, path in sorted(dated)[-MAX_LOGS:] if modified > since]


def _read_history(config: Config) -> tuple[list[history.HistoryEntry], bool]:
    """And whether there are earlier ones."""
    path = config.text("STARTD_HISTORY")
    try:
        tail = read_tail(path, MAX_HISTORY_BYTES)
        is_cut = os.stat(path).st_size > MAX_HISTORY_BYTES
    except OSError:  # a site can turn it off
        return [], False
    return list(history.entries_in(history.from_an_ads_start(tail) if is_cut else tail)), is_cut
