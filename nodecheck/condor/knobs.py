"""HTCondor's configuration, as `condor_config_val -dump -expand -verbose` prints it."""

import re
from typing import Optional

from nodecheck.condor.expressions import evaluate
from nodecheck.condor.features import Feature
from nodecheck.condor.written import ENTRY, KEPT_FROM_THE_START
from nodecheck.model.record import Record
from nodecheck.model.request import StartdConfig
from nodecheck.model.text import advice, shell

LVM_KNOB = "STARTD_ENFORCE_DISK_LIMITS"  # gives each job a volume of its own
RECONFIG = "condor_reconfig"
# These two wait for running jobs; the last does not, and works when the daemons are deaf.
RESTART_STARTD = "condor_restart -peaceful -startd"
RESTART_PEACEFULLY = "condor_restart -peaceful"
RESTART_CONDOR = "systemctl restart condor"

_ENTRY = re.compile(f"{ENTRY}$(?:\n # at: (.*)(\n # raw: .*)?)?", re.MULTILINE)
_LOCAL_NAME_OPTION = re.compile(r"-loc[a-z-]* +([\w-]+)")
_OTHER_ROLES = "SCHEDD COLLECTOR NEGOTIATOR CREDD JOB_ROUTER DEFRAG GANGLIAD HAD ROOSTER"
_DEFAULT_FOLDER = "/etc/condor/config.d"
_SECRET_NAME = r"(?i).*(PASS(WORD|WD|PHRASE)?|SECRET|TOKEN|CREDENTIAL|KEY|PWD)S?"


def may_be_a_secret(knob: str) -> bool:
    return bool(re.fullmatch(_SECRET_NAME, knob))


