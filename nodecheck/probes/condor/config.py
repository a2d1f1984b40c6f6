"""Finds HTCondor and reads its configuration."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Optional

from nodecheck.condor.addresses import parse_address
from nodecheck.condor.knobs import Config, parse_dump
from nodecheck.model.facts import Attempt, NoAnswer, NotApplicable, Unavailable, Why
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Mode, Request
from nodecheck.model.text import without_secrets
from nodecheck.probes.condor.tools import BYPASS_FILE, run_tool
from nodecheck.system.files import read_tail
from nodecheck.system.programs import Output, find_program

NO_HTCONDOR = "HTCondor is not installed (no condor_config_val on PATH)"
_DUMP = ("-dump", "-expand", "-verbose")
_MAIN_FILES = ("/etc/condor/condor_config", "/usr/local/etc/condor_config", "~condor/condor_config")
# It answers in some 30 ms, unless it is waiting for a name server.
_STALL_SECONDS = 1.5


class DumpFailure(Record):
    """What a second try at reading the configuration met."""

    installed: bool = True
    status: int = 0  # of condor_config_val
    errors: str = ""
    as_root: bool = True
    main_file_is_closed: bool = False
    without_dns: bool = False


@probe(deadline=10)
def read_config(request: Request) -> Config:
    """HTCondor's configuration"""
    if not (install := _installation()):
        raise (NotApplicable if request.mode is Mode.MANUAL else Unavailable)(NO_HTCONDOR)
    install, dump = _dump(install, request)
    if dump.status != 0:
        raise Unavailable(f"HTCondor cannot read its configuration: {dump.complaint}")
    config = _with_knobs(install, dump)
    files = list(dict.fromkeys(_files(config)))
    unreadable = tuple(path for path in files if _is_closed(path))
    if unreadable:  # HTCondor leaves such a file out in silence, so only the startd knows all
        address = read_address(config.text("STARTD_ADDRESS_FILE"))
        if not (whole := address and ask_startd(config, address)):
            raise Unavailable(f"this account may not read {unreadable[0]}; run nodecheck as root")
        config = whole
    return replace(config, changed=dict(_modified(files)), unreadable=unreadable)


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
        as_root=os.geteuid() == 0,
        main_file_is_closed=_is_closed(install.main_file),
        without_dns=bool(install.name_without_dns),
    )


def _installation() -> Optional[Config]:
    """Where HTCondor is, with no knobs yet."""
    program = find_program("condor_config_val", os.environ.get("NODECHECK_CONDOR_BIN", ""))
    return Config({}, tools=os.path.dirname(program), main_file=_main_file()) if program else None


def _dump(install: Config, request: Request) -> tuple[Config, Output]:
    """If the program stalls, the installation that comes back does without DNS."""
    command = ("condor_config_val", "-subsystem", "STARTD", *_DUMP)
    with suppress(TimeoutError):
        patience = min(_STALL_SECONDS, request.timeout / 4)
        return install, run_tool(install, *command, patience=patience)
    install = replace(install, name_without_dns=_own_name())
    return install, run_tool(install, *command)


def _with_knobs(install: Config, dump: Output) -> Config:
    read = parse_dump(dump.stdout)
    if not read.values:
        raise Unavailable(f"condor_config_val printed no knobs: {dump.complaint}")
    for name in [name for name, place in read.sources.items() if place.startswith(BYPASS_FILE)]:
        del read.values[name], read.sources[name]
    return replace(install, values=read.values, sources=read.sources)


def ask_startd(config: Config, address: str) -> Optional[Config]:
    """The knobs of the running startd. This takes about a second."""
    dump = run_tool(config, "condor_config_val", "-address", address, "-startd", *_DUMP)
    return _with_knobs(config, dump) if dump.status == 0 else None


def read_address(path: str) -> str:
    """The address in a daemon's address file, if it is there and well formed."""
    with suppress(OSError):
        line = read_tail(path, 64 * 1024).partition("\n")[0]
        if line.startswith("<") and line.isprintable() and parse_address(line):
            return line
    return ""


def _main_file() -> str:
    found = (path for path in map(os.path.expanduser, _MAIN_FILES) if os.path.exists(path))
    return os.environ.get("CONDOR_CONFIG") or next(found, _MAIN_FILES[0])


def _own_name() -> str:
    """The startd hands its hook the name that it found when DNS still worked."""
    alias = re.search(r"[?&]alias=([\w.-]+)", os.environ.get("CONDOR_INHERIT", ""))
    return alias[1] if alias else os.uname().nodename


def _files(config: Config) -> Iterator[str]:
    yield config.main_file
    yield from (path for path in config.words("LOCAL_CONFIG_FILE") if path.startswith("/"))
    yield from (place.rpartition(", line ")[0] for place in config.sources.values())
    ignored = config.text("LOCAL_CONFIG_DIR_EXCLUDE_REGEXP") or "^$"
    for folder in config.words("LOCAL_CONFIG_DIR"):
        yield folder
        with suppress(OSError, re.error):
            names = sorted(name for name in os.listdir(folder) if not re.search(ignored, name))
            yield from filter(os.path.isfile, (os.path.join(folder, name) for name in names))


def _is_closed(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _modified(paths: list[str]) -> Iterator[tuple[str, float]]:
    for path in paths:
        with suppress(OSError):
            yield path, os.stat(path).st_mtime
