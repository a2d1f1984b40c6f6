"""Facts as JSON. Decoding builds only the type that was asked for, so bytes cannot run code."""

import json
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from typing import Any, TypeVar, Union, get_args, get_origin

Data = TypeVar("Data")
Decoder = Callable[[Any], Any]


def encode(value: object) -> bytes:
    return json.dumps(value, default=lambda member: member.value).encode()


def decode(kind: type[Data], data: bytes) -> Data:
    """Raises ValueError unless `data` is a value of that kind."""
    try:
        return _decoder(kind)(json.loads(data))  # type: ignore[no-any-return,arg-type]
    except (TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"not a {kind.__name__}: {error}") from None


@cache
def _decoder(kind: Any) -> Decoder:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in (Any, object):
        return lambda value: value
    if origin is Union:  # only Optional
        present = _decoder(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin in (list, tuple):
        item = _decoder(arguments[0])
        return lambda value: origin(map(item, _expect(value, list)))
    if origin in (dict, Mapping):
        item = _decoder(arguments[1])
        return lambda value: {key: item(entry) for key, entry in value.items()}
    if issubclass(kind, Enum):
        return kind  # type: ignore[no-any-return]
    if issubclass(kind, tuple):
        return _record_decoder(kind)
    allowed = (int, float) if kind is float else (kind,)
    return lambda value: _expect(value, *allowed)


def _record_decoder(kind: Any) -> Decoder:
    fields = [_decoder(hint) for hint in kind.__annotations__.values()]
    return lambda value: kind(*(read(item) for read, item in zip(fields, _expect(value, list))))


def _expect(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError(f"expected {kinds[0].__name__}, got {type(value).__name__}")
    return value
