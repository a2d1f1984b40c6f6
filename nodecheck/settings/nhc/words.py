"""Splits a line into commands and words as bash would, as far as that needs no shell."""

import re
import shlex
from collections.abc import Iterator, Mapping

from nodecheck.model.record import Record

NEEDS_A_SHELL = "it needs a shell; put it in a script in checks.d"
# Stands in a word for "times the number of", as in 2, PER, core. No word of a shell's can hold it.
PER = "\0"
_PROCESSORS = {"HW_CORES": "core", "HW_THREADS": "cpu"}
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\."""
_ARITHMETIC = r"\$\(\([^()]*\)\)"
_EXPANSION = rf"{_ARITHMETIC}|\$\{{\w+\}}|\$[A-Za-z_]\w*|\$[-\d({{\[@*#?$!]|`"
_WORD = rf"""(?:{_QUOTED}|{_ARITHMETIC}|[^ '"\\|&;<>`()])+"""
_BRACES = r"\{[^{}]*(?:,|\.\.)[^{}]*\}"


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


def commands_in(line: str) -> list[list[str]]:
    """The words of each, as written. NHC fails if any does, whether `;` or `&&` joins them."""
    commands: list[list[str]] = [[]]
    for word, separator, other in re.findall(rf"#.*|({_WORD})|(;|&&)|(\S)", line):
        if other in ("'", '"'):
            raise Untranslatable("no closing quotation")
        if other or PER in word:
            raise Untranslatable(NEEDS_A_SHELL)
        if separator:
            commands.append([])
        elif word:
            commands[-1].append(word)
    return [words for words in commands if words]


def expand(word: str, variables: Mapping[str, str], *, splits: bool = True) -> list[str]:
    """What one written word comes to. In an assignment, a variable's value is not split."""
    unquoted = re.sub(_QUOTED, "'", word)
    if splits and (braces := re.search(_BRACES, unquoted)):
        raise Untranslatable(f"the shell expands {braces[0]}; write each word out")
    if unquoted.startswith("~") or "$'" in unquoted:
        raise Untranslatable(NEEDS_A_SHELL)

    def fill_in_quotes(found: re.Match[str]) -> str:
        return found[1] or _value_of(found[0], variables)

    def requote(found: re.Match[str]) -> str:
        if (piece := found[0]).startswith('"'):
            return shlex.quote(re.sub(rf'\\([$`"\\])|{_EXPANSION}', fill_in_quotes, piece[1:-1]))
        if piece.startswith(("'", "\\")):
            return piece
        value = _value_of(piece, variables)
        parts = re.split(r"\s+", value) if splits else [value]
        return " ".join(part and shlex.quote(part) for part in parts)

    return shlex.split(re.sub(f"{_QUOTED}|{_EXPANSION}", requote, word))


def _value_of(expansion: str, variables: Mapping[str, str]) -> str:
    if expansion.startswith("$(("):
        return _product_of(expansion[3:-2], variables)
    if not (name := re.fullmatch(r"\$\{?([A-Za-z_]\w*)\}?", expansion)):
        raise Untranslatable(NEEDS_A_SHELL)
    if name[1] in _PROCESSORS:
        return _product_of(name[1], variables)
    if name[1] not in variables:
        raise Untranslatable(f"the value of ${name[1]} is not known, or differs between hosts")
    return variables[name[1]]


def _product_of(text: str, variables: Mapping[str, str]) -> str:
    """One factor may be the number of cores or threads."""
    product, per = 1, ""
    for factor in (word.strip().removeprefix("$") for word in text.split("*")):
        if factor in _PROCESSORS and not per:
            per = PER + _PROCESSORS[factor]
        elif re.fullmatch("0|[1-9][0-9]{0,11}", number := variables.get(factor, factor)):
            product *= int(number)
        else:
            raise Untranslatable(f"it computes {text.strip()}; write the number instead")
    return f"{product}{per}"
