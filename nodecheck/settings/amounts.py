"""Sizes, counts, spans of time and speeds, as people write them."""

import math
import re
from typing import Any

from nodecheck.model.declared import Amount, Bounds, Measure, Unit

# As in HTCondor, GB means GiB.
_SIZES = {"b": 1} | {
    letter + ending: 1024**power
    for power, letter in enumerate("kmgtp", 1)
    for ending in ("", "b", "ib")
}
_SPANS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}
_SPEEDS = {
    letter + ending: megabits
    for letter, megabits in (("m", 1), ("g", 1000))
    for ending in ("", "b", "b/s", "b/sec", "bit", "bit/s", "bps")
}
_UNITS: dict[Unit, tuple[dict[str, int], str]] = {
    Unit.BYTES: (_SIZES, '"5 GiB"'),
    Unit.COUNT: ({"": 1, "k": 1000, "m": 1000**2}, "24"),
    Unit.SECONDS: (_SPANS, '"10 min"'),
    Unit.SPEED: (_SPEEDS, '"25 Gb/s"'),
}


def bounds_in(value: Any, measure: Measure) -> Bounds:
    """One amount, or `{min = ..., max = ...}`. Raises ValueError with the cause."""
    if not isinstance(value, dict):
        value = {"max" if measure.is_a_ceiling else "min": value}
    ends = {key.lower(): _amount(one, measure) for key, one in value.items()}
    if not ends or not ends.keys() <= {"min", "max"}:
        raise ValueError("expected one amount, or {min = ..., max = ...}")
    least, most = ends.get("min"), ends.get("max")
    if least and most and least.scale == most.scale and least.number > most.number:
        raise ValueError("min is above max")
    return Bounds(least, most)


def seconds_in(value: Any) -> float:
    """A plain number is of seconds."""
    if type(value) in (int, float) and 0 <= value < math.inf:
        return float(value)
    return _amount(value, Measure(Unit.SECONDS)).number


def _amount(value: Any, measure: Measure) -> Amount:
    units, example = _UNITS[measure.unit]
    found = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]+)?)\s*(?:per )?(\S*)", str(value).strip().lower())
    number, word = (float(found[1]), found[2]) if found else (-1, "")
    if word in measure.scales and (word != "%" or number <= 100):
        return Amount(number, word)
    if number == 0 or (number > 0 and word in units):
        return Amount(number * units.get(word, 1))
    relative = (' or "10%"' if scale == "%" else f' or "2 per {scale}"' for scale in measure.scales)
    raise ValueError(f"expected an amount such as {example}{''.join(relative)}, not {value!r}")
