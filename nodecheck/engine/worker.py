"""The inside of a probe's child: detach, take the identity, read, answer, exit."""

import importlib
import os
import signal
import sys
import time
from contextlib import suppress
from typing import NamedTuple, NoReturn

from nodecheck.engine import wire
from nodecheck.engine.probe import (
    PROBES,
    Account,
    NoAnswer,
    NoFact,
    Target,
    Task,
    Why,
    needs_of,
)

# An answer is one of these bytes, then JSON, on one line.
FACT, GAP = b"+", b"-"
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
# A child starts no further task after this long, so its parent can give them to others.
SHARING_SECONDS = 0.1
_ANSWER_FD, _MARKER_FD = 3, 4
_LINKER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")


class _Parcel(NamedTuple):
    module: str
    fact: str
    target: Target
    arguments: dict[str, str]  # each one encoded
    gaps: list[str]  # the arguments that are a NoAnswer


def serve(tasks: list[Task], started: float, answer_fd: int, marker_fd: int) -> NoReturn:
    try:
        _detach(answer_fd, marker_fd, max(task.seconds for task in tasks))
        for task in tasks:
            if task.probe.loads_drivers and _needs_another_linker(task.target):
                _start_afresh(task)
            _reply(task)
            if time.monotonic() - started > SHARING_SECONDS:
                break
    finally:
        os._exit(0)


def _reply(task: Task) -> None:
    answer = _answer(task) + b"\n"
    while answer:
        answer = answer[os.write(_ANSWER_FD, answer) :]


def _needs_another_linker(target: Target) -> bool:
    """The dynamic linker reads its variables once, when a program starts."""
    wanted = os.environ if target.environment is None else target.environment
    return any(wanted.get(name) != os.environ.get(name) for name in _LINKER_VARIABLES)


def _start_afresh(task: Task) -> NoReturn:
    """Become a new Python in the target's environment, which carries on in `resume`."""
    values = {name: wire.encode(value).decode() for name, value in task.arguments.items()}
    gaps = [name for name, value in task.arguments.items() if isinstance(value, NoAnswer)]
    parcel = _Parcel(
        task.probe.fact.__module__, task.probe.fact.__name__, task.target, values, gaps
    )
    os.dup2(os.memfd_create("task"), 0)
    os.pwrite(0, wire.encode(parcel), 0)
    os.set_inheritable(_ANSWER_FD, True)
    program = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as w; w.resume()"
    os.execve(sys.executable, [sys.executable, "-I", "-c", program], task.target.environment or {})


def resume() -> NoReturn:
    try:
        os.set_inheritable(_ANSWER_FD, False)
        signal.signal(signal.SIGTERM, _unwind)
        parcel = wire.decode(_Parcel, sys.stdin.buffer.read())
        probe = PROBES[getattr(importlib.import_module(parcel.module), parcel.fact)]
        kinds = {name: need.fact for name, need in needs_of(probe.read).items()}
        kinds.update(dict.fromkeys(parcel.gaps, NoAnswer))
        values = parcel.arguments.items()
        _reply(
            Task(probe, parcel.target, {n: wire.decode(kinds[n], v.encode()) for n, v in values})
        )
    finally:
        os._exit(0)


def _unwind(*_: object) -> None:
    """Leave through every `finally`, so that probes tidy up."""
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
        null = os.memfd_create("null")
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


def _answer(task: Task) -> bytes:
    probe, target, arguments, *_ = task
    try:
        for module in probe.imports:
            importlib.import_module(module)
        if target.environment is not None:
            os.environ.clear()
            os.environ.update(target.environment)
        if target.account:
            become(target.account)
        wants_target = [name for name, need in needs_of(probe.read).items() if need.fact is Target]
        return FACT + wire.encode(probe.read(**arguments, **dict.fromkeys(wants_target, target)))
    except NoFact as missing:
        return GAP + wire.encode(missing.answer)
    except ModuleNotFoundError as error:
        reason = f"examining {task.subject} needs the Python module {error.name}"
        return GAP + wire.encode(NoAnswer(Why.UNAVAILABLE, reason))
    except Exception as error:
        reason = f"could not examine {task.subject}: {type(error).__name__}: {error}"
        return GAP + wire.encode(NoAnswer(Why.UNAVAILABLE, reason))


def become(account: Account) -> None:
    """Take on `account` for good."""
    if os.geteuid() != account.uid:
        os.setgroups(account.groups)
        os.setgid(account.gid)
        os.setuid(account.uid)
