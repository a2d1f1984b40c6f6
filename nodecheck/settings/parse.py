"""Turns the text of settings files into Settings, or says exactly what is wrong with it."""

from collections.abc import Mapping

from nodecheck.model.declared import Declared
from nodecheck.model.kinds import JOB_KINDS
from nodecheck.model.record import replace
from nodecheck.model.settings import Override, Settings
from nodecheck.model.text import did_you_mean
from nodecheck.settings.tables import SettingsEntry, SettingsTable, Tables, lay_over
from nodecheck.settings.values import TABLES, readers_for

MOST_SITE_CHECKS, MOST_CLASSES, MOST_ATTRIBUTES = 1000, 32, 16


def parse(texts: Mapping[str, str]) -> Settings:
    """Raises SettingsError."""
    tables: Tables = {}
    for path, text in texts.items():
        lay_over(tables, path, text)
    settings = Settings(files=tuple(texts), **(tables[()].values if () in tables else {}))
    for name in TABLES:
        if table := tables.get((name,)):
            settings = replace(settings, **{name: replace(getattr(settings, name), **table.values)})
    classes = _classes(tables)
    declared = {name[1]: table for name, table in tables.items() if name[:1] == ("site",)}
    if excess := list(declared.values())[MOST_SITE_CHECKS:]:
        raise excess[0].place.mistake(f"more than the limit of {MOST_SITE_CHECKS} site checks")
    site = {name: _declared(name, table) for name, table in declared.items()}
    checks = _overrides(tables, classes, list(texts))
    return replace(settings, classes=classes, site=site, checks=checks)


def _classes(tables: Tables) -> dict[str, str]:
    table = tables.get(("classes",))
    if table and len(table.entries) > MOST_CLASSES:
        raise table.place.mistake(f"more than the limit of {MOST_CLASSES} classes")
    return table.values if table else {}


def _declared(name: str, table: SettingsTable) -> Declared:
    from nodecheck.settings.site import as_toml, declared_by

    policy = readers_for(f"site.{name}")
    own = {key: entry for key, entry in table.entries.items() if key not in policy}
    try:
        asked = declared_by({key: entry.value for key, entry in own.items()})
    except KeyError as error:
        key, cause = error.args
        raise (own[key].place if key else table.place).mistake(cause) from None
    written = {key: as_toml(entry.written) for key, entry in own.items()}
    files = dict.fromkeys(entry.place.path for entry in table.entries.values())
    return replace(asked, written=written, files=tuple(files))


def _overrides(tables: Tables, classes: Mapping[str, str], files: list[str]) -> dict[str, Override]:
    """A declared check's policy can stand in either of its tables. The later file's counts;
    in one file, that of [checks].
    """
    policies: dict[str, dict[str, SettingsEntry]] = {}
    for name, table in sorted(tables.items(), key=lambda item: item[0][:1]):
        if len(name) == 2:
            check_id = name[1] if name[0] == "checks" else f"site.{name[1]}"
            policy = policies.setdefault(check_id, {})
            for key in table.entries.keys() & readers_for(check_id).keys():
                both = (policy.get(key, table.entries[key]), table.entries[key])
                policy[key] = max(both, key=lambda entry: files.index(entry.place.path))
    entries = [item for policy in policies.values() for item in policy.items()]
    _require_known_kinds([entry for key, entry in entries if key == "blocks"], classes)
    _require_few_attributes([entry for key, entry in entries if key == "publish"])
    return {check_id: _override(policy) for check_id, policy in policies.items()}


def _override(policy: dict[str, SettingsEntry]) -> Override:
    values = {key: policy[key].value for key in sorted(policy)}
    keys = values.keys() & {"severity", "blocks", "remedy", "publish"}
    own = {key: values.pop(key) for key in keys}
    return Override(**own, thresholds=values)


def _require_known_kinds(blocks: list[SettingsEntry], classes: Mapping[str, str]) -> None:
    known = [*JOB_KINDS, *classes]
    for entry in blocks:
        for kind in (kind for kind in entry.value if kind not in known):
            hint = did_you_mean(kind, known) or "; a class is named in [classes]"
            raise entry.place.mistake(f"{kind!r} is not one of {', '.join(known)}{hint}")


def _require_few_attributes(publishing: list[SettingsEntry]) -> None:
    names: set[str] = set()
    for entry in publishing:
        for name in entry.value:
            if name.lower() in names:
                raise entry.place.mistake(f"another check publishes {name}")
            names.add(name.lower())
        if len(names) > MOST_ATTRIBUTES:
            raise entry.place.mistake(f"more than the limit of {MOST_ATTRIBUTES} attributes")
