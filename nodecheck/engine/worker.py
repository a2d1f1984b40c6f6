"""The inside of a probe's child: detach, take the identity, read, answer, exit."""

import importlib
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from nodecheck.engine import wire
from nodecheck.engine.probe import (
    PROBES,
    Account,
    NoAnswer,
    NoFact,
    Probe,
    Target,
    Why,
    needs_of,
)

# An answer is one of these bytes, then JSON.
FACT, GAP = b"+", b"-"
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_ANSWER_FD, _MARKER_FD = 3, 4
_LINKER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")


class _Task(NamedTuple):
    module: str
    fact: str
    target: Target
    arguments: dict[str, str]  # each one encoded
    gaps: list[str]  # the arguments that are a NoAnswer


def serve(
    probe: Probe,
    target: Target,
    arguments: Mapping[str, Any],
    answer_fd: int,
    marker_fd: int,
    seconds: float,
) -> NoReturn:
    try:
        _detach(answer_fd, marker_fd, seconds)
        if probe.loads_drivers and _needs_another_linker(target):
            _start_afresh(probe, target, arguments)
        _reply(probe, target, arguments)
    finally:
        os._exit(0)


def _reply(probe: Probe, target: Target, arguments: Mapping[str, Any]) -> None:
    answer = _answer(probe, target, arguments)
    with open(_ANSWER_FD, "wb") as pipe:
        pipe.write(answer)


def _needs_another_linker(target: Target) -> bool:
    """The dynamic linker reads its variables once, when a program starts."""
    wanted = os.environ if target.environment is None else target.environment
    return any(wanted.get(name) != os.environ.get(name) for name in _LINKER_VARIABLES)


def _start_afresh(probe: Probe, target: Target, arguments: Mapping[str, Any]) -> NoReturn:
    """Become a new Python in the target's environment, which carries on in `resume`."""
    values = {name: wire.encode(value).decode() for name, value in arguments.items()}
    gaps = [name for name, value in arguments.items() if isinstance(value, NoAnswer)]
    os.dup2(os.memfd_create("task"), 0)
    os.pwrite(
        0, wire.encode(_Task(probe.fact.__module__, probe.fact.__name__, target, values, gaps)), 0
    )
    os.set_inheritable(_ANSWER_FD, True)
    program = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as w; w.resume()"
    os.execve(sys.executable, [sys.executable, "-I", "-c", program], target.environment or {})


def resume() -> NoReturn:
    try:
        os.set_inheritable(_ANSWER_FD, False)
        task = wire.decode(_Task, sys.stdin.buffer.read())
        probe = PROBES[getattr(importlib.import_module(task.module), task.fact)]
        kinds = {name: need.fact for name, need in needs_of(probe.read).items()}
        kinds.update(dict.fromkeys(task.gaps, NoAnswer))
        values = task.arguments.items()
        arguments: dict[str, Any] = {n: wire.decode(kinds[n], text.encode()) for n, text in values}
        _reply(probe, task.target, arguments)
    finally:
        os._exit(0)


def _detach(answer_fd: int, marker_fd: int, seconds: float) -> None:
    """Hold nothing of the parent's: whoever reads its output waits for the last holder."""
    os.setsid()
    # The pipe was made first, so it has the lower number and neither copy clobbers the other.
    os.dup2(answer_fd, _ANSWER_FD)
    os.dup2(marker_fd, _MARKER_FD)
    os.set_inheritable(_ANSWER_FD, False)
    os.set_inheritable(_MARKER_FD, True)
    null = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(null, standard)
    for name in os.listdir("/proc/self/fd"):
        if int(name) > _MARKER_FD:
            with suppress(OSError):
                os.close(int(name))
    os.chdir("/")
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit())  # unwind, so that probes tidy up
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    # Ends a child whose parent was killed before it could.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(int(seconds) + 3)


def _answer(probe: Probe, target: Target, arguments: Mapping[str, Any]) -> bytes:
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
        reason = f"examining {probe.subject(target)} needs the Python module {error.name}"
        return GAP + wire.encode(NoAnswer(Why.UNAVAILABLE, reason))
    except Exception as error:
        reason = f"could not examine {probe.subject(target)}: {type(error).__name__}: {error}"
        return GAP + wire.encode(NoAnswer(Why.UNAVAILABLE, reason))


def become(account: Account) -> None:
    """Take on `account` for good."""
    if os.geteuid() != account.uid:
        os.setgroups(account.groups)
        os.setgid(account.gid)
        os.setuid(account.uid)
