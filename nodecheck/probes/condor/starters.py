"""Reads what the most recent jobs' starters logged."""

import os
import time
from contextlib import suppress

from msgspec.structs import astuple

from nodecheck.condor import logs
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import NotApplicable
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.system.files import read_tail

MAX_LOGS, MAX_LOG_BYTES = 16, 64 * 1024
_DAY = 86400


class Starters(Record):
    runs: list[logs.StarterRun]  # of the last day, oldest first
    time: float = 0

    @property
    def access_points(self) -> list[str]:
        """The latest few hosts that sent jobs."""
        named = (run.access_point for run in reversed(self.runs) if run.access_point)
        return list(dict.fromkeys(named))[:4]


@probe(deadline=2, stretches=False, quick=True)
def read_starter_logs(config: Config) -> Starters:
    """the starters' logs"""
    now = time.time()
    runs: list[logs.StarterRun] = []
    try:
        for path in _newest_logs(config.text("STARTER_LOG"), since=now - _DAY):
            with suppress(FileNotFoundError):  # it has just been rotated
                runs += logs.starter_runs(read_tail(path, MAX_LOG_BYTES), path)
    except OSError as error:
        raise NotApplicable(f"cannot read {error.filename}: {error.strerror}") from None
    return Starters(sorted((run for run in runs if now - run.time < _DAY), key=astuple), now)


def _newest_logs(starter_log: str, since: float) -> list[str]:
    folder, name = os.path.split(starter_log)
    dated = []
    for entry in os.scandir(folder):
        if entry.name.startswith(f"{name}.slot") and not entry.name.endswith(".old"):
            with suppress(FileNotFoundError):
                dated.append((entry.stat().st_mtime, entry.path))
    return [path for modified, path in sorted(dated)[-MAX_LOGS:] if modified > since]
