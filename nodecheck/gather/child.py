"""A child as its parent sees it: start it, hear it out, or abandon it."""

import os
import signal
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from nodecheck.gather import stuck, worker
from nodecheck.gather.worker import Task
from nodecheck.model import wire
from nodecheck.model.facts import NoAnswer, Packed, Why
from nodecheck.system import debug
from nodecheck.system.files import process_ids
from nodecheck.system.programs import KILLING_SIGNALS
from nodecheck.system.temp_home import IN_MEMORY, sweep_homes

MAX_ANSWER_BYTES = 64 * 1024 * 1024
_GRACE_SECONDS = {signal.SIGTERM: 0.5, signal.SIGKILL: 0.15}  # the first is for tidying up


class Child:
    """It works through its tasks in order, and answers each with one line."""

    def __init__(self, tasks: list[Task]) -> None:
        self.tasks = list(tasks)  # those not yet answered
        self.shared = len(tasks) > 1
        self.started = time.monotonic()
        self.has_ended = False
        self._busy_seconds, self._answers = 0.0, 0
        self._heard = bytearray()
        self.pipe, answer_fd = os.pipe()
        try:
            self.marker = stuck.new_marker()
            self.pid = os.fork()
            if self.pid == 0:
                worker.serve(tasks, self.started, answer_fd, self.marker.fileno())
        except OSError:
            os.close(self.pipe)
            raise
        finally:
            os.close(answer_fd)

    @property
    def deadline(self) -> float:
        return self.started + self.tasks[0].seconds

    @property
    def has_run_out_of_time(self) -> bool:
        """Its tasks were quick, and only too many. So the rest can share a child too."""
        is_spent = time.monotonic() - self.started > worker.SHARING_SECONDS
        return is_spent and self._busy_seconds < self._answers * worker.SHARING_SECONDS / 2

    def listen(self) -> Iterator[tuple[Task, Any, worker.Reply]]:
        """The tasks that it has now answered, each with its fact or its NoAnswer."""
        chunk = os.read(self.pipe, 1 << 20)
        self._heard += chunk
        self.has_ended = not chunk or len(self._heard) > MAX_ANSWER_BYTES
        while self.tasks and b"\n" in chunk and (end := self._heard.find(b"\n")) >= 0:
            line, task = bytes(self._heard[:end]), self.tasks.pop(0)
            del self._heard[: end + 1]
            try:
                reply = wire.decode(worker.Reply, line)
                answer = reply.answer.unpacked(task.probe.fact)
            except ValueError:
                answer = _unusable(task)
                reply = worker.Reply(Packed(), time.monotonic() - self.started, debug.traceback())
            self._busy_seconds += reply.seconds
            self._answers += 1
            yield task, answer, reply

    def last_words(self) -> NoAnswer:
        """Why it ended without answering."""
        time.sleep(0.02)  # its pipe closes a moment before it can be waited for
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended and ended.si_code != os.CLD_EXITED:
            sweep_homes(IN_MEMORY)
            test, cause = f"the test of {self.tasks[0].subject}", signal.strsignal(ended.si_status)
            if ended.si_status in (*KILLING_SIGNALS, signal.SIGALRM):
                return NoAnswer(Why.UNAVAILABLE, f"{test} was killed before it could answer")
            return NoAnswer(Why.CRASH, f"{test} crashed ({cause})")
        return _unusable(self.tasks[0])

    def signal(self, number: int) -> None:
        # The child is not reaped until the run ends, so its number cannot have been reused.
        for send in (os.killpg, os.kill):
            with suppress(OSError):
                send(self.pid, number)

    def dismiss(self) -> None:
        self.signal(signal.SIGKILL)  # and whatever it started and left running
        os.close(self.pipe)
        self.marker.close()

    def reap(self) -> None:
        with suppress(OSError):
            os.waitpid(self.pid, os.WNOHANG)


def _unusable(task: Task) -> NoAnswer:
    return NoAnswer(Why.UNAVAILABLE, f"the test of {task.subject} gave no usable answer")


def abandon(children: Collection[Child]) -> None:
    """End the children and all that they started. Mark those that will not end, and move on."""
    survivors: dict[int, Child] = {}
    for number, grace in _GRACE_SECONDS.items():
        for child in children:
            child.signal(number)
        patience = time.monotonic() + grace
        while (survivors := _living_members(children)) and time.monotonic() < patience:
            for pid in survivors if number == signal.SIGKILL else ():
                with suppress(OSError):
                    os.kill(pid, number)
            time.sleep(0.02)
    for pid, child in survivors.items():
        stuck.mark(child.marker, child.tasks[0].name, pid)
    for child in children:
        child.dismiss()


def _living_members(children: Collection[Child]) -> dict[int, Child]:
    """Every living process in the children's sessions."""
    sessions = {child.pid: child for child in children}
    members = {}
    for pid in process_ids() if children else ():
        with suppress(OSError):
            if child := sessions.get(os.getsid(pid)):
                with open(f"/proc/{pid}/stat", "rb") as stat:
                    fields = stat.read().rpartition(b")")[2].split()
                if fields[0] != b"Z" or fields[17] != b"1":  # a zombie's threads can live on
                    members[pid] = child
    return members
