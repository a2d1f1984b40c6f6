"""The keys of a `[site.NAME]` table, which follow from the kinds of check that there are."""

import json
import re
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from nodecheck.model.declared import Bounds, Declared, Form, Measure
from nodecheck.model.patterns import is_negative, matcher
from nodecheck.model.text import listing
from nodecheck.probes.site import declared  # noqa: F401  (it declares the kinds)
from nodecheck.probes.site.kind import all_kinds, kinds_in
from nodecheck.settings import values
from nodecheck.settings.amounts import bounds_in
from nodecheck.settings.values import Reader

_ENDPOINT = r"(?a)((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})"


def _pattern(value: Any) -> str:
    pattern = str(value) if type(value) is int else values.text(value)
    matcher(pattern)
    return pattern


def _host_pattern(value: Any) -> str:
    if not re.fullmatch(r"!?(/.*/|\{.*\}|[^\s,]+)", pattern := _pattern(value)):
        raise ValueError(f'{value!r} looks like several patterns; write ["a*", "b*"]')
    if re.fullmatch(r"!?[^/{]*\[[^]]*[0-9]{2}[^]]*\].*", pattern):
        raise ValueError(f'a range of numbers needs braces: "{{{pattern}}}"')
    return pattern


def _name(value: Any) -> str:
    if re.search(r"[\s,/]", name := values.text(value)):
        raise ValueError(f'{value!r} is not one name; write several as ["a", "b"]')
    return _no_wildcard(name)


def _no_wildcard(name: str) -> str:
    if re.search(r"[*?]", name):
        raise ValueError(f"{name!r} has a wildcard, which this key does not take; list each one")
    return name


def _positive_pattern(value: Any) -> str:
    if is_negative(pattern := _pattern(value)):
        cause = "this key takes no !; for a process that must not run, add running = false"
        raise ValueError(cause)
    return pattern


def _port(value: Any) -> str:
    if not 0 < values.whole_number(value) < 65536:
        raise ValueError(f"expected a port from 1 to 65535, not {value!r}")
    return str(value)


def _mode(value: Any) -> tuple[str, ...]:
    if not isinstance(value, str) or not re.fullmatch("0?[0-7]{1,4}", value):
        raise ValueError(f'expected a mode in quotes, such as "0644", not {value!r}')
    return (value,)


def _endpoint(value: Any) -> str:
    found = re.fullmatch(_ENDPOINT, values.text(value))
    if not found or not 0 < int(found[2]) < 65536:
        raise ValueError(f'expected a host and its port, such as "nfs1:2049", not {value!r}')
    return found[0]


def _command(value: Any) -> tuple[str, ...]:
    words = [value] if isinstance(value, str) else value
    if not isinstance(words, list) or not words or any(type(w) not in (str, int) for w in words):
        raise ValueError('expected a list, such as ["/usr/bin/test", "-d", "/data"]')
    if not re.fullmatch(r"(/|(?!.*/))[^\s|&;<>$`]+", program := str(words[0])):
        cause = "is not a program's name or absolute path. No shell reads it"
        raise ValueError(f'{program!r} {cause}; write ["program", "argument", ...]')
    if any("\0" in str(word) for word in words):
        raise ValueError("an argument cannot hold a NUL")
    return tuple(map(str, words))


def _one_or_more(reader: Reader) -> Reader:
    def read(value: Any) -> Any:
        if value == []:
            raise ValueError("the list is empty")
        return values.each(reader)(value)

    return read


_FORMS: dict[Form, Reader] = {
    Form.FLAG: values.boolean,
    Form.PATHS: _one_or_more(lambda value: _no_wildcard(values.path(value))),
    Form.NAMES: _one_or_more(_name),
    Form.PATTERNS: _one_or_more(_pattern),
    Form.NUMBERS: _one_or_more(lambda value: str(values.whole_number(value))),
    Form.SOUGHT: _one_or_more(_positive_pattern),
    Form.PORTS: _one_or_more(_port),
    Form.MODE: _mode,
    Form.ENDPOINTS: _one_or_more(_endpoint),
    Form.COMMAND: _command,
}


@cache
def readers() -> dict[str, Reader]:
    found = {"hosts": _one_or_more(_host_pattern), "as_root": values.boolean}
    for key, form in (item for one in all_kinds() for item in one.keys.items()):
        if isinstance(form, Measure):
            found[key] = partial(bounds_in, measure=form)
        else:
            found[key] = (
                _FORMS[form] if isinstance(form, Form) else _one_or_more(values.one_of(*form))
            )
    return found


def declared_by(clean: Mapping[str, Any]) -> Declared:
    """Raises KeyError with a key that belongs to none of the table's kinds, and the cause."""
    own = {key: value for key, value in clean.items() if key not in ("hosts", "as_root")}
    asked = Declared(
        {key: value for key, value in own.items() if isinstance(value, tuple)},
        {key: value for key, value in own.items() if isinstance(value, bool)},
        {key: value for key, value in own.items() if isinstance(value, Bounds)},
        clean.get("hosts", ()),
        clean.get("as_root", False),
    )
    kinds = kinds_in(asked)
    for key in own:
        if not any(key in one.keys for one in kinds):
            needed = (one.names[0] for one in all_kinds() if key in one.keys)
            raise KeyError(key, f"it needs {' or '.join(needed)} in the same table")
    if not kinds:
        choices = listing((one.names[0] for one in all_kinds()), 8)
        raise KeyError("", f"it checks nothing; add one of {choices}")
    return asked


def as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(one)}" for key, one in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(as_toml, value))}]"
    can_be_literal = isinstance(value, str) and "'" not in value and value.isprintable()
    if can_be_literal and re.search(r'["\\]', str(value)):
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)
