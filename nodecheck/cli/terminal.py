"""Printing: colour only on a terminal that wants it, and a line of progress while waiting."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from nodecheck.outputs.layout import WIDTH
from nodecheck.text import one_line

_CLEAR_LINE = "\r\x1b[K"


def _is_plain() -> bool:
    return bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM") == "dumb"


def show(text: str, err: bool = False) -> None:
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    text = text.encode(encoding, "replace").decode(encoding)
    click.echo(text, nl=False, err=err, color=False if _is_plain() else None)


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Yields a function that shows one passing line on stderr, where a person can see it."""
    watched = sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    shown = ""

    def update(text: str) -> None:
        nonlocal shown
        if watched and text != shown:
            line = one_line(text, WIDTH - 1)
            # Spaces overwrite the last line where escape codes are not wanted.
            sys.stderr.write(f"\r{line:{WIDTH - 1}}\r" if _is_plain() else _CLEAR_LINE + line)
            sys.stderr.flush()
            shown = text

    try:
        yield update
    finally:
        update("")


def describe_waiting(waiting: dict[str, float]) -> str:
    """What the engine has waited for longest, once that is long enough to notice."""
    subject, seconds = max(waiting.items(), key=lambda item: item[1], default=("", 0))
    more = f" and {len(waiting) - 1} more" if len(waiting) > 1 else ""
    return f"{seconds:.0f} s: waiting for {subject}{more}" if seconds >= 0.7 else ""
