"""`nodecheck guard`: the process that a schedd runs, and that stays."""

import gc
import os
import time
from contextlib import suppress

import nodecheck
from nodecheck.condor.attempts import JobAttempt
from nodecheck.condor.epochs import records_so_far
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import NoAnswer, Unavailable
from nodecheck.pool.guard import records
from nodecheck.pool.guard.access_point import OwnSchedd, attempts_in
from nodecheck.pool.guard.guard import Guard
from nodecheck.pool.guard.knobs import GuardKnobs, as_the_schedd_has_them, digest_of_the_files
from nodecheck.pool.guard.report import HEARTBEAT_SECONDS, GuardReport, for_the_schedd
from nodecheck.pool.guard.rule import ScheddsRule
from nodecheck.store import GUARD_REPORT
from nodecheck.system.files import stamps_of
from nodecheck.system.follow import FollowedFile

_GLANCE_SECONDS, _SAVING_SECONDS, _KNOBS_SECONDS = 0.1, 5, 30
_LOOKS_BACK_BYTES = 2 * 1024 * 1024


def run_guard() -> None:
    """Until the schedd ends it or is gone, or nodecheck is upgraded. The schedd starts it again."""
    gc.enable()
    folders = (os.environ.get(f"NODECHECK_CONDOR_{name}", "") for name in ("BIN", "SBIN"))
    os.environ["PATH"] = ":".join(filter(None, (*folders, os.environ.get("PATH", ""))))
    schedd, installed = os.getppid(), stamps_of([nodecheck.__file__])
    process = _GuardProcess()
    try:
        while os.getppid() == schedd and stamps_of([nodecheck.__file__]) == installed:
            process.step()
            _reap_children()
    finally:
        process.save()


def _reap_children() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


class _GuardProcess:
    def __init__(self) -> None:
        self._schedd = OwnSchedd()
        self._knobs, self._knobs_due = GuardKnobs(), 0.0
        self._epochs, self._unread = FollowedFile(""), b""
        self._troubles: dict[str, str] = {}
        self._configured: dict[str, str] = {}
        self._read_the_knobs()
        self._saved, self._saving_due = records.load_state(self._knobs.folder), 0.0
        self._guard = Guard(self._schedd, self._saved)
        self._rule, self._orders = ScheddsRule(self._knobs), records.Readmissions()
        self._published = GuardReport()

    def step(self) -> None:
        # A schedd tells its cron jobs of no reconfig, and ends none that the files have dropped.
        was_reconfigured = stamps_of([self._knobs.address_file]) != self._configured
        if (
            was_reconfigured and self._have_the_files_changed()
        ) or time.monotonic() >= self._knobs_due:
            self._read_the_knobs()
        if self._knobs.host and not self._knobs.is_installed:
            self._stand_by()
            return
        guard, ended = self._guard, self._ended()
        guard.enforces, guard.percent = self._knobs.enforces, self._knobs.percent
        if guard.step(ended, time.time()):
            self._readmit()
            self._rule.update(guard.exclusions, self._knobs, int(time.time()), self._publish)
            self._publish()
        if time.monotonic() >= self._saving_due:
            self.save()
        if len(ended) < 100:  # else it is behind
            time.sleep(_GLANCE_SECONDS)

    def save(self) -> None:
        self._saving_due = time.monotonic() + _SAVING_SECONDS
        if self._knobs.folder and (state := self._guard.state) != self._saved:
            try:
                records.save_state(self._knobs.folder, state)
                self._saved, self._troubles["saving"] = state, ""
            except OSError as error:
                self._troubles["saving"] = f"a restart would lose its exclusions: {error}"

    def _have_the_files_changed(self) -> bool:
        self._configured = stamps_of([self._knobs.address_file])
        with suppress(Unavailable):
            return digest_of_the_files() != self._knobs.digest
        return True

    def _read_the_knobs(self) -> None:
        self._knobs_due = float("inf")
        found = gather([GuardKnobs], [], _KNOBS_SECONDS)[GuardKnobs]
        if isinstance(found, NoAnswer):
            self._troubles["knobs"] = found.reason
            self._knobs_due = time.monotonic() + _KNOBS_SECONDS
        else:
            self._knobs, self._troubles["knobs"] = as_the_schedd_has_them(found), found.trouble
        self._configured = stamps_of([self._knobs.address_file])

    def _stand_by(self) -> None:
        if self._published.time:
            self._published = GuardReport()
            print(for_the_schedd(self._published), end="", flush=True)
        time.sleep(_SAVING_SECONDS)

    def _ended(self) -> list[JobAttempt]:
        try:
            if self._epochs.path != self._knobs.epochs:
                self._epochs.close()
                self._epochs, self._unread = FollowedFile(self._knobs.epochs), b""
                earlier = self._attempts_in(self._epochs.last_bytes(_LOOKS_BACK_BYTES))
                self._guard.remember(earlier, time.time())
            ended, self._troubles["epochs"] = self._attempts_in(self._epochs.read()), ""
        except OSError as error:
            ended, self._troubles["epochs"] = [], f"it sees no job end: {error}"
        return ended

    def _attempts_in(self, more: bytes) -> list[JobAttempt]:
        if not more:
            return []
        whole, self._unread = records_so_far(self._unread + more)
        return list(attempts_in(whole))

    def _readmit(self) -> None:
        if (orders := records.load_readmissions()) != self._orders:
            self._orders = orders
            for host, ordered in orders.hosts.items():
                self._guard.readmit(host, ordered)

    def _publish(self) -> None:
        """If there is more news than another job lost, or a sign of life is due."""
        report, last = self._report(), self._published
        is_fresh = 0 <= report.time - last.time < HEARTBEAT_SECONDS
        if not is_fresh or report.gist != last.gist:
            self._published = report
            GUARD_REPORT.save(report)
            print(for_the_schedd(report), end="", flush=True)

    def _report(self) -> GuardReport:
        guard = self._guard
        found = (f"{one.node.host}:{one.trouble.value}" for one in guard.suspects if one.goes_on)
        accused = (f"{one.host}:loses-jobs" for one in guard.exclusions)
        troubles = self._rule.trouble, *self._troubles.values(), self._schedd.trouble
        return GuardReport(
            guard.exclusions,
            guard.enforces,
            guard.most_out,
            trouble=next(filter(None, troubles), ""),
            until=self._rule.until,
            time=int(time.time()),
            suspects=sorted({*found, *accused}),
            host=self._knobs.host,
        )
