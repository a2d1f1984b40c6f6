"""What --debug prints on stderr. `logging` would add to the cost of every run of the hook."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Optional

from nodecheck.model.text import one_line

_format_error: Optional[Callable[[], str]] = None


def enable() -> None:
    """Call it before any child changes account, which may leave Python's files unreadable."""
    global _format_error  # noqa: PLW0603
    from traceback import format_exc

    _format_error = format_exc


def is_enabled() -> bool:
    return _format_error is not None


def traceback() -> str:
    """Of the error that is being handled; empty without --debug."""
    with suppress(Exception):
        return _format_error() if _format_error else ""
    return ""


def note(what: str, details: str = "") -> None:
    if is_enabled():
        lines = [one_line(f"debug: {what}"), *map(_indented, details.splitlines())]
        with suppress(OSError):
            os.write(2, "".join(f"{line}\n" for line in lines).encode())


def _indented(line: str) -> str:
    return " " * (2 + len(line) - len(line.lstrip())) + one_line(line)
