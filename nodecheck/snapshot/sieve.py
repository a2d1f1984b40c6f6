"""Keeps of each text what is known to be harmless, and gives the rest a name such as `hidden7`."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from nodecheck.snapshot.places import holds_terms, may_hold_a_code, names_in
from nodecheck.snapshot.rewriting import Place
from nodecheck.snapshot.vocabulary import WORD, Vocabulary

_ALIAS = re.compile(r"hidden[0-9]+")
_TERM = re.compile(r"""("(?:[^"\\]|\\.)*"?|'[^']*'?|[^\s"'()\[\]{}<>,:;=@|&?\\!*+]+)""")
# A long number may be a PIN, unless what stands around it says otherwise.
_LONG_NUMBER = re.compile(r"[0-9]{4,}")
_BEFORE_A_PIN = re.compile(r"([=!?]=|\bis|\bisnt|comment) *$")
_FIGURES = re.compile(
    r"""(?x)
    ^(\d\d/\d\d/\d\d|\d{4}-\d\d-\d\d)[ T]\d\d:\d\d:\d\d(\.\d+)? | ^\d{10}(?=\ )
    | (?<![\w.])(?i:pid|pgroup|process|port|line|uid|gid|job|memory|disk|swap|size)
      [ :=(]{1,3}\d{1,12}(\.\d{1,6})?\b
    | (?<=\d)\.\d{1,3}:\d{1,5}\b | (?<=\]):\d{1,5}\b
    | (?<![\w.])\d{1,12}(\.\d{1,3})?\ (s|min|h|days|seconds|bytes|[KMGT]i?B)\b
    | \b(?:AUTHENTICATE|SECMAN|CEDAR):\d{4}:
    | \ \[cut\]$
    """
)


class Sieve:
    """Called with any text and its place, it gives that sifted. Equal texts stay equal."""

    def __init__(
        self,
        texts: Iterable[tuple[Place, str]],
        knobs: Iterable[str],
        own: Sequence[str],
        others: Sequence[str],
    ) -> None:
        """`texts` are all that will be sifted. The last two are published messages."""
        self._published = {message.upper() for message in (*own, *others)}
        names = [names_in(place, text, self._published) for place, text in texts]
        self._vocabulary = Vocabulary(names, list(knobs), own, others)
        self._aliases: dict[str, str] = {}

    def __call__(self, place: Place, text: str) -> str:
        if names_in(place, text, self._published) == text:
            return text
        if holds_terms(place, text, self._published):
            return _TERM.sub(self._term, text)
        if may_hold_a_code(place) and self._vocabulary.is_published(text):
            return text
        return self.sift_free_text(text)

    def sift_free_text(self, text: str) -> str:
        return "\n".join(map(self._line, text.split("\n")))

    def restore(self, sifted: str) -> str:
        originals = {alias: text for text, alias in self._aliases.items()}
        return _ALIAS.sub(lambda alias: originals.get(alias[0], alias[0]), sifted)

    def _term(self, found: re.Match[str]) -> str:
        term, before = found[0], found.string[max(0, found.start() - 9) : found.start()]
        if _LONG_NUMBER.fullmatch(term) and _BEFORE_A_PIN.search(before):
            return self._alias(term)
        if term[0] in "\"'":
            return self._line(term)
        if self._vocabulary.is_a_keyword(term):
            return term
        if not term.startswith("/"):
            return self._alias(term)
        folder = self._vocabulary.known_folder_of(term)
        return folder + re.sub(r"[^/]+", lambda part: self._alias(part[0]), term[len(folder) :])

    def _line(self, line: str) -> str:
        words = list(WORD.finditer(line))
        figures = {at for found in _FIGURES.finditer(line) for at in range(*found.span())}
        in_figures = (n for n, word in enumerate(words) if figures.issuperset(range(*word.span())))
        kept = self._vocabulary.kept_of([word[0] for word in words], in_figures)
        pieces, done = [], 0
        for is_kept, group in groupby(range(len(words)), kept.__contains__):
            if not is_kept:
                hidden = [words[index] for index in group]
                start, end = hidden[0].start(), hidden[-1].end()
                if folder := self._vocabulary.known_folder_of(hidden[0][0]):
                    start += len(folder) + 1
                pieces += [line[done:start], self._alias(line[start:end])]
                done = end
        return "".join([*pieces, line[done:]])

    def _alias(self, text: str) -> str:
        return self._aliases.setdefault(text, f"hidden{len(self._aliases) + 1}")
