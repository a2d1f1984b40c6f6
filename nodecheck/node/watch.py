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
from nodecheck.actions.orders import WAKE_SIGNAL
from nodecheck.checks import catalogue
from nodecheck.condor.dropin import PERIOD_VARIABLE, USUAL_PERIOD, period_of
from nodecheck.gather.worker import Reply
from nodecheck.model import wire
from nodecheck.model.probe import PROBES
from nodecheck.model.record import replace
from nodecheck.model.request import Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.node.hook import PLAIN, run_hook
from nodecheck.node.log_watcher import SIGNALS, WatchedLogs, watch_logs
from nodecheck.node.schedule import NextRunHints, RunScheduler
from nodecheck.node.watch_state import WatchState
from nodecheck.store import MAINTENANCE, agent_report
from nodecheck.system import debug
from nodecheck.system.files import new_memory_file
from nodecheck.system.parent import parent_startd

_STOP = {signal.SIGTERM, signal.SIGINT}
_ALL_SIGNALS = {*_STOP, signal.SIGHUP, signal.SIGCHLD, WAKE_SIGNAL, *SIGNALS.values()}
_GRACE_SECONDS = 15
_COMMAND_VARIABLE, _KNOBS_VARIABLE = "NODECHECK_STARTED_AS", "NODECHECK_BEGAN_WITH"
_GLANCE_SECONDS, _CLOCK_STEP_SECONDS = 5, 60


def watch(request: Request = PLAIN, settings_file: str = "") -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _ALL_SIGNALS)
    _load_what_runs_need()
    watcher = _Watcher(replace(request, watches=True), settings_file)
    try:
        watcher.run()
        if watcher.is_superseded:
            return
        while watcher.wait():
            watcher.run()
    finally:
        watcher.stop_log_watcher()
    if watcher.starts_afresh:
        _start_afresh()


def _load_what_runs_need() -> None:
    import ctypes  # noqa: F401
    import shutil  # noqa: F401

    import nodecheck.node.hints
    import nodecheck.settings.parse  # noqa: F401

    with suppress(Exception):  # the checks that need it will say so
        import psutil  # noqa: F401

    catalogue()
    wire.prepare_for(*PROBES, Reply, RunState, AgentReport)


