"""What the failed jobs' words name. No I/O."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Optional

from nodecheck.model.record import Record

_PATH = r"(?<![\w:/.~$}-])/[\w+@%.-]+(?:/+[\w+@%.-]+)*"
_NAME = r"[A-Za-z0-9][A-Za-z0-9.-]*[A-Za-z0-9]"
_URL = rf"\b([a-z]+)://(?:[^\s/@]*@)?({_NAME})(?::([0-9]{{1,5}}))?"
_HOST_AND_PORT = rf"(?<![\w/.-])({_NAME})(?::|['\"]?,? \(?port[ =]|', )([0-9]{{2,5}})\b(?![:.]\w)"
_HOST = rf"(?i)(?:host(?:name)?|resolve(?! host)|server|address|lookup|ENOTFOUND)[:= ]+\W?({_NAME})"
_DOTTED = r"(?<![\w/.-])(?:[a-z0-9][a-z0-9-]*\.){2,}[a-z0-9]+(?![\w/-])"
_ABOUT_THE_NETWORK = r"(?i)connect|resol[uv]|host|route|timed out|network|lookup|service not known"
_USUAL_PORTS = {"http": "80", "https": "443", "root": "1094", "ssh": "22", "ftp": "21"}
_MOST_PATHS, _MOST_HOSTS, _MOST_WORDS = 60, 8, 300


class Testimony(Record):
    """A line that a failed job left."""

    job: str
    source: str  # stderr, stdout, htcondor, or the job's own ad
    words: str


def paths_in(texts: Iterable[str]) -> list[str]:
    """With the folders above each, since what a job could not make is missing everywhere."""
    paths = (one.rstrip(".") for text in texts for one in re.findall(_PATH, text, re.ASCII))
    lasting = (one for one in paths if not re.search(r"/(dir_[0-9]+|glide_)|^/proc/[0-9]", one))
    ends = (
        (path, slash.start()) for path in lasting for slash in re.finditer(r"(?<=[^/])/|$", path)
    )
    return _first((path[:end] for path, end in ends if end < 1000), _MOST_PATHS)


def hosts_in(lines: Sequence[Testimony]) -> list[str]:
    """Each is a name or an address, with a port if one was given."""
    found = []
    for words in (line.words for line in lines):
        for scheme, host, port in re.findall(_URL, words):
            found.append(f"{host}:{port or _USUAL_PORTS.get(scheme, '')}".rstrip(":"))
        if re.search(_ABOUT_THE_NETWORK, words):
            found += map(":".join, re.findall(_HOST_AND_PORT, words))
            found += re.findall(_HOST, words) + re.findall(_DOTTED, words)
    return _first((one for one in found if not re.match(r"[0-9]+(:|$)", one)), _MOST_HOSTS)


def words_in(lines: Sequence[Testimony]) -> list[str]:
    """Any of them may be a program's name."""
    words = (one for line in lines for one in re.findall(r"\w[\w.+-]{1,60}", line.words, re.ASCII))
    return _first(words, _MOST_WORDS)


def naming(text: str, lines: Sequence[Testimony]) -> Optional[Testimony]:
    """The first that has `text` as a whole word, or as the start of a path."""
    if len(text) < 2 or not any(text in line.words for line in lines):
        return None
    start = r"(?<![\w.-])" if re.match(r"[\w./-]", text) else ""
    pattern = re.compile(rf"{start}{re.escape(text)}(?![\w+-]|\.\w)")
    return next((line for line in lines if pattern.search(line.words)), None)


def _first(found: Iterable[str], most: int) -> list[str]:
    return list(islice(dict.fromkeys(filter(None, found)), most))
