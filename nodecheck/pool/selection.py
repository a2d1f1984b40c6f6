"""The hosts that a command names: each by its name, or many by a pattern."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from nodecheck.model.patterns import finds, is_glob, is_negative, matcher, names_of, selects

_MOST_NAMED = 10_000


def is_a_name(host: str) -> bool:
    return not re.search(r"[][*?!/{]", host)


def patterns_in(word: str) -> list[str]:
    """`a,n[01-20,31]` is a list, as it is to other tools of a cluster. Raises ValueError."""
    hosts = re.findall(r"(?:[^,[]|\[[^]]*\]?)+", word) if is_glob(word) else [word]
    patterns = list(map(_with_braces, hosts or [word]))
    for pattern in patterns:
        matcher(pattern)
    return patterns


def _with_braces(host: str) -> str:
    span = r"[0-9]{1,9}(?:-[0-9]{1,9})?"
    numbered = re.fullmatch(rf"(!?)([\w.-]*)\[(?=.*[-,].*\])({span}(?:,{span})*)\]([\w.-]*)", host)
    if not numbered:
        return host
    sign, before, spans, after = numbered.groups()
    ranges = (one for span in spans.split(",") for one in _ranges_of_one_width(span))
    return sign + "{" + ",".join(f"{before}[{one}]{after}" for one in ranges) + "}"


def _ranges_of_one_width(span: str) -> Iterator[str]:
    first, last = span.split("-") if "-" in span else (span, span)
    for width in range(len(first), max(len(first), len(last)) + 1):
        low = first if width == len(first) else 10 ** (width - 1)
        yield f"{low}-{min(int(last), 10**width - 1)}"


def is_selected(name: str, hosts: Sequence[str]) -> bool:
    """By its full name, or by the first label of that."""
    return selects(hosts, lambda pattern: _is_named_by(name, pattern))


def unmatched(hosts: Sequence[str], names: Sequence[str]) -> list[str]:
    """Those that stand for none of the names, unless another host leaves them out on purpose."""
    known = {part for name in names for part in (name, name.partition(".")[0])}
    positive = (host for host in hosts if not is_negative(host))
    wanted = dict.fromkeys(one for host in positive for one in _spelt_out(host))

    def is_unmatched(host: str) -> bool:
        if is_a_name(host):
            return host.lower() not in known and is_selected(host.lower(), hosts)
        return not any(_is_named_by(name, host) for name in names)

    return list(filter(is_unmatched, wanted))


def _spelt_out(host: str) -> list[str]:
    """A range names each of its nodes, unless it is so wide that it can only be a filter."""
    names = list(islice(names_of(host), _MOST_NAMED + 1)) if re.fullmatch(r"\{.*\}", host) else []
    return names if 0 < len(names) <= _MOST_NAMED else [host]


def _is_named_by(name: str, pattern: str) -> bool:
    is_a_regex = pattern.lstrip("!").startswith("/")
    return finds(pattern if is_a_regex else pattern.lower(), (name, name.partition(".")[0]))
