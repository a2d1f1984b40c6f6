"""Writes to the terminal: a result, and a line of progress while a person waits."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Optional

import click

from nodecheck.model.text import one_line
from nodecheck.system import debug

_NOTICEABLE_SECONDS = 0.7


def show(text: str, err: bool = False) -> None:
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    text = text.encode(encoding, "replace").decode(encoding)
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    click.echo(text, nl=False, err=err, color=False if is_plain else None)


def show_error(words: str) -> None:
    show(one_line(words) + "\n", err=True)


class StatusLine:
    def __init__(self) -> None:
        is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._watched = is_terminal and os.environ.get("TERM") != "dumb" and not debug.is_enabled()
        self._shown = ""

    def waiting(self, seconds_by_subject: dict[str, float]) -> None:
        """Name what has been awaited longest."""
        if max(seconds_by_subject.values(), default=0) < _NOTICEABLE_SECONDS:
            self.clear()
            return
        subject, seconds = max(seconds_by_subject.items(), key=lambda item: item[1])
        others = len(seconds_by_subject) - 1
        more = f" and {others} more" if others else ""
        self._draw(f"{seconds:.0f} s: waiting for {subject}{more}")

    def connecting(self, done: int, total: int) -> None:
        self._draw(f"Connecting {done}/{total}", done / total)

    def awaiting_jobs(self, done: int, total: int) -> None:
        self._draw(f"Jobs done {done}/{total}", done / total)

    def reading(self, what: str, attempts: int) -> None:
        self._draw(f"Reading {what}: {attempts:,} attempts so far")

    def comparing(self, attempts: int) -> None:
        self._draw(f"Comparing {attempts:,} attempts")

    def clear(self) -> None:
        if self._shown:
            self._draw("")

    def _draw(self, words: str, share_done: Optional[float] = None) -> None:
        if self._watched and words != self._shown:
            from nodecheck.outputs.layout import progress_line

            show(f"\r{progress_line(words, share_done)}\r", err=True)
            self._shown = words


@contextmanager
def status_line() -> Iterator[StatusLine]:
    line = StatusLine()
    try:
        yield line
    finally:
        line.clear()
