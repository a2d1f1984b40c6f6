"""Runs a program whose descendants leave its session, and ends them all afterwards."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from nodecheck.system.programs import Output, drain, require_safe_for_root

_PR_SET_CHILD_SUBREAPER = 36
_MAX_OUTPUT_BYTES = 256 * 1024
_GRACE_SECONDS = 1


class ProcessTree:
    """Use it in a probe's child, which it makes the parent of every orphan below it."""

    def __init__(self) -> None:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.first = 0  # the program's process id

    def run(
        self, command: Sequence[str], environment: Mapping[str, str], stdin: str, patience: float
    ) -> tuple[Output, bool]:
        """What it printed, and whether it ended in time."""
        require_safe_for_root(command[0])
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, close_fds=False
        )
        self.first = process.pid
        assert process.stdin and process.stdout and process.stderr
        for stream in (process.stdout, process.stderr):
            os.fchmod(stream.fileno(), 0o666)  # or /dev/stdout is closed to a job's account
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(stdin.encode(errors="surrogateescape"))
        stdout, stderr, in_time = drain(process, _MAX_OUTPUT_BYTES, patience)
        status = process.wait() if in_time else 0
        said, complained = (data.decode(errors="replace") for data in (stdout, stderr))
        return Output(status, said, complained), in_time

    def end(self) -> int:
        """Gives one that would not end, or 0."""
        give_up = time.monotonic() + _GRACE_SECONDS
        while _has_children():
            import psutil

            living = [one.pid for one in psutil.Process().children(recursive=True)]
            if time.monotonic() > give_up:
                return next(reversed(living), 0)
            for pid in living:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)
        return 0


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True
