"""Finds HTCondor and reads its configuration."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Optional

from nodecheck.condor.addresses import parse_address
from nodecheck.condor.knobs import Config, parse_dump
from nodecheck.engine.probe import NotApplicable, Unavailable, probe
from nodecheck.probes.condor_tools import BYPASS_FILE, run_tool
from nodecheck.probes.files import read_tail
from nodecheck.probes.programs import Output, find_program
from nodecheck.request import Mode, Request

NO_HTCONDOR = "HTCondor is not installed (no condor_config_val on PATH)"
_DUMP = ("-dump", "-expand", "-verbose")
_MAIN_FILES = ("/etc/condor/condor_config", "/usr/local/etc/condor_config", "~condor/condor_config")
# It answers in some 30 ms, unless it is waiting for a name server.
_STALL_SECONDS = 1.5


@probe(deadline=10)
def read_config(request: Request) -> Config:
    """HTCondor's configuration"""
    program = find_program("condor_config_val", os.environ.get("NODECHECK_CONDOR_BIN", ""))
    if not program and request.mode is Mode.MANUAL:
        raise NotApplicable(NO_HTCONDOR)
    if not program:
        raise Unavailable(NO_HTCONDOR, "config.installed")
    install = Config({}, tools=os.path.dirname(program), main_file=_main_file())
    try:
        dump = _dump(install, patience=min(_STALL_SECONDS, request.timeout / 4))
    except TimeoutError:
        install = install._replace(name_without_dns=_own_name())
        dump = _dump(install, patience=None)
    if dump.status != 0:
        behind = ["config.syntax"] if _is_the_files_fault(install, dump) else []
        raise Unavailable(f"HTCondor cannot read its configuration: {dump.complaint}", *behind)
    config = _with_knobs(install, dump)
    files = list(dict.fromkeys(_files(config)))
    unreadable = tuple(path for path in files if _is_closed(path))
    if unreadable:  # HTCondor leaves such a file out in silence, so only the startd knows all
        address = read_address(config.text("STARTD_ADDRESS_FILE"))
        if not (whole := address and ask_startd(config, address)):
            raise Unavailable(f"this account may not read {unreadable[0]}; run nodecheck as root")
        config = whole
    return config._replace(changed=dict(_modified(files)), unreadable=unreadable)


def _dump(install: Config, patience: Optional[float]) -> Output:
    arguments = ("-subsystem", "STARTD", *_DUMP)
    return run_tool(install, "condor_config_val", *arguments, patience=patience)


def _is_the_files_fault(install: Config, dump: Output) -> bool:
    """Not if a file may be named after the host's DNS name, or be there for root alone."""
    runs_a_program = re.search(r"(?i)denied|command|pipe|\|", dump.stderr)
    needs_root = os.geteuid() != 0 and (runs_a_program or _is_closed(install.main_file))
    return dump.status > 0 and not install.name_without_dns and not needs_root


def _with_knobs(install: Config, dump: Output) -> Config:
    read = parse_dump(dump.stdout)
    if not read.values:
        raise Unavailable(f"condor_config_val printed no knobs: {dump.complaint}")
    for name in [name for name, place in read.sources.items() if place.startswith(BYPASS_FILE)]:
        del read.values[name], read.sources[name]
    return install._replace(values=read.values, sources=read.sources)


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
