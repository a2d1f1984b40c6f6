"""NHC's match strings, as patterns of the settings that match the same texts."""

import re

from nodecheck.model.patterns import is_glob, is_negative
from nodecheck.settings.nhc.words import Untranslatable

_BRACKETS = r"\[[!^]?\]?(?:\[:[a-z]+:\]|[^]])*\]"
_NUMBERED = r"[-\w]+[0-9][-.a-zA-Z0-9]*|[-\w]+\[[0-9]+-[0-9]+\][-.a-zA-Z0-9]*"
_WORD_EDGES = {r"\<": r"\b(?=\w)", r"\>": r"\b(?<=\w)"}
_WILDCARDS = {"*": ".*", "?": "."}


def pattern_for(match: str) -> str:
    sign, body = _sign_and_body(match)
    if not is_glob(match):
        return sign + (_checked_range(body) if body[0] == "{" else f"/{_from_posix(body[1:-1])}/")
    if re.search(r"[@+?*!]\(.*\)", body):
        raise Untranslatable("it has one of bash's extended globs; write a /regular expression/")
    # Our globs have no backslash, and the settings drop spaces at the ends of a text.
    is_plain = "\\" not in body and body == body.strip()
    return match if is_plain else f"{sign}/{_from_glob(body)}/"


def pattern_after(start: str, match: str) -> str:
    """The same, but only for texts whose start fits that regular expression."""
    sign, body = _sign_and_body(pattern := pattern_for(match))
    if is_glob(pattern):
        return f"{sign}/^(?={start}){_from_glob(body)[1:]}/"
    if body.startswith("{"):
        raise Untranslatable(f"{body} is a range of names, which has no use there")
    return f"{sign}/^(?={start}).*(?:{body[1:-1]})/"


def hosts_for(mask: str) -> list[str]:
    """NHC holds a glob against the whole name; `hosts` also takes its first label, in any case."""
    if mask == "*":
        return []
    if not re.match(r"!?[\w*?[/{.]", mask):
        raise Untranslatable(f"its host mask {mask} is one that another program resolves")
    sign, body = _sign_and_body(pattern := pattern_for(mask))
    is_the_same = ("." in body or body.endswith("*")) and not re.search("[A-Z[]", body)
    return [f"{sign}/{_from_glob(body)}/" if is_glob(pattern) and not is_the_same else pattern]


def require_literal(word: str) -> str:
    """For a key that takes no pattern, or where NHC takes none."""
    if re.search(r"[*?[\\]", word) or is_negative(word) or not is_glob(word):
        raise Untranslatable(f"{word} is a pattern, where only a plain name can be translated")
    return word


def _sign_and_body(match: str) -> tuple[str, str]:
    return ("!", match[1:]) if is_negative(match) else ("", match)


def _checked_range(braces: str) -> str:
    if not all(re.fullmatch(_NUMBERED, name) for name in braces[1:-1].split(",")):
        raise Untranslatable(
            "in braces, NHC matches no name that lacks a number, has a space or has over one range"
        )
    return braces


def _from_posix(expression: str) -> str:
    """An extended regular expression of the C library's, in Python's terms."""

    def reword(found: re.Match[str]) -> str:
        piece = found[0]
        if found["unlike"] or re.search(r"\[[.=]", piece[1:]):
            raise Untranslatable(f"{piece} means something else in nodecheck's patterns")
        if piece.startswith("["):
            return piece.replace("\\", "\\\\")
        # The library knows no \d or \t: before most letters, a backslash does nothing.
        is_idle = piece[1].isalnum() and piece[1] not in "wWsSbB123456789"
        return piece[1] if is_idle else _WORD_EDGES.get(piece, piece)

    return re.sub(rf"(?P<unlike>\(\?|[*+?}}][?+]|\\[`'])|\\.|{_BRACKETS}", reword, expression)


def _from_glob(glob: str) -> str:
    def reword(found: re.Match[str]) -> str:
        piece = found[0]
        if re.fullmatch(_BRACKETS, piece):
            return re.sub(r"^\[!", "[^", piece)
        return _WILDCARDS.get(piece) or re.sub(r"[][.^$*+?{}|()\\]", r"\\\g<0>", piece[-1])

    return "^" + re.sub(rf"\\.|{_BRACKETS}|.", reword, glob) + "$"
