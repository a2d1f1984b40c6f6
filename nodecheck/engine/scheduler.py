"""Gathers facts: starts each probe once its own needs are met, and waits for none too long."""

import os
import select
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from nodecheck.engine.child import Child, abandon, task_name
from nodecheck.engine.probe import (
    PROBES,
    Facts,
    NoAnswer,
    NoFact,
    Probe,
    Target,
    Why,
    arguments_for,
)
from nodecheck.engine.stuck import StuckProcesses
from nodecheck.engine.worker import STOP_SIGNALS
from nodecheck.text import duration

USUAL_TIMEOUT = 20
MAX_CHILDREN = 128
_TICK_SECONDS = 0.25

# Told, a few times a second, what is awaited and for how many seconds so far.
Progress = Callable[[dict[str, float]], None]


def gather(
    wanted: Iterable[type],
    given: Iterable[object],
    timeout: float,
    progress: Progress = lambda _: None,
) -> Facts:
    """Every wanted fact, or the NoAnswer that stands for it, within `timeout` seconds."""
    return _Gathering(wanted, given, timeout).run(progress)


class _Task(NamedTuple):
    probe: Probe
    target: Target
    arguments: dict[str, Any]


class _Gathering:
    def __init__(self, wanted: Iterable[type], given: Iterable[object], timeout: float) -> None:
        self.facts: Facts = {type(fact): fact for fact in given}
        self.end = time.monotonic() + timeout
        self.stretch = max(1, timeout / USUAL_TIMEOUT)
        self.waiting: dict[Probe, set[type]] = {}
        self.queued: deque[_Task] = deque()
        self.running: dict[int, Child] = {}
        self.finished: list[Child] = []
        self.partial: dict[type, dict[str, Any]] = {}  # answers so far, of probes with targets
        self.stuck = StuckProcesses()
        for fact in sorted(wanted, key=lambda fact: fact.__name__):
            self._want(fact)

    def _want(self, fact: type) -> None:
        if fact not in self.facts and (probe := PROBES[fact]) not in self.waiting:
            self.waiting[probe] = probe.needs
            for need in self.waiting[probe]:
                self._want(need)

    def run(self, progress: Progress) -> Facts:
        try:
            while self._start_what_can():
                self._listen()
                now = time.monotonic()
                progress({child.subject: now - child.started for child in self.running.values()})
        finally:
            with _uninterrupted():
                abandon(self.running.values())
                for child in (*self.finished, *self.running.values()):
                    child.reap()
        return self.facts

    def _start_what_can(self) -> bool:
        """Tell whether anything is left to wait for."""
        while True:
            ready = [p for p, needs in self.waiting.items() if needs <= self.facts.keys()]
            for probe in ready:
                del self.waiting[probe]
                self._plan(probe)
            if self.queued and len(self.running) < MAX_CHILDREN:
                self._start(self.queued.popleft())
            elif not ready:
                return bool(self.running)

    def _plan(self, probe: Probe) -> None:
        try:
            plan = probe.plan(**arguments_for(probe.plan, self.facts))
            arguments = arguments_for(probe.read, self.facts)
        except NoFact as missing:
            self.facts[probe.fact] = missing.answer.passed_on()
        except Exception as error:
            reason = f"a bug in nodecheck's {probe.read.__name__}: {error!r}"
            self.facts[probe.fact] = NoAnswer(Why.UNAVAILABLE, reason)
        else:
            if isinstance(plan, Target):
                self.queued.append(_Task(probe, plan, arguments))
            elif targets := {target.key: target for target in plan}:
                self.partial[probe.fact] = dict.fromkeys(targets)
                self.queued.extend(_Task(probe, one, arguments) for one in targets.values())
            else:
                self.facts[probe.fact] = {}

    def _start(self, task: _Task) -> None:
        probe, target, _ = task
        subject = probe.subject(target)
        allowed = target.deadline or probe.deadline * (self.stretch if probe.stretches else 1)
        seconds = min(allowed, self.end - time.monotonic())
        uid = target.account.uid if target.account else os.geteuid()
        if pid := self.stuck.find(task_name(probe, target), uid):
            reason = f"no answer from {subject}: an earlier test (process {pid}) is still stuck"
            self._record(probe, target, NoAnswer(Why.TIMEOUT, reason))
        elif seconds <= 0:
            self._record(probe, target, NoAnswer(Why.UNAVAILABLE, f"no time left for {subject}"))
        else:
            try:
                with _uninterrupted():
                    child = Child(*task, seconds)
                    self.running[child.pipe] = child
            except OSError as error:
                reason = f"could not start the test of {subject}: {error.strerror}"
                self._record(probe, target, NoAnswer(Why.UNAVAILABLE, reason))

    def _listen(self) -> None:
        pipes = select.poll()
        for pipe in self.running:
            pipes.register(pipe, select.POLLIN)
        soonest = min(child.deadline for child in self.running.values())
        events = pipes.poll(1000 * min(_TICK_SECONDS, max(0, soonest - time.monotonic())))
        now = time.monotonic()
        with _uninterrupted():
            for pipe, _ in events:
                if (child := self.running[pipe]).listen():
                    self._finish(child, child.answer())
            # A child with words in its pipe is not late: we are, on a loaded node.
            silent = self.running.keys() - {pipe for pipe, _ in events}
            late = [self.running[pipe] for pipe in silent if self.running[pipe].deadline <= now]
            abandon(late)
            for child in late:
                self._finish(child, _silence(child))

    def _finish(self, child: Child, answer: object) -> None:
        self.finished.append(self.running.pop(child.pipe))
        self._record(child.probe, child.target, answer)

    def _record(self, probe: Probe, target: Target, answer: object) -> None:
        if isinstance(answer, NoAnswer):
            answer = answer._replace(behind=answer.behind + probe.behind)
        answers = self.partial.get(probe.fact)
        if answers is None:
            self.facts[probe.fact] = answer
            return
        answers[target.key] = answer
        if None not in answers.values():
            self.facts[probe.fact] = answers


def _silence(child: Child) -> NoAnswer:
    reason = f"no answer from {child.subject} in {duration(child.seconds)}"
    # A probe that got only the last moment of the run has not shown that anything hangs.
    return NoAnswer(Why.TIMEOUT if child.seconds >= 0.5 else Why.UNAVAILABLE, reason)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back stop signals while the list of children is not the truth."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
