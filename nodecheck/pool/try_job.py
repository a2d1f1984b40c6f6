"""For `try` and `diff`: submits one job for each host, follows them, and always removes them."""

import os
import re
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from nodecheck.condor.events import Event, events_of
from nodecheck.condor.knobs import Config
from nodecheck.gather.worker import STOP_SIGNALS
from nodecheck.model.facts import NoFact, Unavailable
from nodecheck.model.finding import Status
from nodecheck.pool import trial
from nodecheck.pool.cause import Answer
from nodecheck.pool.job import JobId
from nodecheck.pool.past import MAX_LOG_BYTES
from nodecheck.pool.trial import Errand, Visit
from nodecheck.pool.why import explain_job
from nodecheck.probes.condor.tools import run_tool
from nodecheck.system.files import read_tail

_POLL_SECONDS, _TOOL_SECONDS = 0.25, 30
# After this long, a job that is still idle is worth a look: a closed gate need not be waited out.
_FIRST_LOOK_SECONDS, _LOOK_SECONDS = 10, 20


def send(
    errand: Errand, hosts: list[str], seconds: float, progress: Callable[[int, int], None]
) -> list[Visit]:
    """Raises Unavailable if the jobs cannot be submitted."""
    began = time.monotonic()
    last_look = began + max(seconds * 0.6, seconds - _LOOK_SECONDS)
    with (
        tempfile.TemporaryDirectory(prefix="nodecheck-try-") as folder,
        _submitted(folder, errand, trial.description(folder, hosts, errand, seconds)) as cluster,
    ):
        jobs = _Jobs(folder, cluster, len(hosts), progress)
        for look in sorted({min(began + _FIRST_LOOK_SECONDS, last_look), last_look}):
            jobs.follow(until=look)
            jobs.ask_about_the_idle(began + seconds)
        jobs.follow(until=began + seconds)
        return [jobs.visit(number, host) for number, host in enumerate(hosts)]


class _Jobs:
    def __init__(
        self, folder: str, cluster: int, total: int, progress: Callable[[int, int], None]
    ) -> None:
        self.folder, self.cluster, self.progress = folder, cluster, progress
        self.logs: dict[int, list[Event]] = {number: [] for number in range(total)}
        self.answers: dict[int, Answer] = {}  # of those that were idle

    def follow(self, until: float) -> None:
        while True:
            self.logs |= events_of(self._read(trial.LOG_NAME), self.cluster)
            pending = self._pending()
            self.progress(len(self.logs) - len(pending), len(self.logs))
            if not pending or time.monotonic() >= until:
                return
            time.sleep(_POLL_SECONDS)

    def ask_about_the_idle(self, end: float) -> None:
        idle = [n for n in self._pending() if not trial.has_reached_a_node(self.logs[n])]
        for number in idle:
            if (left := min(_LOOK_SECONDS, end - time.monotonic())) > 0:
                with suppress(NoFact):
                    self.answers[number] = explain_job(JobId(self.cluster, number), left)[1]

    def visit(self, number: int, host: str) -> Visit:
        log, job = self.logs[number], f"{self.cluster}.{number}"
        if trial.is_over(log) or trial.has_reached_a_node(log):
            return Visit(host, job, log, self._read(f"{number}.out"), self._read(f"{number}.err"))
        unasked = Answer(Status.UNKNOWN, "there was no time to ask why")
        return Visit(host, job, log, why_idle=self.answers.get(number, unasked))

    def _pending(self) -> list[int]:
        hopeless = {n for n, answer in self.answers.items() if answer.stays_idle}
        return [
            number
            for number, log in self.logs.items()
            if not trial.is_over(log) and (number not in hopeless or trial.has_reached_a_node(log))
        ]

    def _read(self, name: str) -> str:
        with suppress(OSError):
            return read_tail(f"{self.folder}/{name}", MAX_LOG_BYTES)
        return ""


@contextmanager
def _submitted(folder: str, errand: Errand, description: str) -> Iterator[int]:
    for name, text in ((trial.SCRIPT_NAME, errand.script), ("submit", description)):
        with open(f"{folder}/{name}", "w") as file:
            file.write(text)
    os.chmod(f"{folder}/{trial.SCRIPT_NAME}", 0o755)
    try:
        said = _tool("condor_submit", "-terse", f"{folder}/submit")
        if not (cluster := re.search(r"(?m)^(\d+)\.0 - ", said)):
            raise Unavailable(f"condor_submit queued no job: {said}")
        yield int(cluster[1])
    finally:
        _remove_the_jobs_of(folder)


def _remove_the_jobs_of(folder: str) -> None:
    """By their folder, which also finds those of a submission that was interrupted."""
    ours = ("-constraint", f'NodeCheckTry =?= true && Iwd == "{folder}"')
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    with suppress(NoFact):  # there is none left
        _tool("condor_rm", *ours)
        _tool("condor_rm", "-forcex", *ours)
    signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _tool(name: str, *arguments: str) -> str:
    try:
        said = run_tool(Config({}), name, *arguments, patience=_TOOL_SECONDS)
    except TimeoutError:
        raise Unavailable(f"no answer from {name} in {_TOOL_SECONDS} s") from None
    except OSError as error:
        raise Unavailable(f"cannot run {name}: {error.strerror}") from None
    if said.status:
        raise Unavailable(f"{name} failed: {said.complaint}")
    return said.stdout
