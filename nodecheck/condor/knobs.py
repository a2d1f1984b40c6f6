"""HTCondor's configuration, as `condor_config_val -dump -expand -verbose` prints it."""

import re
from typing import Optional

from nodecheck.condor.expressions import evaluate
from nodecheck.model.record import Record
from nodecheck.model.text import advice, shell

RECONFIG = "condor_reconfig"
# These two wait for running jobs; the last does not, and works when the daemons are deaf.
RESTART_STARTD = "condor_restart -peaceful -startd"
RESTART_PEACEFULLY = "condor_restart -peaceful"
RESTART_CONDOR = "systemctl restart condor"

_ENTRY = re.compile(
    r"^([\w.+/:-]+) (?:= ?(.*)|@=(\w+)\n((?s:.*?))\n?@\3)$(?:\n # at: (.*)(\n # raw: .*)?)?",
    re.MULTILINE,
)
_DEFAULT_FOLDER = "/etc/condor/config.d"


class Config(Record):
    """The knobs as the startd reads them. Names are in any letter case."""

    values: dict[str, str]
    sources: dict[str, str] = {}  # "FILE, line N", of the knobs that a file sets
    tools: str = ""  # the folder of condor_status and its kin
    main_file: str = ""
    changed: dict[str, float] = {}  # when each file and folder of it was last modified
    unreadable: tuple[str, ...] = ()  # files hidden from us; `values` then come from the startd
    name_without_dns: str = ""  # set if HTCondor's programs stall on looking up this host

    def text(self, name: str) -> str:
        return self.values.get(self._key(name), "")

    def words(self, name: str) -> list[str]:
        return self.text(name).replace(",", " ").split()

    def flag(self, name: str, default: bool = False) -> bool:
        value = as_boolean(self.text(name))
        return default if value is None else value

    def number(self, name: str) -> Optional[float]:
        value = evaluate(self.text(name))
        return value if isinstance(value, (int, float)) and not isinstance(value, bool) else None

    def matching(self, pattern: str) -> list[str]:
        """The names, among knobs that the site set to something, that match the whole pattern."""
        names = dict.fromkeys(name.removeprefix("STARTD.") for name in self.sources)
        return [name for name in names if re.fullmatch(pattern, name) and self.text(name)]

    def is_set(self, name: str) -> bool:
        """Whether the site gave it a value, as opposed to HTCondor's defaults."""
        return self._key(name) in self.sources and bool(self.text(name))

    def where(self, name: str) -> str:
        return self.sources.get(self._key(name), "HTCondor's default")

    def file_of(self, name: str) -> str:
        return self.where(name).rpartition(", line ")[0]

    def for_starter(self, name: str, slot_type: int = 0) -> str:
        """The knob that the starter of such a slot reads when it asks for `name`."""
        own = (f"SLOT_TYPE_{slot_type}.{name}", f"STARTER.{name}")
        return next((knob for knob in own if knob.upper() in self.values), name)

    def cite(self, name: str) -> str:
        """The knob, its value and its place, for a finding."""
        value = " ".join(self.text(name).split())
        shown = value if len(value) <= 120 else f"{value[:117]}..."
        return f"{name} = {shown} ({self.where(name)})"

    def advise_edit(self, name: str, note: str, then: str = RECONFIG) -> str:
        """A remedy that needs the admin's judgement: opens the file at the knob."""
        place = re.fullmatch(r"(/.*), line (\d+)", self.where(name))
        path, line = place.groups() if place else (self.own_file, "1")
        return advice(note, "${EDITOR:-vi} " + shell("+{} {}", line, path), then)

    def advise_setting(self, line: str, note: str, then: str = RECONFIG) -> str:
        """A remedy that adds one line, where nothing that is read later undoes it."""
        setter = self.file_of("DAEMON_LIST" if line.startswith("use ROLE") else line.split()[0])
        beside = setter.rpartition("/")[0] == self.own_file.rpartition("/")[0]
        if (beside and setter > self.own_file) or setter in self.words("LOCAL_CONFIG_FILE"):
            return advice(note, shell("printf '\\n%s\\n' {} >> {}", line, setter), then)
        return advice(note, shell("echo {} >> {}", line, self.own_file), then)

    @property
    def own_file(self) -> str:
        return f"{(self.words('LOCAL_CONFIG_DIR') or [_DEFAULT_FOLDER])[-1]}/99-local.conf"

    @property
    def runs_startd(self) -> bool:
        """An entry of DAEMON_LIST names a knob, so a startd can go by another name."""
        entries = [word.upper() for word in self.words("DAEMON_LIST")]
        programs = [self.text(entry) for entry in entries]
        return "STARTD" in entries or any(path.endswith("/condor_startd") for path in programs)

    def execute_of(self, slot_id: int) -> str:
        return self.text(f"SLOT{slot_id}_EXECUTE") or self.text("EXECUTE")

    def changed_since(self, time: float) -> list[str]:
        return [path for path, modified in self.changed.items() if modified > time]

    def _key(self, name: str) -> str:
        own = f"STARTD.{name.upper()}"
        return own if own in self.values else name.upper()


def parse_dump(output: str) -> Config:
    values, sources = {}, {}
    for written, line, _, lines, source, raw in _ENTRY.findall(output):
        name = written.upper()
        # What depends on the slot's name is known only to a starter.
        values[name] = "" if "$(STARTER_SLOT_NAME" in raw else (line or lines).strip()
        if source.startswith("<Environment"):
            sources[name] = f"the variable _CONDOR_{name}"
        elif source and not source.startswith("<"):
            sources[name] = source.partition(", use ")[0]
    return Config(values, sources)


def as_boolean(value: str) -> Optional[bool]:
    """HTCondor takes any expression that gives a boolean or a number."""
    result = evaluate(value)
    return bool(result) if isinstance(result, (bool, int, float)) else None


def as_seconds(period: str) -> int:
    """A cron period such as `5m`; 0 if it is not one."""
    found = re.fullmatch(r"\s*([0-9]{1,9})\s*([smh]?)\s*", period.lower())
    return int(found[1]) * {"m": 60, "h": 3600}.get(found[2], 1) if found else 0
