"""Gathers facts: starts each probe once its own needs are met, and waits for none too long."""

import os
import select
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from nodecheck.gather.child import Child, abandon
from nodecheck.gather.stuck import StuckProcesses
from nodecheck.gather.worker import SHARING_SECONDS, STOP_SIGNALS, Task
from nodecheck.model.facts import Facts, NoAnswer, NoFact, Why
from nodecheck.model.probe import PROBES, AlreadyKnown, Probe, Target, arguments_for
from nodecheck.model.record import replace
from nodecheck.model.request import Request
from nodecheck.model.text import duration
from nodecheck.system import debug

USUAL_TIMEOUT = 20
MAX_CHILDREN = 128
_TICK_SECONDS = 0.1

# Told, a few times a second, what is awaited and for how many seconds so far.
Progress = Callable[[dict[str, float]], None]


def gather(
    wanted: Iterable[type],
    given: Iterable[object],
    timeout: float,
    progress: Progress = lambda _: None,
) -> Facts:
    """Every wanted fact, or the NoAnswer that stands for it, within `timeout` seconds."""
    with Gathering(given, timeout) as gathering:
        gathering.start(wanted)
        return gathering.finish(progress)


class Gathering:
    """As a context, it leaves no child behind. A thrifty one takes longer, and forks less."""

    def __init__(self, given: Iterable[object], timeout: float, is_thrifty: bool = False) -> None:
        self.is_thrifty = is_thrifty
        self.facts: Facts = {type(fact): fact for fact in given}
        self.known = set(self.facts)  # given, or asked for
        self.end = time.monotonic() + timeout
        self.timeout = timeout
        self.stretch = max(1, timeout / USUAL_TIMEOUT)
        self.waiting: dict[type, Probe] = {}
        self.queued: list[Task] = []
        self.running: dict[int, Child] = {}
        self.finished: list[Child] = []
        self.partial: dict[type, dict[str, Any]] = {}  # answers so far, of probes with targets
        self.stuck = StuckProcesses()

    def __enter__(self) -> "Gathering":
        return self

    def __exit__(self, *_: object) -> None:
        with _uninterrupted():
            abandon(self.running.values())
            for child in (*self.finished, *self.running.values()):
                child.reap()

    def start(self, wanted: Iterable[type]) -> None:
        for fact in sorted(wanted, key=lambda fact: fact.__name__):
            self._want(fact)
        self._start_what_can()

    def keep_up(self) -> None:
        """Take the answers that have come, and start what they allow, without waiting."""
        if self.running:
            self._listen(patience=0)
            self._start_what_can()

    def finish(self, progress: Progress) -> Facts:
        while self._start_what_can():
            self._listen(_TICK_SECONDS)
            now = time.monotonic()
            progress({c.tasks[0].subject: now - c.started for c in self.running.values()})
        return self.facts

    def _want(self, fact: type) -> None:
        if fact not in self.known:
            self.known.add(fact)
            self.waiting[fact] = PROBES[fact]
            for need in PROBES[fact].needs:
                self._want(need)

    def _start_what_can(self) -> bool:
        """Tell whether anything is left to wait for."""
        while True:
            while ready := [p for p in self.waiting.values() if p.needs <= self.facts.keys()]:
                for probe in ready:
                    del self.waiting[probe.fact]
                    self._plan(probe)
            if not self.queued or len(self.running) >= MAX_CHILDREN or self._awaits_company():
                return bool(self.running)
            self._start(self._next_batch())

    def _awaits_company(self) -> bool:
        """An answer that is about to come may let more quick tasks share the same child."""
        if not self.is_thrifty:
            return False
        self.queued.sort(key=lambda task: task.may_share)
        young = (c for c in self.running.values() if time.monotonic() - c.started < SHARING_SECONDS)
        coming = {task.probe.fact for child in young for task in child.tasks}
        return self.queued[0].may_share and any(p.needs & coming for p in self.waiting.values())

    def _plan(self, probe: Probe) -> None:
        try:
            plan = probe.plan(**arguments_for(probe.plan, self.facts))
            arguments_for(probe.read, {**self.facts, Target: Target()})  # or it cannot run
        except NoFact as missing:
            self._record(Task(probe, Target(), {}), missing.answer.passed_on())
        except AlreadyKnown as known:
            self._record(Task(probe, Target(), {}), known.fact)
        except Exception as error:
            reason = f"a bug in nodecheck's {probe.read.__name__}: {error!r}"
            gap = NoAnswer(Why.UNAVAILABLE, reason)
            self._record(Task(probe, Target(), {}), gap, traceback=debug.traceback())
        else:
            facts = {need: self.facts[need] for need in probe.needs}
            targets = {one.key: one for one in ([plan] if isinstance(plan, Target) else plan)}
            may_share = self._may_share(probe)
            self.queued += (Task(probe, one, facts, 0, may_share) for one in targets.values())
            if not targets:
                self.facts[probe.fact] = {}
            elif not isinstance(plan, Target):
                self.partial[probe.fact] = dict.fromkeys(targets)

    def _next_batch(self) -> list[Task]:
        """A fork costs more than most probes do, so quick ones of one identity share a child."""
        first, *rest = self.queued
        identity = first.target.identity

        def joins(task: Task) -> bool:
            return first.may_share and task.may_share and task.target.identity == identity

        self.queued = [task for task in rest if not joins(task)]
        batch = [first, *filter(joins, rest)]
        is_open = self.is_thrifty and first.may_share and identity == Target().identity
        return [*batch, *self._followers_of(batch)] if is_open else batch

    def _followers_of(self, batch: list[Task]) -> Iterator[Task]:
        """Those that wait only for what the batch will find, and so need no child of their own."""
        coming = {kind for kind, fact in self.facts.items() if not isinstance(fact, NoAnswer)}
        coming.update(task.probe.fact for task in batch if task.probe.needs_no_plan)
        able = [p for p in self.waiting.values() if p.needs_no_plan and self._may_share(p)]
        able.sort(key=lambda probe: probe.brief)
        while probe := next((p for p in able if p.needs <= coming), None):
            able.remove(self.waiting.pop(probe.fact))
            coming.add(probe.fact)
            at_hand = {need: self.facts[need] for need in probe.needs if need in self.facts}
            yield Task(probe, Target(), at_hand, 0, may_share=True)

    def _may_share(self, probe: Probe) -> bool:
        return probe.quick or (probe.brief and self.is_thrifty)

    def _start(self, batch: list[Task]) -> None:
        tasks = []
        for task in batch:
            uid = task.target.account.uid if task.target.account else os.geteuid()
            if pid := self.stuck.find(task.name, uid):
                earlier = f"an earlier test (process {pid}) is still stuck"
                reason = f"no answer from {task.subject}: {earlier}"
                self._record(task, NoAnswer(Why.TIMEOUT, reason))
            elif (seconds := min(self._allowance(task), self.end - time.monotonic())) <= 0:
                self._record(task, NoAnswer(Why.UNAVAILABLE, f"no time left for {task.subject}"))
            else:
                tasks.append(replace(task, seconds=seconds))
        try:
            with _uninterrupted():
                if child := tasks and Child(tasks):
                    self.running[child.pipe] = child
        except OSError as error:
            for task in tasks:
                reason = f"could not start the test of {task.subject}: {error.strerror}"
                self._record(task, NoAnswer(Why.UNAVAILABLE, reason))

    def _allowance(self, task: Task) -> float:
        probe = task.probe
        return task.target.deadline or probe.deadline * (self.stretch if probe.stretches else 1)

    def _listen(self, patience: float) -> None:
        pipes = select.poll()
        for pipe in self.running:
            pipes.register(pipe, select.POLLIN)
        soonest = min(child.deadline for child in self.running.values())
        events = dict(pipes.poll(1000 * min(patience, max(0, soonest - time.monotonic()))))
        now = time.monotonic()
        # A child with words in its pipe is not late: we are, on a loaded node.
        silent = [child for pipe, child in self.running.items() if pipe not in events]
        with _uninterrupted():
            for pipe in events:
                self._hear(self.running[pipe])
            for child in silent:
                if now - child.started > 2 * SHARING_SECONDS:
                    self._give_each_a_child(child.tasks[1:])
                    del child.tasks[1:]
            abandon(late := [child for child in silent if child.deadline <= now])
            for child in late:
                self.finished.append(self.running.pop(child.pipe))
                self._record(child.tasks[0], self._timeout(child.tasks[0]), now - child.started)
                self._give_each_a_child(child.tasks[1:])

    def _hear(self, child: Child) -> None:
        for task, answer, reply in child.listen():
            self._record(task, answer, reply.seconds, reply.traceback)
        if child.tasks and not child.has_ended:
            return
        if child.has_run_out_of_time:
            self._put_back(child.tasks)
        elif child.shared or (child.tasks and child.tasks[0].is_a_follower):
            self._give_each_a_child(child.tasks)
        elif child.tasks:
            self._record(child.tasks[0], child.last_words(), time.monotonic() - child.started)
        child.dismiss()
        self.finished.append(self.running.pop(child.pipe))

    def _give_each_a_child(self, tasks: list[Task]) -> None:
        self._put_back([replace(task, may_share=False) for task in tasks])

    def _put_back(self, tasks: list[Task]) -> None:
        self.queued += (task for task in tasks if not task.is_a_follower)
        self.waiting |= {task.probe.fact: task.probe for task in tasks if task.is_a_follower}

    def _timeout(self, task: Task) -> NoAnswer:
        # A probe that got only the last moment of the run has not shown that anything hangs.
        fair = task.seconds >= max(0.5, min(self._allowance(task), self.timeout / 3))
        if self.facts.get(Request, Request()).is_rushed:
            fair = task.seconds >= self._allowance(task) * 2 / 3
        reason = f"no answer from {task.subject} in {duration(task.seconds)}"
        return NoAnswer(Why.TIMEOUT if fair else Why.UNAVAILABLE, reason)

    def _record(self, task: Task, answer: object, seconds: float = 0, traceback: str = "") -> None:
        outcome = "answered"
        if isinstance(answer, NoAnswer):
            answer = replace(answer, origin=answer.origin or task.probe.fact.__name__)
            outcome = f"{answer.why.value or 'skipped'}: {answer.reason}"
        what = " ".join(filter(None, (task.probe.read.__name__, task.target.key)))
        debug.note(f"{1000 * seconds:6.0f} ms  {what}: {outcome}", traceback)
        answers = self.partial.get(task.probe.fact)
        if answers is None:
            self.facts[task.probe.fact] = answer
            return
        answers[task.target.key] = answer
        if None not in answers.values():
            self.facts[task.probe.fact] = answers


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back stop signals while the list of children is not the truth."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
