"""Reads the lines of an nhc.conf as NHC does, before its shell sees them."""

import re
from collections.abc import Iterator

from nodecheck.model.record import Record


class Untranslatable(Exception):
    """With the reason."""


class Line(Record):
    number: int
    text: str  # as written
    mask: str
    command: str  # empty if the line has no `||`
    notes: tuple[str, ...]  # where NHC reads it otherwise than a person would


def lines_in(text: str) -> Iterator[Line]:
    number = 1
    for whole in re.findall(r"(?s)(?:\\.|[^\n])*\n?", text):
        # NHC uses `read` without -r, which takes away one level of backslashes. It then gives the
        # line to `eval` unquoted, which leaves one space of each run of them, even in quotes.
        read = re.sub(r"\\\n|\\(.)", r"\1", whole)
        read = re.sub(r"[ \t]+", " ", read).strip()
        if read and not read.startswith("#"):
            mask, _, command = read.partition("||")
            written = whole.replace("\\\n", "").strip()
            yield Line(number, written, mask.strip(), command.strip(), tuple(_surprises_in(whole)))
        number += whole.count("\n")


def _surprises_in(whole: str) -> Iterator[str]:
    if re.search(r"\\[^.\n]", whole.replace("\\\\", "")):
        yield "NHC drops a single backslash as it reads the line, and so does this."
    if not whole.endswith("\n"):
        yield "NHC never ran this line, since no line break ends it."
