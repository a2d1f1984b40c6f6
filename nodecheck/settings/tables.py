"""Reads each settings file into tables of clean values, and lays it over the earlier ones."""

import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from nodecheck.checks import known_selector
from nodecheck.model.record import Record
from nodecheck.model.settings import SettingsError
from nodecheck.model.text import did_you_mean, listing
from nodecheck.settings import values
from nodecheck.settings.values import Reader

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Keys = tuple[str, ...]
_NAMED_TABLES = ("checks", "site")
_ADDED_TO = {((), "skip"), (("mounts",), "required"), (("dns",), "peers")}


class SettingsPlace(Record):
    path: str
    text: str
    keys: Keys = ()

    def at(self, *keys: str) -> "SettingsPlace":
        return SettingsPlace(self.path, self.text, (*self.keys, *keys))

    def mistake(self, cause: object) -> SettingsError:
        return SettingsError(f"{self.path}, line {self._line()}: {'.'.join(self.keys)}: {cause}")

    def read(self, reader: Reader, value: Any) -> Any:
        try:
            return reader(value)
        except ValueError as error:
            raise self.mistake(error) from None

    def _line(self) -> int:
        """tomllib keeps no positions, so follow the keys down the text."""
        code = re.sub(r"(?m)^[ \t]*#.*$", "", self.text)
        words = [re.escape(key).replace("_", "[_-]") for key in self.keys]
        heading = r"[\"']?\s*\.\s*[\"']?".join(words[:2])
        found = re.search(rf"(?im)^[ \t]*\[\s*{heading}[\"']?\s*\]", code)
        position = found.end() - 1 if found else 0
        for word in words[2:] if found else words:
            if found := re.compile(rf"(?i)(?<![\w/-]){word}[\"']?\s*[=.\]]").search(code, position):
                position = found.start()
        return code.count("\n", 0, position) + 1


class SettingsEntry(Record):
    value: Any
    written: Any
    place: SettingsPlace


class SettingsTable(Record):
    place: SettingsPlace  # where it first stands
    entries: dict[str, SettingsEntry]

    @property
    def values(self) -> dict[str, Any]:
        return {key: entry.value for key, entry in self.entries.items()}


Tables = dict[Keys, SettingsTable]  # by (), ("gpu",), ("checks", ID) or ("site", NAME)


def lay_over(tables: Tables, path: str, text: str) -> None:
    """A value replaces the earlier one, but a few lists are added to. `remove` comes first."""
    for name, place, written in _tables_in(SettingsPlace(path, text), _document(path, text)):
        entries = _by_key(place, written)
        if (removal := entries.pop("remove", None)) is not None:
            _remove(tables, name, place.at("remove"), removal[1])
            if not entries:
                continue
        table = tables.setdefault(name, SettingsTable(place, {}))
        for key, (spelling, value) in entries.items():
            here = place.at(spelling)
            clean = here.read(_reader(name, key, here), value)
            if (name, key) in _ADDED_TO:
                clean = tuple(dict.fromkeys(table.values.get(key, ()) + clean))
            table.entries[key] = SettingsEntry(clean, value, here)


def _document(path: str, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
        # With escapes, which show a no-break space or a curly quote for what it is.
        raise SettingsError(f"{path}: not valid TOML: {error}: {line[:120]!a}") from None


def _tables_in(
    top: SettingsPlace, document: dict[str, Any]
) -> Iterator[tuple[Keys, SettingsPlace, Any]]:
    for key, (spelling, value) in _by_key(top, document).items():
        place = top.at(spelling)
        if key in _NAMED_TABLES:
            yield from _named_tables(key, place, value)
        elif key in values.TABLES or key == "classes":
            yield (key,), place, value
        else:
            yield (), top, {spelling: value}


def _named_tables(
    kind: str, place: SettingsPlace, document: Any
) -> Iterator[tuple[Keys, SettingsPlace, Any]]:
    example = '[checks."disk.log"]' if kind == "checks" else "[site.NAME]"
    if not isinstance(document, dict):
        raise place.mistake(f"expected tables such as {example}")
    spellings: dict[str, str] = {}
    for name, table in document.items():
        if not isinstance(table, dict):
            raise place.at(name).mistake(f"expected a table, such as {example}")
        is_an_area = "." not in name and table and all(type(t) is dict for t in table.values())
        if kind == "site":
            if (first := spellings.setdefault(name.lower(), name)) != name:
                raise place.at(name).mistake(f"it has the name of site.{first}, in other letters")
            yield (kind, place.at(name).read(values.site_name, name)), place.at(name), table
            continue
        # [checks.disk.log] is as good as [checks."disk.log"].
        checks = {f"{name}.{k}": t for k, t in table.items()} if is_an_area else {name: table}
        for full, inner in checks.items():
            if "." not in (check_id := place.at(full).read(known_selector, full)):
                raise place.at(full).mistake(f'name one check, as in [checks."{check_id}.NAME"]')
            yield (kind, check_id), place.at(full), inner


def _by_key(place: SettingsPlace, table: Any) -> dict[str, tuple[str, Any]]:
    """Each with its spelling."""
    if not isinstance(table, dict):
        raise place.mistake(f"expected a table, [{'.'.join(place.keys)}]")
    entries = {}
    is_of_names = [key.lower() for key in place.keys] == ["classes"]
    for spelling, value in table.items():
        key = spelling.lower() if is_of_names else spelling.lower().replace("-", "_")
        if key in entries:
            raise place.at(spelling).mistake("set twice")
        entries[key] = spelling, value
    return entries


def _readers(name: Keys) -> Mapping[str, Reader]:
    if not name:
        return {"skip": values.SELECTORS}
    if name[0] == "site":
        from nodecheck.settings import site

        return {**site.readers(), **values.readers_for(f"site.{name[1]}")}
    return values.readers_for(name[1]) if name[0] == "checks" else values.TABLES[name[0]]


def _reader(name: Keys, key: str, place: SettingsPlace) -> Reader:
    if name == ("classes",):
        place.read(values.class_name, key)
        return values.job_class
    if reader := _readers(name).get(key):
        return reader
    known = list(_readers(name))
    if not name:
        known += [*values.TABLES, *_NAMED_TABLES, "classes"]
    hint = did_you_mean(key, known) or f"; this table takes {listing(known, 12)}"
    if key == "skip":
        hint = "; skip belongs above the first [table]"
    raise place.mistake(f"unknown key{hint}")


def _remove(tables: Tables, name: Keys, place: SettingsPlace, what: Any) -> None:
    """It is no mistake if an earlier file did not set it: files differ from node to node."""
    if what is True:
        tables.pop(name, None)
        if name[:1] == ("site",):
            tables.pop(("checks", f"site.{name[1]}"), None)
    if isinstance(what, bool):
        return
    for spelling in place.read(values.each(values.text), what):
        key = spelling.lower() if name == ("classes",) else spelling.lower().replace("-", "_")
        _reader(name, key, place)
        if name in tables:
            tables[name].entries.pop(key, None)
