"""The inside of a probe's child: detach, take the identity, read, answer, exit."""

import importlib
import os
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

from nodecheck.model import wire
from nodecheck.model.facts import Facts, NoAnswer, NoFact, Packed, Why, pack, unpack
from nodecheck.model.probe import PROBES, Probe, Target, arguments_for
from nodecheck.model.record import Record, replace
from nodecheck.system import debug
from nodecheck.system.accounts import become
from nodecheck.system.files import new_memory_file

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
# A child starts no further task after this long, so its parent can give them to others.
SHARING_SECONDS = 0.1
_ANSWER_FD, _MARKER_FD = 3, 4
_LINKER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")


class Task(Record):
    probe: Probe
    target: Target
    facts: Facts  # those that it reads
    seconds: float = 0
    may_share: bool = False  # a child, with other tasks of the same identity

    @property
    def is_a_follower(self) -> bool:
        """It needs facts that earlier tasks of its child are still to find."""
        return not self.probe.needs <= self.facts.keys()

    @property
    def name(self) -> str:
        return f"{self.probe.fact.__name__}:{self.target.key}"

    @property
    def subject(self) -> str:
        """What is being looked at, to complete "no answer from ..."."""
        title = (self.probe.read.__doc__ or self.probe.read.__name__).partition("\n")[0]
        return title.format(self.target.key)


class Reply(Record):
    """One line of JSON, for each task."""

    answer: Packed
    seconds: float
    traceback: str = ""


class _Parcel(Record):
    module: str
    fact: str
    target: Target
    needs: dict[str, Packed]
    debugging: bool


def serve(tasks: list[Task], started: float, answer_fd: int, marker_fd: int) -> NoReturn:
    try:
        _detach(answer_fd, marker_fd, max(task.seconds for task in tasks))
        found: Facts = {}
        for task in (replace(task, facts=found | task.facts) for task in tasks):
            if task.is_a_follower:  # what it needs was not found, which the parent deals with
                break
            if task.probe.loads_drivers and _needs_another_linker(task.target):
                _start_afresh(task)
            if not (answer := _reply(task)).gap:
                found[task.probe.fact] = answer.fact
            if time.monotonic() - started > SHARING_SECONDS:
                break
    finally:
        os._exit(0)


def _reply(task: Task) -> Packed:
    line = wire.encode(reply := _answer(task)) + b"\n"
    while line:
        line = line[os.write(_ANSWER_FD, line) :]
    return reply.answer


def _needs_another_linker(target: Target) -> bool:
    """The dynamic linker reads its variables once, when a program starts."""
    wanted = os.environ if target.environment is None else target.environment
    return any(wanted.get(name) != os.environ.get(name) for name in _LINKER_VARIABLES)


def _start_afresh(task: Task) -> NoReturn:
    """Become a new Python in the target's environment, which carries on in `resume`."""
    fact, needs = task.probe.fact, pack(task.facts)
    parcel = _Parcel(fact.__module__, fact.__name__, task.target, needs, debug.is_enabled())
    os.dup2(new_memory_file("task"), 0)
    os.pwrite(0, wire.encode(parcel), 0)
    os.set_inheritable(_ANSWER_FD, True)
    program = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as w; w.resume()"
    os.execve(sys.executable, [sys.executable, "-I", "-c", program], task.target.environment or {})


def resume() -> NoReturn:
    try:
        os.set_inheritable(_ANSWER_FD, False)
        signal.signal(signal.SIGTERM, _unwind)
        parcel = wire.decode(_Parcel, sys.stdin.buffer.read())
        if parcel.debugging:
            debug.enable()
        probe = PROBES[getattr(importlib.import_module(parcel.module), parcel.fact)]
        _reply(Task(probe, parcel.target, unpack(parcel.needs, probe.needs)))
    finally:
        os._exit(0)


def _unwind(*_: object) -> None:
    """Leave through every `finally`, so that probes tidy up. A second signal must not stop that."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    sys.exit()


def _detach(answer_fd: int, marker_fd: int, seconds: float) -> None:
    """Hold nothing of the parent's: whoever reads its output waits for the last holder."""
    os.setsid()
    # The pipe was made first, so it has the lower number and neither copy clobbers the other.
    os.dup2(answer_fd, _ANSWER_FD)
    os.dup2(marker_fd, _MARKER_FD)
    os.set_inheritable(_ANSWER_FD, False)
    os.set_inheritable(_MARKER_FD, True)
    try:
        null = os.open(os.devnull, os.O_RDWR)
    except OSError:  # a fault for a check to report
        null = new_memory_file("null")
    for standard in (0, 1, 2):
        os.dup2(null, standard)
    for name in os.listdir("/proc/self/fd"):
        if int(name) > _MARKER_FD:
            with suppress(OSError):
                os.close(int(name))
    os.chdir("/")
    for number in STOP_SIGNALS:
        signal.signal(number, _unwind)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    # Ends a child whose parent was killed before it could.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(int(seconds) + 3)


def _answer(task: Task) -> Reply:
    started, traceback = time.monotonic(), ""
    try:
        answer = _read(task)
    except NoFact as missing:
        answer = missing.answer
    except Exception as error:
        reason = f"could not examine {task.subject}: {type(error).__name__}: {error}"
        if isinstance(error, ModuleNotFoundError):
            reason = f"examining {task.subject} needs the Python module {error.name}"
        answer, traceback = NoAnswer(Why.UNAVAILABLE, reason), debug.traceback()
    return Reply(Packed.of(answer), time.monotonic() - started, traceback)


def _read(task: Task) -> object:
    probe, target = task.probe, task.target
    for module in probe.imports:
        importlib.import_module(module)
    if target.environment is not None:
        os.environ.clear()
        os.environ.update(target.environment)
    if target.account:
        become(target.account)
    return probe.read(**arguments_for(probe.read, {**task.facts, Target: target}))
