"""What the guard publishes in the schedd's ad, for people and for `pool` and `why`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Optional

from nodecheck import __version__
from nodecheck.condor.ads import Ad
from nodecheck.condor.verdict_ad import whole_number
from nodecheck.model.closure import Closure, Scope, Source
from nodecheck.model.record import Record, replace
from nodecheck.model.text import one_line
from nodecheck.outputs.classad import Expression, Value, as_ad
from nodecheck.pool.context import time_in
from nodecheck.pool.guard.exclusions import EXCLUDED, Exclusion

PREFIX = "NodeCheckGuard"
HEARTBEAT_SECONDS, SILENT_SECONDS = 60, 180
_PART = 1200  # characters: the schedd reads only short lines from a cron job
_SINGLE = ("Time", "Until", "Enforces", "MostOut", "Trouble")
_PARTS = (f"Exclusions{number or ''}" for number in range(200))
ATTRIBUTES = ("Machine", "MyCurrentTime", *(PREFIX + one for one in (*_SINGLE, *_PARTS)))
_MOST_SUSPECTS = 50
_MARKS = {"out": "is_in_force", "job": "awaits_a_job", "was": "was_in_force", "left": "was_left_in"}


class GuardReport(Record):
    exclusions: Sequence[Exclusion] = ()
    enforces: bool = False
    most_out: int = 1
    trouble: str = ""  # what keeps it from its work
    time: int = 0
    until: int = 0  # when the schedd's rule lapses
    suspects: Sequence[str] = ()
    host: str = ""  # its access point
    is_silent: bool = False  # only as it is read

    @property
    def past_the_cap(self) -> list[str]:
        """The hosts that lose jobs, and for which there is no room."""
        hosts = (one.host for one in self.exclusions if self.enforces and not one.is_in_force)
        return sorted(set(hosts))

    @property
    def gist(self) -> object:
        closures = (one.closure for one in self.exclusions)
        states = [(one.scope, one.until, one.is_on_trial) for one in closures]
        marks = [
            (one.is_in_force and one.lost, one.is_in_force, one.awaits_a_job, one.spared)
            for one in self.exclusions
        ]
        return states, marks, replace(self, exclusions=(), time=0)

    def in_force(self, now: float) -> list[Exclusion]:
        return [one for one in self.exclusions if one.is_in_force and now < self.until]


def for_the_schedd(report: GuardReport) -> str:
    """As a cron job's output."""
    out = sorted({one.host for one in report.in_force(report.time)})
    texts = {
        f"{PREFIX}Exclusions": ";".join(map(_as_text, report.exclusions)),
        f"{PREFIX}Out": ",".join(out),
        f"{PREFIX}Suspects": ",".join(report.suspects[:_MOST_SUSPECTS]),
    }
    single: tuple[Value, ...] = (
        report.time,
        report.until,
        report.enforces,
        report.most_out,
        report.trouble,
    )
    values: dict[str, Value] = {PREFIX + name: value for name, value in zip(_SINGLE, single)}
    values[f"{PREFIX}Version"] = __version__
    for name, text in texts.items():
        values.update(_in_parts(name, text))
    return as_ad(values) + "-\n"


def _in_parts(name: str, text: str) -> dict[str, Value]:
    """They are cut inside words, since a space at the end of one would be trimmed."""
    if len(text) <= _PART:
        return {name: text}
    parts = re.findall(rf".{{1,{_PART}}}(?<=\S)(?=\S|$)", text)
    values: dict[str, Value] = {f"{name}{n}": part for n, part in enumerate(parts, 1)}
    return {**values, name: Expression(f"strcat({', '.join(values)})")}


def _as_text(one: Exclusion) -> str:
    closure = one.closure
    states = {
        "trial": closure.is_on_trial,
        **{word: getattr(one, name) for word, name in _MARKS.items()},
    }
    state = " ".join(word for word, is_so in states.items() if is_so)
    names = one.host, one.owner, " ".join(one.spared), state, closure.code, closure.reason
    return ",".join(map(str, (*names, closure.since, closure.until, closure.strikes, one.lost)))


def report_in(ad: Ad) -> Optional[GuardReport]:
    """None if this schedd runs no guard. Nothing in its ad is trusted."""
    if not (time := time_in(ad, "GuardTime")):
        return None
    name = f"{PREFIX}Exclusions"
    text = ad.text(name) or "".join(map(ad.text, re.findall(rf"{name}\d+", ad.expression(name))))
    return GuardReport(
        exclusions=list(_exclusions_in(text)),
        enforces=bool(ad.flag(f"{PREFIX}Enforces")),
        most_out=time_in(ad, "GuardMostOut"),
        trouble=one_line(ad.text(f"{PREFIX}Trouble"), 400),
        time=time,
        until=time_in(ad, "GuardUntil"),
        host=one_line(ad.text("Machine").lower(), 255),
        is_silent=(ad.number("MyCurrentTime") or time) - time > SILENT_SECONDS,
    )


def _exclusions_in(text: str) -> Iterator[Exclusion]:
    for item in text.split(";"):
        if len(fields := [one_line(one, 255) for one in item.split(",")]) != 10:
            continue
        host, owner, spared, state, code, reason = fields[:6]
        since, until, strikes, lost = map(whole_number, fields[6:])
        marks: dict[str, Any] = {name: word in state for word, name in _MARKS.items()}
        yield Exclusion(
            Closure(
                Scope("all", host=host, owner=owner),
                *(EXCLUDED, code, reason, since, Source.POOL),
                until=until,
                strikes=strikes,
                is_on_trial="trial" in state,
            ),
            lost,
            spared=tuple(spared.split()),
            **marks,
        )
