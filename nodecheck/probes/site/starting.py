"""Tells a program that nobody can start from one that is only closed to this account."""

import errno
import os
import stat
from collections.abc import Sequence
from itertools import dropwhile

from nodecheck.model.facts import NeedsRoot, Unavailable
from nodecheck.system.permissions import barrier
from nodecheck.system.programs import SYSTEM_PATH, find_program, interpreter_of

# The exit statuses that a shell gives for them.
CANNOT_RUN, NOT_FOUND = 126, 127
_PASSING = (errno.EAGAIN, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ETXTBSY)
_MOST_INTERPRETERS = 4  # the kernel's limit


class CannotStart(Exception):
    """By any account."""

    def __init__(self, reason: str, status: int = CANNOT_RUN) -> None:
        super().__init__(reason)
        self.status = status


def program_for(command: Sequence[str], folders: Sequence[str] = (), depth: int = 0) -> str:
    """Its path. Raises CannotStart or NeedsRoot, for it or for a program that it hands over to."""
    path = command[0] if "/" in command[0] else _look_up(command[0], folders)
    _require_executable(path)
    if (interpreter := interpreter_of(path)) and depth < _MOST_INTERPRETERS:
        try:
            program_for(interpreter, folders, depth + 1)
        except CannotStart as error:
            raise CannotStart(f"{path} has no interpreter: {error}", error.status) from None
    # An option of env's may take a value, which would pass for the program.
    inner = list(dropwhile(lambda word: "=" in word and word[0] != "-", command[1:]))
    if os.path.basename(path) == "env" and inner and not inner[0].startswith("-"):
        program_for(inner, path_given_to_env(command) or folders, depth + 1)
    return path


def path_given_to_env(command: Sequence[str]) -> list[str]:
    return next((word[5:].split(":") for word in command if word.startswith("PATH=")), [])


def explain_refusal(path: str, error: OSError) -> Exception:
    """What it means that the kernel would not find or run it."""
    reason = f"cannot run {path}: {error.strerror}"
    if isinstance(error, PermissionError) and os.geteuid():
        return NeedsRoot(f"needs root: this account may not run {path}")
    return Unavailable(reason) if error.errno in _PASSING else CannotStart(reason)


def _look_up(name: str, folders: Sequence[str]) -> str:
    if path := find_program(name, *folders):
        return path
    for folder in (*folders, *SYSTEM_PATH.split(":")):
        if os.path.lexists(path := os.path.join(folder, name)) or barrier(folder, os.X_OK):
            return path  # root may be able to run it
    raise _missing(name)


def _require_executable(path: str) -> None:
    try:
        mode = os.stat(path).st_mode
        is_forbidden = os.statvfs(path).f_flag & os.ST_NOEXEC
    except (FileNotFoundError, NotADirectoryError):
        raise _missing(path) from None
    except OSError as error:
        raise explain_refusal(path, error) from None
    if not stat.S_ISREG(mode) or not mode & 0o111:
        raise CannotStart(f"{path} is not an executable file")
    if is_forbidden:
        raise CannotStart(f"{path} is on a file system that is mounted noexec")
    if os.geteuid() and not os.access(path, os.R_OK | os.X_OK):
        raise NeedsRoot(f"needs root: this account may not run {path}")


def _missing(name: str) -> CannotStart:
    if os.path.islink(name):
        return CannotStart(f"{name} is a link to nothing", NOT_FOUND)
    # Quotes show the carriage return that an editor left at the end of a #! line.
    shown = name if name.isprintable() else repr(name)
    return CannotStart(f"there is no program {shown}", NOT_FOUND)
