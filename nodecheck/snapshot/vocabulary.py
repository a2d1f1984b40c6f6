"""The words and phrases that are known to be harmless: the node's names, and published messages."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product

from nodecheck.model.text import HOLE

_BREAK = r"""\s"'`()\[\]{}<>,:;=@|&?\\"""
# A full stop that ends a sentence is no part of its last word.
WORD = re.compile(rf"[^{_BREAK}]*[^{_BREAK}.]")
_PHRASE_LENGTHS = (3, 4)
# Harmless wherever they stand.
_PLAIN_WORDS = """
    true false undefined error True False TRUE FALSE Error ERROR WARNING Warning failed Failed
    MASTER STARTD STARTER SCHEDD COLLECTOR PROCD DAEMON TOOL TCP UDP sh bash readfp /Expr noUDP
    Owner Unclaimed Matched Claimed Preempting Drained Idle Busy Retiring Vacating Killing Suspended
    Benchmarking Partitionable Dynamic Static alias addrs sock errno pid GPUs Cpus Memory Swap Disk
    AUTHENTICATE SECMAN CEDAR IDTOKENS SCITOKENS KERBEROS SSL FS shared_port_ad
    qstat qsub qdel sbatch squeue scancel
"""
# Harmless in a knob, an expression, a mount's options or a firewall's rule.
_KEYWORDS = """
    auto yes no on off none is isnt periodic waitforexit oneshot ondemand continue clear except
    c m r d s g cpu mem gpu automatic
    cpus memory ram disk swap gpus kvm xen nat bridge rw ro relatime noatime nosuid nodev noexec
    hard soft vers proto size mode tcp udp th ip ip6 saddr daddr sport dport ports iif iifname meta
    l4proto ct state new established related invalid limit rate second minute counter log prefix
    comment with reset vmap flags fib daddr type local set src dst multiport conntrack recent mark
    --dport --dports --sport --match-set --ctstate --reject-with tcp-reset --comment time regexp
    accept drop reject jump goto return input prerouting
"""
# Of programs that are too large to be searched for their messages.
_OTHER_MESSAGES = (
    f"Cannot connect to the Docker daemon at {HOLE}. Is the docker daemon running",
    "permission denied while trying to connect to the Docker daemon socket",
    "Error response from daemon",
    f"Failed to connect socket to {HOLE}",
    f"{HOLE}: not found",
    "not found",
    "cron --watch",
)
_HARMLESS_FORM = re.compile(
    r"""(?x)
    [-+]?[0-9]{1,3}(\.[0-9]{1,3})?%? | [-+*/!%$#~>]{1,2} | \*+ | --?[a-zA-Z]
    | [0-9]{1,3}(\.[0-9]{1,3}){2,3}([-/][0-9]{1,5})?  # a version, or an address
    | (StarterLog\.)?slot[0-9_]+ | dir_[0-9]+
    | (master|startd|starter|slot[0-9_]+)_[0-9]+_[0-9a-f]{4}
    | GPU-[0-9a-f]{8} | CUDA[0-9]{1,2} | OCL[0-9]{1,2} | [0-9]{1,3}(st|nd|rd|th)
    | lib[a-zA-Z0-9_-]{1,30}\.so[.0-9]* | /(usr/)?(local/)?s?bin/[a-z0-9._-]{1,30}
    """
)
_FILE_NAME = re.compile(r"[a-z0-9._-]{1,30}\.(sh|py|conf|config|local|log|sif|ad)|condor_[a-z_]+")
_KEYWORD_FORM = re.compile(r"(?i)[0-9./%-]{1,20}[a-z]{0,2}|(my|target)\.\w+|nodecheck\w+")
_IDENTIFIER = re.compile(r"(?=.{6})(.*(_|[a-z][A-Z]|\w\.\w).*|--?[a-z-]+|/.*)")


class Vocabulary:
    """A common word is known only within a phrase, since alone it may be a password."""

    def __init__(
        self, names: Iterable[str], knobs: Iterable[str], own: Sequence[str], others: Sequence[str]
    ) -> None:
        """`own` are nodecheck's messages and `others` those of other programs, with HOLEs."""
        messages = [WORD.findall(line) for line in _lines([*own, *others, *_OTHER_MESSAGES])]
        published = {word for message in messages for word in message}
        self._whole = set(own)
        self._names = {word for text in names for word in WORD.findall(text)}
        self._names |= set(_PLAIN_WORDS.split())
        self._names |= set(filter(_IDENTIFIER.fullmatch, published))
        self._names |= {knob for knob in knobs if "_" in knob or knob in published}
        self._folders = {folder for name in self._names for folder in _folders_of(name)}
        self._keywords = {word.lower() for word in (*_KEYWORDS.split(), *knobs, *self._names)}
        self._phrases = {phrase for message in messages for phrase in _phrases_of(message)}

    def is_published(self, text: str) -> bool:
        """Whether all of it is one of nodecheck's own strings, as a code in a fact is."""
        return text in self._whole

    def is_harmless(self, word: str) -> bool:
        if word in self._names or word in self._folders or _HARMLESS_FORM.fullmatch(word):
            return True
        folder, _, file = word.rpartition("/")
        if folder not in self._folders:
            return False
        return not file or bool(_FILE_NAME.fullmatch(file)) or self.is_harmless(file)

    def is_a_keyword(self, word: str) -> bool:
        is_known = word.lower() in self._keywords or _KEYWORD_FORM.fullmatch(word)
        return bool(is_known) or self.is_harmless(word)

    def known_folder_of(self, path: str) -> str:
        """The deepest, or nothing."""
        return next((one for one in _folders_of(path) if one in self._folders), "")

    def kept_of(self, words: Sequence[str], figures: Iterable[int]) -> set[int]:
        """The indexes of the figures, and of the words that are harmless alone or in a phrase."""
        alone = {*figures, *(index for index, word in enumerate(words) if self.is_harmless(word))}
        readings = [(word, HOLE) if n in alone else (word,) for n, word in enumerate(words)]
        kept = set(alone)
        for start, length in product(range(len(words)), (2, *_PHRASE_LENGTHS)):
            if not self._phrases.isdisjoint(product(*readings[start : start + length])):
                kept.update(range(start, min(start + length, len(words))))
        return kept


def _lines(messages: Iterable[str]) -> set[str]:
    """A pattern's alternatives count as lines too."""
    return {line for message in messages for line in re.split(r"[\n|]", message)}


def _phrases_of(message: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Two words make one only if they are all that stands between two holes or ends."""
    words = [HOLE if HOLE in word else word for word in message]
    stretches = (tuple(some) for is_a_hole, some in groupby(words, HOLE.__eq__) if not is_a_hole)
    yield from (stretch for stretch in stretches if len(stretch) == 2)
    for length in _PHRASE_LENGTHS:
        for start in range(len(words) - length + 1):
            phrase = tuple(words[start : start + length])
            if len(phrase) - phrase.count(HOLE) >= 2:
                yield phrase


def _folders_of(path: str) -> Iterator[str]:
    """From itself up to the last before the root."""
    path = path.rstrip("/")
    while path.startswith("/"):
        yield path
        path = path.rpartition("/")[0]
