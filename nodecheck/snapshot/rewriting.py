"""Walks through records, to read or to change all the text in them."""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

from msgspec.structs import asdict

from nodecheck.model.record import Record

# Their keys are HTCondor's words, which a host or an account may happen to share.
_FIXED_KEYS = ("Config.values", "Config.sources", "Drift.running", "Ad.attributes")


class Place(Record):
    """Where a text stands."""

    field: str = ""  # as `Record.field`; empty outside any record
    key: str = ""  # under which it stands, if the field is a mapping
    is_a_key: bool = False
    index: int = 0  # in a sequence

    def __str__(self) -> str:
        if self.is_a_key:
            return f"{self.field}[]"
        return f"{self.field}[{self.key}]" if self.key else self.field


_OUTSIDE = Place()


def texts_in(value: object) -> list[tuple[Place, str]]:
    found = []

    def note(place: Place, text: str) -> str:
        found.append((place, text))
        return text

    rewrite(value, note)
    return found


def rewrite(value: Any, change: Callable[[Place, str], str], place: Place = _OUTSIDE) -> Any:
    if isinstance(value, str) and not isinstance(value, Enum):
        return change(place, value)
    if isinstance(value, Record):
        kind, fields = type(value), asdict(value).items()
        return kind(**{n: rewrite(v, change, Place(f"{kind.__name__}.{n}")) for n, v in fields})
    if isinstance(value, Mapping):
        keys = list(value)
        if place.key or place.field not in _FIXED_KEYS:
            keys = [rewrite(key, change, Place(place.field, is_a_key=True)) for key in keys]
        inner = (rewrite(one, change, Place(place.field, str(k))) for k, one in value.items())
        return dict(zip(keys, inner))
    if isinstance(value, (list, tuple, set, frozenset)):
        return type(value)(
            rewrite(one, change, Place(place.field, place.key, place.is_a_key, index))
            for index, one in enumerate(value)
        )
    return value
