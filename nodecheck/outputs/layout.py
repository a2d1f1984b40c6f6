"""Text for a terminal of 80 columns. Styles are ANSI codes, which `click.echo` drops in a pipe."""

import re
import textwrap
from collections.abc import Iterable, Iterator

from nodecheck.report import Status
from nodecheck.text import one_line

WIDTH = 80
INDENT = " " * 8
BOLD, DIM, CYAN = "1", "2", "36"
_COLOURS = {"fail": "1;31", "unknown": "1;35", "warn": "1;33", "ok": "32", "skip": DIM}
_SHELL_WORD = re.compile(r"""(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+|\S+""")


def styled(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m"


def label(status: Status) -> str:
    """The status, as wide as INDENT."""
    word = status.value.upper() if status.is_problem else status.value
    return styled(word, _COLOURS[status.value]) + INDENT[len(word) :]


def wrapped(text: str, indent: str = INDENT, first: str = "") -> list[str]:
    return textwrap.wrap(
        one_line(text, 4000),
        WIDTH,
        initial_indent=first or indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )


def headed(status: Status, text: str, style: str = BOLD) -> list[str]:
    first, *rest = (styled(line[len(INDENT) :], style) for line in wrapped(text) or [""])
    return [label(status) + first, *(INDENT + line for line in rest)]


def remedy_lines(remedy: str, indent: str = INDENT + "  ") -> Iterator[str]:
    """Wrapped so that a shell still reads the same comments and commands."""
    for line in remedy.split("\n") if remedy else ():
        if line.startswith("#"):
            yield from (styled(part, DIM) for part in wrapped(line[1:], f"{indent}# "))
        else:
            yield from (styled(part, CYAN) for part in _continued(one_line(line, 9000), indent))


def _continued(command: str, indent: str) -> Iterator[str]:
    first, *words = _SHELL_WORD.findall(command) or [""]
    line = indent + first
    for word in words:
        if len(line) + len(word) + 3 > WIDTH:
            yield f"{line} \\"
            line = f"{indent}  "[: max(0, WIDTH - 2 - len(word))] + word
        else:
            line += f" {word}"
    yield line


def page(paragraphs: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"
