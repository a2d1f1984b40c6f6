"""Finds HTCondor and reads its configuration. Where the running startd differs, its word stands."""

import os
import re
from contextlib import suppress
from typing import Optional

from nodecheck.condor import written
from nodecheck.condor.features import Feature
from nodecheck.condor.knobs import Config, parse_dump
from nodecheck.condor.offline import OFFLINE_FILE
from nodecheck.condor.slots import slot_types
from nodecheck.model.facts import Attempt, NoAnswer, NotApplicable, Unavailable, Why
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Mode, Request, StartdConfig
from nodecheck.model.text import without_secrets
from nodecheck.probes.condor import config_files
from nodecheck.probes.condor.config_files import is_closed, was_edited
from nodecheck.probes.condor.startd_config import ask_for_startd_config
from nodecheck.probes.condor.tools import BYPASS_FILE, NO_FILES, run_tool
from nodecheck.system.mounts import is_local
from nodecheck.system.parent import parent_startd
from nodecheck.system.programs import Output, find_program

NO_HTCONDOR = "HTCondor is not installed (no condor_config_val on PATH)"
MAX_DUMP_BYTES = 48 * 1024 * 1024
DUMP = ("-dump", "-expand", "-verbose")
# Each changes the number of CPUs that HTCondor detects.
_CPU_VARIABLES = ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "SLURM_CPUS_ON_NODE")
# It answers in some 30 ms, unless it is waiting for a name server.
_STALL_SECONDS = 1.5
_LINKER_ERRORS = r"loading shared libraries|symbol lookup error|version \S+ not found"


class DumpFailure(Record):
    """What a second try at reading the configuration met."""

    installed: bool = True
    status: int = 0  # of condor_config_val
    errors: str = ""
    may_work_for_root: bool = False
    without_dns: bool = False

    @property
    def is_broken(self) -> bool:
        """The program did not get as far as the configuration."""
        has_another_cause = "Permission denied" in self.errors or "Configuration" in self.errors
        return bool(re.search(_LINKER_ERRORS, self.errors)) and not has_another_cause


@probe(deadline=10, brief=True)
def read_config(request: Request) -> Config:
    """HTCondor's configuration"""
    if not (install := _installation()):
        raise (NotApplicable if request.mode is Mode.MANUAL else Unavailable)(NO_HTCONDOR)
    install, dump = _dump(install, request)
    if dump.status != 0:
        return _as_it_began(_from_the_startd_alone(install, dump, request), request)
    config = with_knobs(install, dump)
    if not install.local_name and not parent_startd().pid and config.only_startds_local_name:
        install, dump = _dump(replace(install, local_name=config.only_startds_local_name), request)
        config = with_knobs(install, dump)
    texts = config_files.texts_of(config)
    # HTCondor leaves out in silence a file that it may not read.
    unreadable = tuple(filter(is_closed, texts))
    config = replace(config, changed=dict(config_files.last_changes(texts)), unreadable=unreadable)
    doubt = config_files.why_root_may_read_otherwise(config, texts) if os.geteuid() else ""
    is_asked = doubt or request.startd_config or _is_worth_asking(config, request)
    if word := ask_for_startd_config(config, request) if is_asked else None:
        config, doubt = _correct(replace(config, doubt=doubt), dump, word, request), ""
    if doubt and unreadable:
        raise Unavailable(f"{doubt}; run nodecheck as root")
    config = replace(config, sources=config.sources | config_files.sites_own_places(config, texts))
    config = replace(config, digests=config_files.digests_of(config, texts))
    config = replace(config, doubt=doubt, startd_config=word if request.watches else None)
    return _as_it_began(config, request)


def _is_worth_asking(config: Config, request: Request) -> bool:
    """The question must not keep a run from naming dead DNS or a hung LOG."""
    if request.mode is Mode.CRON:
        return bool(parent_startd().pid)
    return not config.name_without_dns and is_local(config.text("STARTD_ADDRESS_FILE"))


def _correct(config: Config, dump: Output, word: StartdConfig, request: Request) -> Config:
    ours, startds = written.in_dump(dump.stdout), written.as_told(word)
    # An edit can include an old file, or stop including one.
    places = ({knob.place for knob in knobs.values()} for knobs in (ours, startds))
    moved = set.symmetric_difference(*places) if config.changed_since(word.configured) else set()

    def is_edited(place: str) -> bool:
        has_moved = place in moved and config.is_a_file(place)
        return was_edited(place, since=0 if has_moved else word.configured)

    differing = written.differences(ours, startds, config.prefixes)
    knobs = written.corrections(differing, is_edited)
    unread = {
        name: one.startds.text
        for name, one in differing.items()
        # Where every account reads the same, only an edit explains it, wherever that was made.
        if not config.doubt or any(map(is_edited, one.places))
        if name not in word.expanded and OFFLINE_FILE not in one.places
        if all(map(config.is_a_file, one.places))
    }
    return replace(_with_the_startds(config, knobs, request) if knobs else config, unread=unread)