class Config(Record, rename={"startd_config": "startds_word"}):
    """The knobs as the startd reads them. Names are in any letter case."""

    values: dict[str, str]
    sources: dict[str, str] = {}  # "FILE, line N", of the knobs that a file sets
    tools: str = ""  # the folder of condor_status and its kin
    main_file: str = ""
    changed: dict[str, float] = {}  # when each file and folder of it was last modified
    digests: dict[str, str] = {}  # of what each of the site's files says, by its name
    unreadable: tuple[str, ...] = ()  # files hidden from us; the startd then tells their knobs
    name_without_dns: str = ""  # set if HTCondor's programs stall on looking up this host
    local_name: str = ""  # of a second startd
    environment: dict[str, str] = {}  # what HTCondor's programs need, where they cannot read it
    unwritten: tuple[str, ...] = ()  # knobs that the running startd has from no file
    # If the startd told its knobs: its value of each that the files give otherwise.
    unread: Optional[dict[str, str]] = None
    doubt: str = ""  # why the startd may have other knobs, if it did not tell its own
    startd_config: Optional[StartdConfig] = None  # for the hook that stays to remember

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
        wanted = re.compile(f"(?:{'|'.join(map(re.escape, self.prefixes))})?({pattern})")
        names = dict.fromkeys(found[1] for found in map(wanted.fullmatch, self.sources) if found)
        return list(filter(self.text, names))

    def is_set(self, name: str) -> bool:
        """Whether the site gave it a value, as opposed to HTCondor's defaults."""
        return self._key(name) in self.sources and bool(self.text(name))

    def where(self, name: str) -> str:
        if self._key(name) in self.unwritten:
            return "as the running startd has it"
        return self.sources.get(self._key(name), "HTCondor's default")

    def is_a_file(self, place: str) -> bool:
        """One that an admin edits: not a program, nor where `condor_config_val -set` stores."""
        return place.startswith("/") and not place.endswith("|") and "/.config." not in place

    def file_of(self, name: str) -> str:
        place = self.where(name)
        return place.partition(", line ")[0] if place.startswith("/") else ""

    def for_starter(self, name: str, slot_type: int = 0) -> str:
        """The knob that the starter of such a slot reads when it asks for `name`."""
        own = (f"SLOT_TYPE_{slot_type}.{name}", f"STARTER.{name}")
        return next((knob for knob in own if knob.upper() in self.values), name)

    def knob_named_in(self, words: str) -> str:
        """One of the site's knobs that a daemon's complaint names, or whose path it gives."""
        said = set(re.findall(r"[\w/.+-]*\w", words))
        named = (name for name in self.sources if name.rpartition(".")[2] in said)
        paths = (name for name, text in self.values.items() if text[:1] == "/" and text in said)
        with_its_path = filter(self.sources.__contains__, paths)
        return next(named, "") or next(with_its_path, "")

    def cite(self, name: str) -> str:
        """The knob, its value and its place, for a finding."""
        value = " ".join(self.text(name).split())
        shown = value if len(value) <= 120 else f"{value[:117]}..."
        return f"{self._as_set(name)} = {shown} ({self.where(name)})"

    def advise_edit(self, name: str, note: str, then: str = RECONFIG) -> str:
        """A remedy that needs the admin's judgement: opens the file at the knob."""
        if self._key(name) in self.unwritten:
            return self._advise_unsetting(name)
        place = re.fullmatch(r"(/.*), line (\d+)", self.where(name))
        path, line = place.groups() if place else (self.file_of(name) or self.own_file, "1")
        return advice(note, "${EDITOR:-vi} " + shell("+{} {}", line, path), then)

    def advise_setting(self, line: str, note: str, then: str = RECONFIG) -> str:
        """A remedy that adds one line, where nothing that is read later undoes it."""
        knob = "DAEMON_LIST" if line.startswith("use ROLE") else line.split()[0]
        if self._key(knob) in self.unwritten:
            return self._advise_unsetting(knob)
        if line.startswith(knob):
            as_set = self._as_set(knob)
            line = as_set + line.removeprefix(knob).replace(f"$({knob})", f"$({as_set})")
        setter = self.file_of(knob)
        beside = setter.rpartition("/")[0] == self.own_file.rpartition("/")[0]
        if (beside and setter > self.own_file) or setter in self.words("LOCAL_CONFIG_FILE"):
            return advice(note, shell("printf '\\n%s\\n' {} >> {}", line, setter), then)
        return advice(note, shell("echo {} >> {}", line, self.own_file), then)

    def _advise_unsetting(self, name: str) -> str:
        unset = shell("condor_config_val -startd -unset {}", name)
        runset = shell("condor_config_val -startd -runset {}", name)
        note = "No file sets it. If it stays, see the daemons' environment and include commands"
        return advice(note, unset, runset, RECONFIG)

    @property
    def only_startds_local_name(self) -> str:
        """Where there is one startd, and it goes by another name."""
        entry, *others = self.startds or ["STARTD"]
        given = _LOCAL_NAME_OPTION.search(self.text(f"{entry}_ARGS"))
        return "" if others else given[1].upper() if given else "" if entry == "STARTD" else entry

    @property
    def own_file(self) -> str:
        return f"{(self.words('LOCAL_CONFIG_DIR') or [_DEFAULT_FOLDER])[-1]}/99-local.conf"

    @property
    def daemons(self) -> set[str]:
        return set(map(str.upper, self.words("DAEMON_LIST")))

    @property
    def runs_startd(self) -> bool:
        return bool(self.startds)

    @property
    def has_another_role(self) -> bool:
        """Whether it runs a daemon of an access point or a central manager, by any name."""
        programs = (self.text(one).rpartition("/condor_")[2].upper() for one in self.daemons)
        return not {*self.daemons, *programs}.isdisjoint(_OTHER_ROLES.split())

    @property
    def startds(self) -> set[str]:
        """An entry of DAEMON_LIST names a knob, so a startd can go by another name."""
        renamed = {one for one in self.daemons if self.text(one).endswith("/condor_startd")}
        return renamed | (self.daemons & {"STARTD"})

    def execute_of(self, slot_id: int) -> str:
        return self.text(f"SLOT{slot_id}_EXECUTE") or self.text("EXECUTE")

    def changed_since(self, time: float) -> list[str]:
        return [path for path, modified in self.changed.items() if modified > time]

    @property
    def kept_from_the_start(self) -> dict[str, str]:
        names = (name for name in self.values if name.endswith("EXECUTE"))
        return {n: self.values[n] for n in names if KEPT_FROM_THE_START.fullmatch(n)}

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"[0-9]{1,9}", self.text("CONDOR_VERSION"))))

    def lacks(self, feature: Feature) -> bool:
        return bool(self.version) and self.version < feature.version

    @property
    def startd_mends_execute(self) -> bool:
        """Whether it sets the folder's mode when it starts. Later ones insist on its owner."""
        return self.lacks(Feature.STRICT_EXECUTE)

    @property
    def prefixes(self) -> tuple[str, ...]:
        """A knob with one of these before its name outranks the plain one."""
        return (f"{self.local_name}.", "STARTD.") if self.local_name else ("STARTD.",)

    def _as_set(self, name: str) -> str:
        for prefix in self.prefixes:
            if prefix + name.upper() in self.values:
                return prefix + name
        return name

    def _key(self, name: str) -> str:
        return self._as_set(name).upper()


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
    """A cron period such as `5m`; 0 if it is not one. HTCondor reads one letter of the unit."""
    found = re.match(r"\s*\+?([0-9]{1,9})([smh]|\s*$)", period.lower())
    return int(found[1]) * {"m": 60, "h": 3600}.get(found[2], 1) if found else 0
