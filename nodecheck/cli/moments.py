"""Points in time, as people type them."""

import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from typing import Optional

import click

from nodecheck.cli.options import Command

_UNITS = {"seconds": "s|secs?", "minutes": "m|mins?", "hours": "h|hrs?", "days": "d", "weeks": "w"}
_PART = r"([0-9]{1,9}(?:\.[0-9]+)?) ?([a-z]+) ?"
_DAY_AND_TIME = r"([a-z]*) ?(?:([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?)?"
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_MOST_SECONDS_AHEAD = 10 * 366 * 86400
_FORMS = "a span (2d, 1h30m), a time (18:00), a day (friday, 2031-05-17), or a day and a time"


def moment_option(
    name: str, direction: int, description: str, required: bool = False
) -> Callable[[Command], Command]:
    """In seconds since the epoch, or 0. `direction` is 1 for a time to come, -1 for a past one."""

    def checked(_: click.Context, __: click.Parameter, value: Optional[str]) -> int:
        if value is None:
            return 0
        now = datetime.now()
        try:
            seconds = moment_in(value, now, direction)
        except (ValueError, OverflowError, OSError):
            raise click.BadParameter(f"{value[:80]!r} is not {_FORMS}") from None
        if (seconds - now.timestamp()) * direction < 0:
            raise click.BadParameter(f"{value!r} is in the {'past' if direction > 0 else 'future'}")
        if direction > 0 and not 1 <= seconds - now.timestamp() <= _MOST_SECONDS_AHEAD:
            raise click.BadParameter("give a time between a second and ten years from now")
        return round(seconds)

    return click.option(name, callback=checked, required=required, metavar="WHEN", help=description)


def moment_in(text: str, now: datetime, direction: int) -> float:
    """A day without a time means its start. Raises ValueError."""
    words = " ".join(text.lower().split()).removesuffix(" ago" if direction < 0 else "")
    if re.fullmatch(f"(?:{_PART})+", words):
        spans = (timedelta(**{_unit(u): float(n)}) for n, u in re.findall(_PART, words))
        return (now.astimezone() + direction * sum(spans, timedelta())).timestamp()
    if re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", words):
        return datetime.fromisoformat(words.upper().replace("Z", "+00:00")).timestamp()
    if not words or not (found := re.fullmatch(_DAY_AND_TIME, words)):
        raise ValueError(text)
    day, (hour, minute, second) = found[1], map(int, found.groups("0")[1:])
    today = datetime.combine(now.date(), time(hour, minute, second))
    if day in _NEAR_DAYS:
        return (today + timedelta(_NEAR_DAYS[day])).timestamp()
    for candidate in (today + timedelta(direction * days) for days in range(8)):
        name = _DAYS[candidate.weekday()]
        if day in ("", name, name[:3]) and (candidate - now) * direction > timedelta():
            return candidate.timestamp()
    raise ValueError(text)


def _unit(word: str) -> str:
    for unit, short in _UNITS.items():
        if re.fullmatch(f"{unit}?|{short}", word):
            return unit
    raise ValueError(word)
