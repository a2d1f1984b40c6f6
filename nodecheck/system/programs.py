"""Runs other programs. Inside a probe, the probe's deadline bounds them."""

import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from typing import BinaryIO, Optional, cast

from nodecheck.model.facts import Unavailable
from nodecheck.model.record import Record
from nodecheck.model.text import one_line, size, without_secrets
from nodecheck.system.files import memory_file, process_ids, read_head
from nodecheck.system.permissions import writable_by_others

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_WORTH_A_READ = 32 * 1024
MAX_OUTPUT_BYTES = 8 * 1024 * 1024
# No fault makes a program end by these: an admin, a script or a shortage of memory sent them.
KILLING_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Output(Record):
    status: int  # negative: ended by that signal
    stdout: str
    stderr: str
    cut: bool = False

    @property
    def complaint(self) -> str:
        """What the program said went wrong, fit to show."""
        said = " ".join((self.stderr.strip() or self.stdout)[:2000].split())
        return one_line(without_secrets(said), 300) or f"exit status {self.status}"


def find_program(name: str, *folders: str) -> str:
    """Its path, looking in `folders`, PATH and then the system's folders; else empty."""
    search = [*folders, *os.environ.get("PATH", "").split(":"), *SYSTEM_PATH.split(":")]
    paths = (os.path.join(folder, name) for folder in search if folder.startswith("/"))
    return next(filter(is_a_program, paths), "")


def is_a_program(path: str) -> bool:
    """One that this account may run."""
    return os.path.isfile(path) and os.access(path, os.X_OK)


def run(
    command: Sequence[str],
    environment: Optional[Mapping[str, str]] = None,
    *,
    patience: Optional[float] = None,
    limit: int = MAX_OUTPUT_BYTES,
    may_cut: bool = False,
) -> Output:
    """`environment` adds to ours. Raises TimeoutError after `patience` seconds, if given.

    Raises Unavailable if it was killed or printed more than `limit`: neither is a result.
    """
    require_safe_for_root(command[0])
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **(environment or {})},
        close_fds=False,  # it must inherit the marker by which a stuck process is known
    )
    stdout, stderr, in_time = drain(process, limit, patience)
    if not in_time:
        process.kill()
        raise TimeoutError
    require_not_killed(name := os.path.basename(command[0]), status := process.wait())
    if len(stdout) > limit and not may_cut:
        raise Unavailable(f"{name} printed more than the limit of {size(limit / 2**20)}")
    said, complained = (data[:limit].decode(errors="replace") for data in (stdout, stderr))
    return Output(status, said, complained, cut=len(stdout) > limit)


def stream(command: Sequence[str], give_up: float) -> Generator[bytes, None, Output]:
    """What it prints, as it comes. Raises TimeoutError at `give_up`, by the monotonic clock."""
    require_safe_for_root(command[0])
    with memory_file("stderr", "") as errors:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, bufsize=0
        )
        with process, cast(BinaryIO, process.stdout) as pipe:
            try:
                while select.select([pipe], [], [], _seconds_until(give_up))[0]:
                    if not (chunk := pipe.read(1 << 20)):
                        status = process.wait()
                        return Output(
                            status, "", os.pread(errors, 8192, 0).decode(errors="replace")
                        )
                    yield chunk
                    if len(chunk) < _WORTH_A_READ:  # waking for each line would slow the program
                        time.sleep(0.002)
                raise TimeoutError
            finally:
                process.kill()


def _seconds_until(give_up: float) -> float:
    if (left := give_up - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def require_not_killed(what: str, status: int) -> None:
    """A shell tells of its child's signal by adding 128."""
    if -status in KILLING_SIGNALS or status == 128 + signal.SIGKILL:
        raise Unavailable(f"{what} was killed before it could answer")


def require_safe_for_root(path: str) -> None:
    if os.geteuid() != 0:
        return
    for program in (path, *interpreter_of(path)[:1]):
        if weak := writable_by_others(program):
            raise Unavailable(f"will not run {program} as root: another account can write {weak}")


def drain(
    process: "subprocess.Popen[bytes]", limit: int, patience: Optional[float]
) -> tuple[bytearray, bytearray, bool]:
    """Its two streams, and whether it ended in time.

    It reads until the program ends, not until its pipes close: a daemon it left may hold them.
    """
    heard = {pipe.fileno(): bytearray() for pipe in (process.stdout, process.stderr) if pipe}
    pipes = list(heard)
    give_up = None if patience is None else time.monotonic() + patience
    last_round = False
    while pipes and not last_round:
        last_round = process.poll() is not None
        if give_up and not last_round and time.monotonic() > give_up:
            break
        for pipe in select.select(pipes, [], [], 0 if last_round else 0.05)[0]:
            if not (chunk := os.read(pipe, 1 << 20)):
                pipes.remove(pipe)
            elif len(heard[pipe]) <= limit:
                heard[pipe] += chunk
    stdout, stderr = heard.values()
    return stdout, stderr, last_round or not pipes


def end_leftovers() -> None:
    """End what this probe's programs left running, even in process groups of their own."""
    for pid in process_ids():
        with suppress(OSError):
            if pid != os.getpid() and os.getsid(pid) == os.getpid():
                os.kill(pid, signal.SIGKILL)


def interpreter_of(path: str) -> list[str]:
    """The words of a script's #! line; none for any other file."""
    head = read_head(path, 256).partition("\n")[0]
    return re.findall(r"[^ \t]+", head[2:]) if head.startswith("#!") else []