def _from_the_startd_alone(install: Config, dump: Output, request: Request) -> Config:
    """Files that the startd has read, and that are as they were then, are not at fault."""
    alone = replace(install, environment=NO_FILES)
    if word := ask_for_startd_config(alone, request):
        knobs = written.as_told(word)
        files = {*_files_named_by(dump), install.main_file}
        files.update(knob.place for knob in knobs.values())
        is_edited = any(was_edited(path, word.configured) for path in files)
        if not is_edited or _may_work_for_root(install, dump):
            config = _with_the_startds(alone, knobs, request)
            environment = _variables(knobs) | NO_FILES
            return replace(config, environment=environment, unreadable=(install.main_file,))
    if os.geteuid() and (closed := _closed_file(dump)):
        raise Unavailable(f"this account may not read {closed}; run nodecheck as root")
    raise Unavailable(f"HTCondor cannot read its configuration: {dump.complaint}")


def _files_named_by(dump: Output) -> list[str]:
    return re.findall(r'(?<=")/[^"\n]+(?=")|/[^\s"<>,]*[\w+]', dump.stderr)


def _closed_file(dump: Output) -> str:
    """HTCondor 23.0 does not say why it cannot open one."""
    unopened = _files_named_by(dump) if "open file" in dump.stderr else []
    return next(filter(is_closed, unopened), "")


def _with_the_startds(
    config: Config, knobs: dict[str, written.Written], request: Request
) -> Config:
    """HTCondor expands them for us, as variables that outrank the files."""
    _, dump = _dump(replace(config, environment=config.environment | _variables(knobs)), request)
    config = with_knobs(config, dump)
    places = config.sources | {name: knob.place for name, knob in knobs.items()}
    sources = {name: place for name, place in places.items() if place != written.NO_PLACE}
    unwritten = (name for name, knob in knobs.items() if not config.is_a_file(knob.place))
    return replace(config, sources=sources, unwritten=tuple(unwritten))


def _variables(knobs: dict[str, written.Written]) -> dict[str, str]:
    return {f"_CONDOR_{name}": knob.text for name, knob in knobs.items()}


def _as_it_began(config: Config, request: Request) -> Config:
    """A reconfig does not move a running startd to another EXECUTE."""
    if not request.began_with:
        return config
    if config.lacks(Feature.FIXED_EXECUTE) and any(one.partitionable for one in slot_types(config)):
        return config
    values = config.values | dict.fromkeys(config.kept_from_the_start, "") | request.began_with
    return replace(config, values=values)


def _if_it_was_refused(config: Attempt[Config]) -> Target:
    if not isinstance(config, NoAnswer) or config.why is not Why.UNAVAILABLE:
        raise NotApplicable("there is no refusal to explain")
    return Target()


@probe(plan=_if_it_was_refused, deadline=10)
def repeat_the_dump(request: Request) -> DumpFailure:
    """HTCondor's configuration"""
    if not (install := _installation()):
        return DumpFailure(installed=False)
    install, dump = _dump(install, request)
    return DumpFailure(
        status=dump.status,
        errors=without_secrets(dump.stderr),
        may_work_for_root=_may_work_for_root(install, dump),
        without_dns=bool(install.name_without_dns),
    )


def _may_work_for_root(install: Config, dump: Output) -> bool:
    needs_rights = re.search(r"(?i)denied|command|pipe|\||running as uid", dump.stderr)
    return os.geteuid() != 0 and bool(
        needs_rights or _closed_file(dump) or is_closed(install.main_file)
    )


def _installation() -> Optional[Config]:
    """Where HTCondor is, with no knobs yet."""
    if not (program := find_program("condor_config_val", os.getenv("NODECHECK_CONDOR_BIN", ""))):
        return None
    tools, main_file = os.path.dirname(program), config_files.main_file()
    return Config({}, tools=tools, main_file=main_file, local_name=parent_startd().local_name)


def _dump(install: Config, request: Request) -> tuple[Config, Output]:
    """If the program stalls, the installation that comes back does without DNS."""
    if not install.name_without_dns:
        with suppress(TimeoutError):
            return install, dump_of(install, patience=min(_STALL_SECONDS, request.timeout / 4))
        install = replace(install, name_without_dns=_own_name())
    return install, dump_of(install)


def dump_of(install: Config, patience: Optional[float] = None) -> Output:
    """The knobs as a startd would read them."""
    variables = dict(install.environment)
    if os.geteuid():  # only root may read what `condor_config_val -set` has stored
        variables["_CONDOR_ENABLE_PERSISTENT_CONFIG"] = "false"
    if not parent_startd().pid:  # those of a person's shell are not the daemons'
        variables |= {name: "" for name in _CPU_VARIABLES if name in os.environ}
    install = replace(install, environment=variables)
    reader = ["-subsystem", "STARTD"]
    if install.local_name:
        reader += ["-local-name", install.local_name]
    return run_tool(
        install, "condor_config_val", *reader, *DUMP, patience=patience, limit=MAX_DUMP_BYTES
    )


def with_knobs(install: Config, dump: Output) -> Config:
    read = parse_dump(dump.stdout)
    if not read.values:
        raise Unavailable(f"condor_config_val printed no knobs: {dump.complaint}")
    for name in [name for name, place in read.sources.items() if place.startswith(BYPASS_FILE)]:
        del read.values[name], read.sources[name]
    return replace(install, values=read.values, sources=read.sources)


def _own_name() -> str:
    """The startd hands its hook the name that it found when DNS still worked."""
    alias = re.search(r"[?&]alias=([\w.-]+)", parent_startd().address)
    return alias[1] if alias else os.uname().nodename
