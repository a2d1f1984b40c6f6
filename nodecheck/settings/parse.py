"""Turns the text of settings files into Settings, or says exactly what is wrong with it."""

import re
import sys
from collections.abc import Mapping
from typing import Any

from nodecheck.checks import known_selector
from nodecheck.model.record import replace
from nodecheck.model.settings import Override, Settings, SettingsError
from nodecheck.model.text import did_you_mean
from nodecheck.settings.values import SELECTORS, TABLES, Reader, readers_for

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class _BadKey(Exception):
    def __init__(self, keys: tuple[str, ...], cause: str) -> None:
        self.keys, self.cause = keys, cause


def parse(texts: Mapping[str, str]) -> Settings:
    """Later files replace the single values of earlier ones, and add to their lists."""
    settings = Settings(files=tuple(texts))
    for path, text in texts.items():
        try:
            settings = _apply(settings, tomllib.loads(text))
        except (ValueError, RecursionError) as error:
            raise SettingsError(
                f"{path}: not valid TOML: {error}{_quoted_line(error, text)}"
            ) from None
        except _BadKey as bad:
            place = f"{path}, line {_line_of(bad.keys, text)}"
            raise SettingsError(f"{place}: {'.'.join(bad.keys)}: {bad.cause}") from None
    return settings


def _quoted_line(error: Exception, text: str) -> str:
    """With escapes, which show a no-break space or a curly quote for what it is."""
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    return f": {line[:120]!a}"


def _apply(settings: Settings, document: dict[str, Any]) -> Settings:
    for name, value in _entries((), document, ("skip", "checks", *TABLES)).items():
        if name == "skip":
            changed = _joined(settings.skip, _read((name,), SELECTORS, value))
        elif name == "checks":
            changed = _overrides(settings.checks, value)
        else:
            changed = getattr(settings, name)
            for key, new in _table((name,), value, TABLES[name]).items():
                changed = replace(changed, **{key: _joined(getattr(changed, key), new)})
        settings = replace(settings, **{name: changed})
    return settings


def _joined(old: Any, new: Any) -> Any:
    return tuple(dict.fromkeys(old + new)) if isinstance(old, tuple) else new


def _overrides(earlier: Mapping[str, Override], document: Any) -> dict[str, Override]:
    overrides = dict(earlier)
    for name, table in _tables_by_check(document).items():
        keys = ("checks", name)
        check_id = _read(keys, known_selector, name)
        if "." not in check_id:
            raise _BadKey(keys, f'name one check, as in [checks."{check_id}.NAME"]')
        values = _table(keys, table, readers_for(check_id))
        old = overrides.get(check_id, Override())
        overrides[check_id] = Override(
            values.pop("severity", old.severity),
            values.pop("blocks", old.blocks),
            {**old.thresholds, **values},
        )
    return overrides


def _tables_by_check(document: Any) -> dict[str, Any]:
    """Accept [checks.disk.log] as well as [checks."disk.log"]."""
    if not isinstance(document, dict):
        raise _BadKey(("checks",), 'expected tables such as [checks."disk.log"]')
    tables = {}
    for name, table in document.items():
        nested = "." not in name and isinstance(table, dict) and table
        if nested and all(isinstance(inner, dict) for inner in table.values()):
            tables.update({f"{name}.{inner}": values for inner, values in table.items()})
        else:
            tables[name] = table
    return tables


def _table(keys: tuple[str, ...], table: Any, readers: Mapping[str, Reader]) -> dict[str, Any]:
    entries = _entries(keys, table, tuple(readers))
    return {key: _read((*keys, key), readers[key], value) for key, value in entries.items()}


def _entries(keys: tuple[str, ...], table: Any, known: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise _BadKey(keys, f"expected a table, [{'.'.join(keys)}]")
    entries = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in known:
            hint = did_you_mean(key, known) or f"; this table takes {', '.join(known)}"
            if keys and key == "skip":
                hint = "; skip belongs above the first [table]"
            raise _BadKey((*keys, written), f"unknown key{hint}")
        if key in entries:
            raise _BadKey((*keys, written), "set twice")
        entries[key] = value
    return entries


def _read(keys: tuple[str, ...], reader: Reader, value: Any) -> Any:
    try:
        return reader(value)
    except ValueError as error:
        raise _BadKey(keys, str(error)) from None


def _line_of(keys: tuple[str, ...], text: str) -> int:
    """tomllib keeps no positions, so follow the keys down the text."""
    code = re.sub(r"(?m)^[ \t]*#.*$", "", text)
    position = 0
    for key in keys:
        word = re.escape(key).replace("_", "[_-]")
        if found := re.compile(rf"(?i)(?<![\w/-]){word}[\"']?\s*[=.\]]").search(code, position):
            position = found.start()
    return code.count("\n", 0, position) + 1
