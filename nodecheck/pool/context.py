"""What a node's ads say beside its present faults: what an admin intends, and what is past."""

from collections.abc import Iterator
from typing import Optional

from nodecheck.condor.ads import Ad
from nodecheck.condor.verdict_ad import LINE_BREAK, episodes_in, items_of, whole_number
from nodecheck.model.history import Episode
from nodecheck.model.maintenance import MOST_NAME, MOST_REASON, Notice
from nodecheck.model.record import Record
from nodecheck.model.text import one_line

_NAMES = """
    Maintenance MaintenanceBy MaintenanceSince MaintenanceUntil Silenced SilencedUntil SilencedWhy
    TurnedOff LastFailure LastFailureReason LastFailureTime LastFailureEnd Flapping Past
    MaintenanceAllows
"""
CONTEXT = ("Draining", "DrainReason", *(f"NodeCheck{name}" for name in _NAMES.split()))
_DAY = 86400


class Recovery(Record):
    failure: str  # check:code
    summary: str
    began: int
    ended: int


class Context(Record, omit_defaults=True):
    closed: Optional[Notice] = None
    silenced: dict[str, Notice] = {}
    turned_off: tuple[str, ...] = ()
    recovered: Optional[Recovery] = None  # in the last day
    flapping: dict[str, int] = {}
    past: tuple[Episode, ...] = ()


def context_in(ad: Ad, now: float) -> Context:
    pairs = (item.partition(":") for item in items_of(ad, "NodeCheckFlapping"))
    return Context(
        _closure(ad, now),
        dict(_silences(ad)),
        items_of(ad, "NodeCheckTurnedOff"),
        _recovery(ad, now),
        {check: whole_number(times) for check, _, times in pairs},
        tuple(episodes_in(ad)),
    )


def drain_of(slot: Ad) -> str:
    """Its reason; empty if there is no drain."""
    if not slot.flag("Draining"):
        return ""
    return one_line(slot.text("DrainReason"), MOST_REASON) or "no reason was given"


def time_in(ad: Ad, name: str) -> int:
    return int(min(max(0, ad.number(f"NodeCheck{name}") or 0), 2**35))


def _closure(ad: Ad, now: float) -> Optional[Notice]:
    if not (reason := one_line(ad.text("NodeCheckMaintenance"), MOST_REASON)):
        return None
    by = one_line(ad.text("NodeCheckMaintenanceBy"), MOST_NAME)
    since, until = time_in(ad, "MaintenanceSince"), time_in(ad, "MaintenanceUntil")
    notice = Notice(reason, by, since, until, items_of(ad, "NodeCheckMaintenanceAllows"))
    return notice if notice.holds_at(now) else None


def _silences(ad: Ad) -> Iterator[tuple[str, Notice]]:
    for number, check in enumerate(items_of(ad, "NodeCheckSilenced")):
        words = dict(enumerate(ad.text("NodeCheckSilencedWhy").split(LINE_BREAK))).get(number, "")
        until = dict(enumerate(items_of(ad, "NodeCheckSilencedUntil"))).get(number, "")
        by, _, reason = one_line(words, MOST_REASON).partition(": ")
        yield check, Notice(reason or "see the node", by or "an admin", 0, whole_number(until))


def _recovery(ad: Ad, now: float) -> Optional[Recovery]:
    if not (ended := time_in(ad, "LastFailureEnd")) or now - ended > _DAY:
        return None
    failure, summary = (ad.text(f"NodeCheckLastFailure{part}") for part in ("", "Reason"))
    began = time_in(ad, "LastFailureTime")
    return Recovery(one_line(failure, 120), one_line(summary, 300), began, ended)
