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
from nodecheck.condor.dropin import PERIOD_VARIABLE, USUAL_PERIOD, period_of
from nodecheck.gather.worker import Reply
from nodecheck.model import wire
from nodecheck.model.memory import AgentReport, History
from nodecheck.model.probe import PROBES
from nodecheck.model.record import replace
from nodecheck.model.request import Request
from nodecheck.probes.condor.nudge import NUDGE
from nodecheck.probes.host.maintenance import MAINTENANCE_FILE
from nodecheck.runs.briefing import Briefing
from nodecheck.runs.hook import PLAIN, run_hook
from nodecheck.runs.pace import Outlook, Pace
from nodecheck.runs.sentry import SIGNALS, Logs, stand_guard
from nodecheck.system import debug, state
from nodecheck.system.parent import parent_startd

_STOP = {signal.SIGTERM, signal.SIGINT}
_ALL_SIGNALS = {*_STOP, signal.SIGHUP, signal.SIGCHLD, NUDGE, *SIGNALS.values()}
_GRACE_SECONDS = 15
_COMMAND_VARIABLE, _KNOBS_VARIABLE = "NODECHECK_STARTED_AS", "NODECHECK_BEGAN_WITH"
_GLANCE_SECONDS, _CLOCK_STEP_SECONDS = 5, 60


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

    import nodecheck.settings.parse
    import nodecheck.verdict  # noqa: F401

    with suppress(Exception):  # the checks that need it will say so
        import psutil  # noqa: F401

    catalogue()
    wire.prepare_for(*PROBES, Reply, History, AgentReport)


class _Watcher:
    def __init__(self, request: Request, settings_file: str) -> None:
        self.request, self.settings_file = request, settings_file
        self.startd, self.installed = os.getppid(), _installation()
        began_with = wire.decode(dict[str, str], os.environ.get(_KNOBS_VARIABLE, "{}").encode())
        self.briefing = Briefing(Outlook(_period_from_the_startd()), began_with=began_with)
        # The startd does not pass on a reconfig that comes before our first ad.
        is_new = _COMMAND_VARIABLE not in os.environ
        self.may_have_missed_a_reconfig = is_new and bool(parent_startd().pid)
        self.agent_reported = _last_change(state.AGENT_REPORT)
        self.maintenance_changed = 0.0
        self.pace, self.was_alarmed = Pace(), False
        self.sentry, self.guarded = 0, Logs()
        self.starts_afresh = False

    def look(self) -> None:
        """Have a child publish a verdict."""
        while signal.sigtimedwait(SIGNALS.values(), 0):
            pass
        began, self.maintenance_changed = time.monotonic(), _last_change(MAINTENANCE_FILE)
        with open(os.memfd_create("briefing"), "r+b", buffering=0) as note:
            child = _fork(lambda: note.write(wire.encode(self._run())))
            cpu_seconds = _see_out(child, began + self.request.timeout + _GRACE_SECONDS)
            told = os.pread(note.fileno(), note.seek(0, os.SEEK_END), 0)
        try:
            self.briefing = wire.decode(Briefing, told)
        except ValueError:  # it was killed
            self.briefing = self.briefing.after_a_lost_run()
        self.pace.note_a_run(began, time.monotonic(), cpu_seconds, self.was_alarmed)
        if self.briefing.outlook.is_closed_to_all:
            self.pace.forgive()
        os.environ[PERIOD_VARIABLE] = str(self.briefing.outlook.period)
        os.environ[_KNOBS_VARIABLE] = wire.encode(self.briefing.began_with).decode()
        self._post_the_sentry()

    @property
    def is_superseded(self) -> bool:
        """Only the startd can start another command, and it does so a pause after this ends."""
        command = self.briefing.command
        return bool(command) and command != os.environ.setdefault(_COMMAND_VARIABLE, command)

    def wait(self) -> bool:
        """Until there is a reason to look. False if it is time to go."""
        outlook = self.briefing.outlook
        due, alarms = self.pace.next_run(outlook), self.pace.heeds_from(outlook)
        heard = None
        while not heard and (now := time.monotonic()) < due:
            heeded = [SIGNALS[alarm] for alarm, since in alarms.items() if since <= now]
            until = min([due, now + _GLANCE_SECONDS, *(t for t in alarms.values() if t > now)])
            expected = time.time() + until - now
            heard = signal.sigtimedwait([*_STOP, signal.SIGHUP, NUDGE, *heeded], until - now)
            heard = None if heard and heard.si_signo == NUDGE else heard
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
            self.briefing = replace(self.briefing, startds_word=None)
            return True
        before, self.agent_reported = self.agent_reported, _last_change(state.AGENT_REPORT)
        outlook = self.briefing.outlook
        has_run_out = 0 < outlook.maintenance_ends <= time.time()
        if has_run_out or _last_change(MAINTENANCE_FILE) != self.maintenance_changed:
            return True
        return before != self.agent_reported and (outlook.is_closed or outlook.lacks_the_agent)

    def _run(self) -> Briefing:
        last = self.briefing
        request = replace(self.request, startds_word=last.startds_word, began_with=last.began_with)
        return last.after(*run_hook(lambda: (request, self.settings_file), last.history))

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
