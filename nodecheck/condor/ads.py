"""ClassAds, as `condor_status -json` and `condor_q -json` print them."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, Optional

from nodecheck.model.record import Record

_EXPRESSION_START, _EXPRESSION_END = "/Expr(", ")/"


class Ad(Record):
    """An attribute that is missing, or of another type, reads as nothing."""

    attributes: dict[str, Any]  # by lower-case name

    def has(self, name: str) -> bool:
        return self.attributes.get(name.lower()) is not None

    def text(self, name: str) -> str:
        value = self.attributes.get(name.lower())
        return value if isinstance(value, str) and not value.startswith(_EXPRESSION_START) else ""

    def number(self, name: str) -> Optional[float]:
        value = self.attributes.get(name.lower())
        if isinstance(value, bool) or not isinstance(value, (int, float)):
            return None
        return value if -math.inf < value < math.inf else None

    def flag(self, name: str) -> Optional[bool]:
        value = self.attributes.get(name.lower())
        return value if isinstance(value, bool) else None

    def expression(self, name: str) -> str:
        """The attribute as source text."""
        return _source(self.attributes.get(name.lower()))


def as_text(attributes: Mapping[str, Any]) -> str:
    """One line for each, as in a job's `.job.ad`."""
    return "".join(f"{name} = {_source(value)}\n" for name, value in attributes.items())


def _source(value: Any) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(map(_source, value)) + "}"
    if isinstance(value, dict):
        return "[" + "; ".join(f"{name} = {_source(item)}" for name, item in value.items()) + "]"
    if isinstance(value, str) and value.startswith(_EXPRESSION_START):
        return value[len(_EXPRESSION_START) :].removesuffix(_EXPRESSION_END)
    return "undefined" if value is None else json.dumps(value, ensure_ascii=False)


def parse_ads(output: str) -> list[Ad]:
    """Raises ValueError unless `output` is a list of ads, or empty."""
    ads = attributes_in(output)
    return [Ad({name.lower(): value for name, value in ad.items()}) for ad in ads]


def attributes_in(output: str) -> Iterator[dict[str, Any]]:
    """The same, with the names as they are written."""
    try:
        yield from ({**ad} for ad in json.loads(output.strip() or "[]", strict=False))
    except (TypeError, RecursionError):
        raise ValueError("not a list of ClassAds") from None
