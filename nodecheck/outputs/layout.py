"""Pages for a terminal of 80 columns. Styles become ANSI codes, which click drops in a pipe."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Optional, Union

from rich.console import Console, RenderableType
from rich.progress_bar import ProgressBar
from rich.text import Text

from nodecheck.model.finding import Status
from nodecheck.model.text import one_line

WIDTH = 80
INDENT = " " * 8
_COLOURS = {
    Status.FAIL: "bold red",
    Status.UNKNOWN: "bold magenta",
    Status.WARN: "bold yellow",
    Status.OK: "green",
    Status.SKIP: "dim",
}
_SHELL_WORD = re.compile(r"""(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+|\S+""")
# A command within a sentence, with the marks around it. It stays on one line, to be copied whole.
_COMMAND = re.compile(
    r"\(?\b(nodecheck|systemctl|cvmfs_config|(condor_\w+|nvidia-smi|journalctl|exportfs)(?= -))"
    r" .*?([,;:)]+|\.(?= )|$)"
)
_GLUE = "\ue000"  # as wide as a space, and never in what one_line gives
_CONSOLE = Console(file=io.StringIO(), width=WIDTH, color_system="standard", no_color=False)

# Text, unlike a string, is never read as rich's markup: words from the machine stay words.
Lines = list[Text]


def wrapped(text: str, style: str = "", indent: str = INDENT, lead: Union[str, Text] = "") -> Lines:
    """`lead` takes the place of the indent on the first line."""
    width = WIDTH - max(len(indent), len(lead))

    def glued(command: re.Match[str]) -> str:
        return command[0].replace(" ", _GLUE) if len(command[0]) <= width else command[0]

    lines = Text(_COMMAND.sub(glued, one_line(text, 4000))).wrap(_CONSOLE, width, overflow="fold")
    first, *rest = (line.plain.replace(_GLUE, " ").rstrip() for line in lines)
    starts = [(lead or indent, first), *((indent, line) for line in rest)]
    return [Text.assemble(start, (line, style)) for start, line in starts]


def headed(status: Status, text: str, style: str = "bold") -> Lines:
    word = status.value.upper() if status.is_problem else status.value
    return wrapped(text, style, lead=Text.assemble((word, _COLOURS[status]), INDENT[len(word) :]))


def noted(text: str, style: str = "bold") -> Lines:
    """The head of what is no finding."""
    return wrapped(text, style, lead=Text.assemble(("note", "cyan"), INDENT[4:]))


def remedy_lines(remedy: str, indent: str = INDENT + "  ") -> Lines:
    """Wrapped so that a shell still reads the same comments and commands."""
    lines = []
    for line in remedy.split("\n") if remedy else ():
        if line.startswith("#"):
            lines += [Text(part.plain, "dim") for part in wrapped(line[1:], indent=f"{indent}# ")]
        else:
            lines += [Text(part, "cyan") for part in _continued(one_line(line, 9000), indent)]
    return lines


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


def page(paragraphs: Iterable[Lines]) -> str:
    """No line is folded or cut here: that would change a command."""
    whole = Text("\n\n").join(Text("\n").join(lines) for lines in paragraphs if lines)
    with _CONSOLE.capture() as printed:
        _CONSOLE.print(whole, soft_wrap=True)
    return printed.get()


def laid_out(renderable: RenderableType) -> Lines:
    """A table or a bar, without the spaces that fill its lines."""
    rows = _CONSOLE.render_lines(renderable, pad=False)
    lines = [Text.assemble(*((part.text, part.style or "") for part in row)) for row in rows]
    for line in lines:
        line.rstrip()
    return lines


def progress_line(words: str, share_done: Optional[float] = None) -> str:
    """It fills the width, and so covers the one before it without an escape code."""
    line = Text(one_line(words, WIDTH - 1))
    if share_done is not None:
        line = Text(" ").join([line, *laid_out(ProgressBar(1, share_done, width=WIDTH // 2))])
    line.truncate(WIDTH - 1, pad=True)
    return page([[line]]).removesuffix("\n")
