"""From the text of an nhc.conf to the text of a settings file."""

import re
from collections.abc import Container, Iterator

from nodecheck.model.record import Record
from nodecheck.model.settings import SettingsError
from nodecheck.model.text import listing, one_line
from nodecheck.settings.nhc.checks import BUILT_IN, Table, table_for
from nodecheck.settings.nhc.matching import hosts_for
from nodecheck.settings.nhc.variables import Variables
from nodecheck.settings.nhc.words import Line, Untranslatable, commands_in, expand, lines_in
from nodecheck.settings.parse import parse
from nodecheck.settings.site import as_toml

_HEAD = """\
# Settings of nodecheck, imported from NHC's configuration. Save them in /etc/nodecheck/conf.d.
# A failure takes a node offline in NHC, so here it blocks all jobs, once the gate is enforced.
# After MARK_OFFLINE=0, it blocks nothing.
"""
# The variables that change how NHC looks, by a key of the table that looks in its own way.
_STEERING = {"file_systems": r"DFI?_(CMD|FLAGS)", "port": r"(NETSTAT|SS)_(CMD|ARGS)"}
_SUBJECTS = "mount file_systems infiniband file started_as command_line link command"


class Imported(Record):
    text: str
    names: dict[str, int]  # of each site check, with the line that it was made from
    built_in: int
    untranslated: int
    noted: int  # checks with a note on how they differ


def import_settings(conf: str) -> Imported:
    variables, names = Variables(), dict[str, int]()
    parts, built_in, untranslated, noted = [_HEAD], 0, 0, 0
    for line in lines_in(conf):
        quoted = f"# Line {line.number}: {one_line(line.text, 300)}\n"
        try:
            checks = list(_checks_in(line, variables))
            tables: dict[str, Table] = {}
            for check, table in (pair for pair in checks if pair[0] not in BUILT_IN):
                tables[_name_for(check, table, {*names, *tables})] = table
            said = [_as_text(name, table) for name, table in tables.items()]
        except Untranslatable as why:
            variables.forget_those_in(line)
            parts.append(f"{quoted}# Not translated: {one_line(str(why))}.\n")
            untranslated += 1
            continue
        covering = [BUILT_IN[check] for check, _ in checks if check in BUILT_IN]
        said += (f"# Built in: see {what}.\n" for what in covering)
        parts.append(quoted + ("\n".join(said) or "# It checks nothing.\n"))
        names |= dict.fromkeys(tables, line.number)
        built_in += len(covering)
        noted += sum(bool(table["#"]) for table in tables.values())
    return Imported("\n".join(parts), names, built_in, untranslated, noted)


def _checks_in(line: Line, variables: Variables) -> Iterator[tuple[str, Table]]:
    """One command that is not understood spoils the line, since the others may depend on it."""
    if not line.command:
        raise Untranslatable("NHC's lines have the form HOSTS || CHECK")
    for written in commands_in(line.command):
        if variables.assign(written, line.mask):
            continue
        values = variables.values_on(line.mask)
        if words := [word for one in written for word in expand(one, values)]:
            if words[0] in BUILT_IN:
                yield words[0], {}
            else:
                yield words[0], _in_context(table_for(*words), line, variables)


def _in_context(table: Table, line: Line, variables: Variables) -> Table:
    """With what the line's mask and the file's variables make of it."""
    notes = [*table.get("#", ()), *line.notes]
    table = {**table, "hosts": hosts_for(line.mask)}
    marks_offline = variables.values_on(line.mask).get("MARK_OFFLINE")
    if marks_offline is None:
        notes.append('MARK_OFFLINE is not known here. Where it is 1, add blocks = ["all"].')
    elif marks_offline == "1" and table.get("severity") != "warn":
        table["blocks"] = ["all"]
    for key in table.keys() & _STEERING.keys():
        steering = [one for one in variables.assigned if re.fullmatch(_STEERING[key], one)]
        if steering:
            notes.append(f"This does not heed {listing(sorted(steering))}.")
    if "command" in table:
        environment, unknown = variables.environment_on(line.mask)
        if "PATH" in unknown and "/" not in table["command"][0]:
            raise Untranslatable("PATH is not known, or differs between hosts; give the full path")
        if unknown:
            notes.append(f"NHC also gave it {listing(unknown)}, whose value is not known here.")
        if environment:
            table["command"] = ["env", *environment, *table["command"]]
    return {**table, "#": notes}


def _name_for(check: str, table: Table, taken: Container[str]) -> str:
    subjects = filter(None, map(table.get, _SUBJECTS.split()))
    subject = next((one if isinstance(one, str) else one[0] for one in subjects), "")
    words = re.findall("[a-z0-9]+", f"{check.removeprefix('check_')} {subject}".lower())
    stem = "-".join([*words, "root"] if subject == "/" else words)[:48]
    choices = (stem if number == 1 else f"{stem}-{number}" for number in range(1, 10**6))
    return next(name for name in choices if name not in taken)


def _as_text(name: str, table: Table) -> str:
    """It is tried first, so that one odd line cannot spoil the file."""
    notes = (f"# Note: {one_line(note)}\n" for note in table["#"])
    keys = (f"{key} = {as_toml(one)}\n" for key, one in table.items() if key != "#" and one != [])
    text = f"{''.join(notes)}[site.{name}]\n{''.join(keys)}"
    try:
        parse({"": text})
    except SettingsError as error:
        cause = str(error).partition(f"site.{name}")[2].lstrip(".: ") or str(error)
        raise Untranslatable(cause) from None
    return text
