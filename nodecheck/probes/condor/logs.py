"""Reads the ends of the master's and the startd's logs."""

import time
from contextlib import suppress

from nodecheck.condor import logs
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import NotApplicable
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.system.files import read_tail

MAX_LOG_BYTES = 256 * 1024
_RECENT_SECONDS = 3600


class DaemonLogs(Record):
    exits: list[logs.Exit]  # abnormal ones, oldest first
    cannot_execute: list[str] = []  # the master's complaints since it last started a startd
    last_words: list[str] = []  # the startd's
    refused_claims: list[logs.LogEntry] = []  # when the startd last refused each address, lately
    updates_fail: bool = False  # the startd has lately failed to update a collector
    lvm_failed: bool = False  # it could not measure its volume group


@probe(deadline=5, quick=True)
def read_daemon_logs(config: Config) -> DaemonLogs:
    """the daemons' logs"""
    path = config.text("MASTER_LOG")
    try:
        master = logs.last_run(read_tail(path, MAX_LOG_BYTES))
    except OSError as error:
        raise NotApplicable(f"cannot read {path}: {error.strerror}") from None
    startd = ""
    with suppress(OSError):
        startd = read_tail(config.text("STARTD_LOG"), MAX_LOG_BYTES)
    since_start = master.rpartition('condor_startd", pid')[2]
    refusals = [entry.message for entry in logs.entries(since_start, "Cannot execute")]
    lately = time.time() - _RECENT_SECONDS
    failed_updates = logs.entries(logs.last_run(startd), "Failed to start non-blocking update")
    return DaemonLogs(
        logs.abnormal_exits(master),
        refusals,
        logs.last_words(startd),
        [claim for claim in logs.refused_claims(startd) if claim.time > lately],
        any(entry.time > lately or not entry.time for entry in failed_updates),
        "Failed to get LVM pool size" in logs.last_run(startd),
    )
