"""`nodecheck cron --watch`: stays, and prints an ad each period, or sooner when jobs fail.

This process only waits. Each run is a fork of it, and so has its modules loaded already.
"""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import nodecheck
from nodecheck.checks import catalogue
from nodecheck.condor.dropin import PERIOD_VARIABLE, USUAL_PERIOD, command_in
from nodecheck.condor.knobs import Config, as_seconds
from nodecheck.model import wire
from nodecheck.model.facts import Facts
from nodecheck.model.finding import Status
from nodecheck.model.kinds import JOB_KINDS
from nodecheck.model.record import Record, replace
from nodecheck.model.report import Verdict
from nodecheck.model.request import Request
from nodecheck.probes.condor.starters import starter_log
from nodecheck.runs.hook import PLAIN, run_hook
from nodecheck.runs.pace import Outlook, Pace
from nodecheck.runs.sentry import SIGNALS, Logs, stand_guard
from nodecheck.system import debug

_STOP = {signal.SIGTERM, signal.SIGINT}
_ALL_SIGNALS = {*_STOP, signal.SIGHUP, signal.SIGCHLD, *SIGNALS.values()}
_GRACE_SECONDS = 15
_COMMAND_VARIABLE = "NODECHECK_STARTED_AS"


class _Briefing(Record):
    outlook: Outlook
    logs: Logs = Logs()
    command: str = ""  # that the configuration now gives for the hook


def watch(request: Request = PLAIN, settings_file: str = "") -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _ALL_SIGNALS)
    _load_what_runs_need()
    watcher = _Watcher(replace(request, watches=True), settings_file)
    try:
        watcher.look()
        if watcher.is_superseded:
            return
        while watcher.wait():
            watcher.look()
    finally:
        watcher.dismiss_the_sentry()
    if watcher.starts_afresh:
        _start_afresh()


def _load_what_runs_need() -> None:
    import ctypes  # noqa: F401
    import shutil  # noqa: F401

    import nodecheck.settings.parse  # noqa: F401

    with suppress(Exception):  # the checks that need it will say so
        import psutil  # noqa: F401

    catalogue()


class _Watcher:
    def __init__(self, request: Request, settings_file: str) -> None:
        self.request, self.settings_file = request, settings_file
        self.startd, self.installed = os.getppid(), _installation()
        self.briefing = _Briefing(Outlook(_period_from_the_startd()))
        self.pace, self.was_alarmed = Pace(), False
        self.sentry, self.guarded = 0, Logs()
        self.starts_afresh = False

    def look(self) -> None:
        """Have a child publish a verdict."""
        while signal.sigtimedwait(SIGNALS.values(), 0):
            pass
        began = time.monotonic()
        with open(os.memfd_create("briefing"), "r+b", buffering=0) as note:
            child = _fork(lambda: note.write(wire.encode(self._run())))
            cpu_seconds = _see_out(child, began + self.request.timeout + _GRACE_SECONDS)
            with suppress(ValueError):
                self.briefing = wire.decode(_Briefing, os.pread(note.fileno(), 1 << 16, 0))
        self.pace.note_a_run(began, time.monotonic(), cpu_seconds, self.was_alarmed)
        if self.briefing.outlook.is_closed_to_all:
            self.pace.forgive()
        os.environ[PERIOD_VARIABLE] = str(self.briefing.outlook.period)
        self._post_the_sentry()

    @property
    def is_superseded(self) -> bool:
        """Only the startd can start another command, and it does so a period after this ends."""
        command = self.briefing.command
        return bool(command) and command != os.environ.setdefault(_COMMAND_VARIABLE, command)

    def wait(self) -> bool:
        """Until there is a reason to look. False if it is time to go."""
        outlook = self.briefing.outlook
        due, alarms = self.pace.next_run(outlook), self.pace.heeds_from(outlook)
        heard = None
        while not heard and (now := time.monotonic()) < due:
            heeded = [SIGNALS[alarm] for alarm, since in alarms.items() if since <= now]
            until = min([due, *(since for since in alarms.values() if since > now)])
            heard = signal.sigtimedwait([*_STOP, signal.SIGHUP, *heeded], until - now)
        number = heard.si_signo if heard else 0
        self.was_alarmed = number in SIGNALS.values()
        if number in _STOP or os.getppid() != self.startd:
            return False
        self.starts_afresh = number == signal.SIGHUP or _installation() != self.installed
        return not self.starts_afresh

    def _run(self) -> _Briefing:
        verdict, facts = run_hook(lambda: (self.request, self.settings_file))
        briefing = replace(self.briefing, outlook=_outlook(verdict, self.briefing.outlook.period))
        return _with_the_configuration(briefing, facts)

    def _post_the_sentry(self) -> None:
        if self.briefing.logs != self.guarded:
            self.dismiss_the_sentry()
        with suppress(ChildProcessError):
            while ended := os.waitpid(-1, os.WNOHANG)[0]:
                self.sentry = 0 if ended == self.sentry else self.sentry
        if not self.sentry and self.briefing.logs.starters:
            self.guarded, parent = self.briefing.logs, os.getpid()
            self.sentry = _fork(lambda: stand_guard(self.guarded, parent))

    def dismiss_the_sentry(self) -> None:
        if self.sentry:
            os.kill(self.sentry, signal.SIGKILL)
            self.sentry = 0