class _Watcher:
    def __init__(self, request: Request, settings_file: str) -> None:
        self.request, self.settings_file = request, settings_file
        self.startd, self.installed = os.getppid(), _installation()
        began_with = wire.decode(dict[str, str], os.environ.get(_KNOBS_VARIABLE, "{}").encode())
        self.state = WatchState(NextRunHints(_period_from_the_startd()), began_with=began_with)
        # The startd does not pass on a reconfig that comes before our first ad.
        is_new = _COMMAND_VARIABLE not in os.environ
        self.may_have_missed_a_reconfig = is_new and bool(parent_startd().pid)
        self.agent_reported = _last_change(agent_report.PATH)
        self.maintenance_changed = 0.0
        self.scheduler, self.was_alarmed = RunScheduler(), False
        self.log_watcher, self.watched = 0, WatchedLogs()
        self.starts_afresh = False

    def run(self) -> None:
        """Have a child publish a verdict."""
        while signal.sigtimedwait(SIGNALS.values(), 0):
            pass
        began, self.maintenance_changed = time.monotonic(), _last_change(MAINTENANCE.path)
        with open(new_memory_file("watch_state"), "r+b", buffering=0) as note:
            child = _fork(lambda: note.write(wire.encode(self._run())))
            _wait_for(child, began + self.request.timeout + _GRACE_SECONDS)
            told = os.pread(note.fileno(), note.seek(0, os.SEEK_END), 0)
        try:
            self.state = wire.decode(WatchState, told)
        except ValueError:  # it was killed
            self.state = self.state.after_a_lost_run()
        self.scheduler.note_a_run(began, time.monotonic(), self.was_alarmed, self.state.hints)
        os.environ[PERIOD_VARIABLE] = str(self.state.hints.period)
        os.environ[_KNOBS_VARIABLE] = wire.encode(self.state.began_with).decode()
        self._start_log_watcher()

    @property
    def is_superseded(self) -> bool:
        """Only the startd can start another command, and it does so a pause after this ends."""
        command = self.state.command
        return bool(command) and command != os.environ.setdefault(_COMMAND_VARIABLE, command)

    def wait(self) -> bool:
        """Until there is a reason to look. False if it is time to go."""
        hints = self.state.hints
        due, alarms = self.scheduler.next_run(hints), self.scheduler.heeds_from(hints)
        heard = None
        while not heard and (now := time.monotonic()) < due:
            heeded = [SIGNALS[alarm] for alarm, since in alarms.items() if since <= now]
            until = min([due, now + _GLANCE_SECONDS, *(t for t in alarms.values() if t > now)])
            expected = time.time() + until - now
            heard = signal.sigtimedwait([*_STOP, signal.SIGHUP, WAKE_SIGNAL, *heeded], until - now)
            heard = None if heard and heard.si_signo == WAKE_SIGNAL else heard
            # A step of the clock makes the last verdict seem expired, or from the future.
            has_stepped = abs(time.time() - expected) > _CLOCK_STEP_SECONDS
            if self._has_news() or has_stepped:
                break
        number = heard.si_signo if heard else 0
        self.was_alarmed = number in SIGNALS.values()
        if number in _STOP or os.getppid() != self.startd:
            return False
        self.starts_afresh = number == signal.SIGHUP or _installation() != self.installed
        return not self.starts_afresh

    def _has_news(self) -> bool:
        if self.may_have_missed_a_reconfig:
            self.may_have_missed_a_reconfig = False
            self.state = replace(self.state, startd_config=None)
            return True
        before, self.agent_reported = self.agent_reported, _last_change(agent_report.PATH)
        hints = self.state.hints
        has_run_out = 0 < hints.maintenance_ends <= time.time()
        if has_run_out or _last_change(MAINTENANCE.path) != self.maintenance_changed:
            return True
        return before != self.agent_reported and (hints.is_closed or hints.lacks_the_agent)

    def _run(self) -> WatchState:
        last = self.state
        request = replace(
            self.request, startd_config=last.startd_config, began_with=last.began_with
        )
        return last.after(*run_hook(lambda: (request, self.settings_file), last.state))

    def _start_log_watcher(self) -> None:
        if self.state.logs != self.watched:
            self.stop_log_watcher()
        with suppress(ChildProcessError):
            while ended := os.waitpid(-1, os.WNOHANG)[0]:
                self.log_watcher = 0 if ended == self.log_watcher else self.log_watcher
        if not self.log_watcher and self.state.logs.starters:
            self.watched, parent = self.state.logs, os.getpid()
            self.log_watcher = _fork(lambda: watch_logs(self.watched, parent))

    def stop_log_watcher(self) -> None:
        if self.log_watcher:
            os.kill(self.log_watcher, signal.SIGKILL)
            self.log_watcher = 0


def _period_from_the_startd() -> int:
    return period_of(os.environ.get(PERIOD_VARIABLE, "")) or USUAL_PERIOD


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


def _wait_for(child: int, deadline: float) -> None:
    """An order to stop is passed on, and stays pending for us."""
    while child and not os.waitpid(child, os.WNOHANG)[0]:
        heard = signal.sigtimedwait([*_STOP, signal.SIGCHLD], max(0, deadline - time.monotonic()))
        if not heard or heard.si_signo in _STOP:
            os.kill(child, heard.si_signo if heard else signal.SIGKILL)
            if heard:
                signal.raise_signal(heard.si_signo)
            return


def _installation() -> float:
    """Changes with an upgrade, after which old modules must not load new ones."""
    return _last_change(nodecheck.__file__)


def _last_change(path: str) -> float:
    try:
        return os.stat(path).st_ctime
    except OSError:
        return 0


def _start_afresh() -> NoReturn:
    os.close(0)  # the folder that stands in for a closed one would keep Python from starting
    is_module = sys.argv[0].endswith("__main__.py")
    command = [sys.executable, "-m", "nodecheck"] if is_module else sys.argv[:1]
    os.execv(command[0], [*command, *sys.argv[1:]])
