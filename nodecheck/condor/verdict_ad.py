"""Reads the verdict in a node's ad. Another machine wrote it, so nothing in it is trusted."""

from collections.abc import Iterator

from nodecheck.condor.ads import Ad
from nodecheck.model.closure import Closure, Scope
from nodecheck.model.finding import Finding, Status
from nodecheck.model.history import Episode
from nodecheck.model.record import replace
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


def episode_as_text(one: Episode) -> str:
    gate = "closed" if one.is_enforced else "open"
    names = one.check, one.code, one.status.value, " ".join(one.blocks), gate
    return ",".join(map(str, (*names, one.since, one.until, one.jobs_lost, one.summary)))


def episodes_in(ad: Ad) -> Iterator[Episode]:
    for check, code, status, blocks, gate, *numbers, summary in _rows(ad, "NodeCheckPast", 9):
        since, until, lost = map(whole_number, numbers)
        episode = Episode("", check, Status(status), code, summary, since, until, jobs_lost=lost)
        yield replace(episode, blocks=tuple(blocks.split()), is_enforced=gate == "closed")


def other_problems_in(ad: Ad) -> dict[str, Finding]:
    rows = _rows(ad, "NodeCheckOtherReasons", 4)
    return {check: Finding(Status(status), code, summary) for check, code, status, summary in rows}


def _rows(ad: Ad, attribute: str, fields: int) -> Iterator[list[str]]:
    """Each begins with a check, a code and a status."""
    for line in ad.text(attribute).split(LINE_BREAK)[:20]:
        row = one_line(line, 500).split(",", fields - 1)
        if len(row) == fields and any(row[2] == status.value for status in Status):
            yield row


def blockers_in(ad: Ad) -> list[str]:
    """The checks that keep some kind of job away; `maintenance` stands for an admin."""
    return list(dict.fromkeys(one.check for one in closures_in(ad) if one.scope.kind))


def items_of(ad: Ad, attribute: str) -> tuple[str, ...]:
    return tuple(one_line(item, 80) for item in ad.text(attribute).split(",")[:50] if item)


def whole_number(text: str) -> int:
    return int(text[:11]) if text.isdecimal() else 0