def _outlook(verdict: Verdict, last_period: int) -> Outlook:
    report = verdict.report
    limits_disk = report.measurements.disk_limits_kib is not None
    # A small shortfall of disk can last for months, and must not cost a look every half minute.
    lacks_much_disk = limits_disk and "disk.advertised" in report.ids(Status.FAIL)
    return Outlook(
        verdict.history.period or last_period,
        is_closed=lacks_much_disk or not all(map(report.accepts, JOB_KINDS)),
        awaits_a_job=limits_disk or report.area_status("jobs").is_problem,
        is_closed_to_all=not report.accepts("all"),
    )


def _with_the_configuration(briefing: _Briefing, facts: Facts) -> _Briefing:
    if not isinstance(config := facts.get(Config), Config):
        return briefing
    logs = Logs(starter_log(config), config.text("STARTD_HISTORY"))
    return replace(briefing, logs=logs, command=command_in(config))


def _period_from_the_startd() -> int:
    return as_seconds(os.environ.get(PERIOD_VARIABLE, "")) or USUAL_PERIOD


def _fork(work: Callable[[], object]) -> int:
    """Gives 0 if the node has no process to spare."""
    try:
        pid = os.fork()
    except OSError:
        return 0
    if not pid:
        try:
            signal.pthread_sigmask(signal.SIG_SETMASK, [*_STOP, signal.SIGHUP])
            work()
        except Exception:
            debug.note("a child of the hook failed", debug.traceback())
        finally:
            os._exit(0)
    return pid


def _see_out(child: int, deadline: float) -> float:
    """The CPU time that it took. An order to stop is passed on, and stays pending for us."""
    while child and not (ended := os.wait4(child, os.WNOHANG))[0]:
        heard = signal.sigtimedwait([*_STOP, signal.SIGCHLD], max(0, deadline - time.monotonic()))
        if not heard or heard.si_signo in _STOP:
            os.kill(child, heard.si_signo if heard else signal.SIGKILL)
            if heard:
                signal.raise_signal(heard.si_signo)
            return 0
    return ended[2].ru_utime + ended[2].ru_stime if child else 0


def _installation() -> float:
    """Changes with an upgrade, after which old modules must not load new ones."""
    try:
        return os.stat(nodecheck.__file__).st_ctime
    except OSError:
        return 0


def _start_afresh() -> NoReturn:
    os.close(0)  # the folder that stands in for a closed one would keep Python from starting
    is_module = sys.argv[0].endswith("__main__.py")
    command = [sys.executable, "-m", "nodecheck"] if is_module else sys.argv[:1]
    os.execv(command[0], [*command, *sys.argv[1:]])
