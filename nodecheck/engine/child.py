"""A probe's child as its parent sees it: start it, hear it out, or abandon it."""

import os
import signal
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from nodecheck.engine import stuck, wire, worker
from nodecheck.engine.probe import NoAnswer, Probe, Target, Why

MAX_ANSWER_BYTES = 64 * 1024 * 1024
_GRACE_SECONDS = 0.15


def task_name(probe: Probe, target: Target) -> str:
    return f"{probe.fact.__name__}:{target.key}"


class Child:
    def __init__(
        self, probe: Probe, target: Target, arguments: Mapping[str, Any], seconds: float
    ) -> None:
        self.probe, self.target, self.seconds = probe, target, seconds
        self.subject = probe.subject(target)
        self.started = time.monotonic()
        self.deadline = self.started + seconds
        self._heard = bytearray()
        self.pipe, answer_fd = os.pipe()
        try:
            self.marker = stuck.new_marker()
            self.pid = os.fork()
            if self.pid == 0:
                worker.serve(probe, target, arguments, answer_fd, self.marker.fileno(), seconds)
        except OSError:
            os.close(self.pipe)
            raise
        finally:
            os.close(answer_fd)

    def listen(self) -> bool:
        """Take what the child has written, and tell whether that is all."""
        chunk = os.read(self.pipe, 1 << 20)
        self._heard += chunk
        return not chunk or len(self._heard) > MAX_ANSWER_BYTES

    def answer(self) -> Any:
        """The fact or its absence, once `listen` has said that there is no more."""
        tag, body = self._heard[:1], bytes(self._heard[1:])
        try:
            return wire.decode(self.probe.fact if tag == worker.FACT else NoAnswer, body)
        except ValueError:
            return self._crash()
        finally:
            self.signal(signal.SIGKILL)  # whatever it started and left running
            self.release()

    def _crash(self) -> NoAnswer:
        time.sleep(0.02)  # its pipe closes a moment before it can be waited for
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended and ended.si_code != os.CLD_EXITED:
            cause = signal.strsignal(ended.si_status)
            return NoAnswer(Why.CRASH, f"the test of {self.subject} crashed ({cause})")
        return NoAnswer(Why.UNAVAILABLE, f"the test of {self.subject} gave no usable answer")

    def signal(self, number: int) -> None:
        # The child is not reaped until the run ends, so its number cannot have been reused.
        for send in (os.killpg, os.kill):
            with suppress(OSError):
                send(self.pid, number)

    def release(self) -> None:
        os.close(self.pipe)
        self.marker.close()

    def reap(self) -> None:
        with suppress(OSError):
            os.waitpid(self.pid, os.WNOHANG)


def abandon(children: Collection[Child]) -> None:
    """End the children and all that they started. Mark those that will not end, and move on."""
    survivors: dict[int, Child] = {}
    for number in (signal.SIGTERM, signal.SIGKILL):
        for child in children:
            child.signal(number)
        patience = time.monotonic() + _GRACE_SECONDS
        while (survivors := _members(children)) and time.monotonic() < patience:
            for pid in survivors if number == signal.SIGKILL else ():
                with suppress(OSError):
                    os.kill(pid, number)
            time.sleep(0.02)
    for pid, child in survivors.items():
        stuck.mark(child.marker, task_name(child.probe, child.target), pid)
    for child in children:
        child.release()


def _members(children: Collection[Child]) -> dict[int, Child]:
    """Every living process in the children's sessions."""
    sessions = {child.pid: child for child in children}
    members = {}
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))) if children else ():
        with suppress(OSError):
            if child := sessions.get(os.getsid(pid)):
                with open(f"/proc/{pid}/stat", "rb") as stat:
                    fields = stat.read().rpartition(b")")[2].split()
                if fields[0] != b"Z" or fields[17] != b"1":  # a zombie's threads can live on
                    members[pid] = child
    return members
