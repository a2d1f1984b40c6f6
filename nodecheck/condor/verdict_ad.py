"""Reads the verdict in a node's ad. Another machine wrote it, so nothing in it is trusted."""

from collections.abc import Iterator

from nodecheck.condor.ads import Ad
from nodecheck.model.closure import Closure, Scope
from nodecheck.model.text import one_line

LINE_BREAK = " ;; "  # a string in an ad cannot hold a real one


def closures_in(ad: Ad) -> Iterator[Closure]:
    """Those of kinds of job, and then those of cards."""
    for check, _, kind in (item.partition(":") for item in items_of(ad, "NodeCheckBlockedBy")):
        yield Closure(Scope(kind), check)
    lists = (items_of(ad, f"NodeCheckGpusOut{name}") for name in ("", "Why", "Since"))
    for gpu_id, why, since in zip(*lists):
        check, _, code = why.partition(":")
        yield Closure(Scope(card=gpu_id), check, code, since=whole_number(since))


def blockers_in(ad: Ad) -> list[str]:
    """The checks that keep some kind of job away; `maintenance` stands for an admin."""
    return list(dict.fromkeys(one.check for one in closures_in(ad) if one.scope.kind))


def items_of(ad: Ad, attribute: str) -> tuple[str, ...]:
    return tuple(one_line(item, 80) for item in ad.text(attribute).split(",")[:50] if item)


def whole_number(text: str) -> int:
    return int(text[:11]) if text.isdecimal() else 0
