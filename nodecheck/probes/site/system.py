"""Kinds of declared check: processes, units, load, uptime, kernel modules and accounts."""

import os
import pwd
from collections.abc import Iterable
from functools import cache
from typing import Optional

from nodecheck.model.declared import Declared, Form, Measure, Unit
from nodecheck.model.facts import NeedsRoot, Unavailable
from nodecheck.model.patterns import finds, is_one_of
from nodecheck.model.text import listing
from nodecheck.probes.site.hardware import cpu_counts
from nodecheck.probes.site.kind import Figure, Sight, Sights, kind
from nodecheck.probes.site.process_table import ProcessEntry, outside_jobs
from nodecheck.system.files import read_text
from nodecheck.system.mounts import processes_are_hidden
from nodecheck.system.programs import Output, find_program, run

_LOADS = {"load": "1 minute", "load_5min": "5 minutes", "load_15min": "15 minutes"}


@kind(
    dict.fromkeys(("process", "started_as", "command_line"), Form.SOUGHT),
    {"user": Form.PATTERNS, "running": Form.FLAG},
)
def processes(asked: Declared) -> Sights:
    if processes_are_hidden():
        raise NeedsRoot("needs root: /proc hides other accounts' processes")
    users, is_wanted = asked.words.get("user", ()), asked.flags.get("running", True)
    whose = f" as {listing(users)}" if users else ""
    ways = {
        "process": (_by_name, _by_program),
        "started_as": (_by_first_word,),
        "command_line": (_by_arguments,),
    }
    for key, tests in ways.items():
        for pattern in asked.words.get(key, ()):
            matching = (one for test in tests for one in outside_jobs() if test(pattern, one))
            if found := _prefer_running(one for one in matching if _is_of(users, one)):
                yield _sight_of(found, pattern, whose, is_wanted)
            else:
                _require_all_read(pattern, users)
                differs = "missing" if is_wanted else ""
                yield Sight(f"no process {pattern} runs{whose}", differs, pattern)


def _require_all_read(pattern: str, users: tuple[str, ...]) -> None:
    for one in outside_jobs():
        if one.hides_its_arguments and _is_of(users, one):
            raise Unavailable(f"process {one.pid} ({one.name}) is stuck, and may be {pattern}")


def _prefer_running(found: Iterable[ProcessEntry]) -> Optional[ProcessEntry]:
    best = None
    for best in found:
        if not best.is_stopped:
            break
    return best


def _sight_of(process: ProcessEntry, pattern: str, whose: str, is_wanted: bool) -> Sight:
    which, look = f"process {process.pid} of {process.user}", ("ps", "-f", "-p", str(process.pid))
    if is_wanted and process.is_stopped:
        return Sight(f"{pattern}, {which}, is stopped by a signal", "missing", pattern, look)
    return Sight(
        f"{pattern} runs{whose}, as {which}", "" if is_wanted else "present", pattern, look
    )


def _by_name(pattern: str, process: ProcessEntry) -> bool:
    return finds(pattern, [process.name])


def _by_program(pattern: str, process: ProcessEntry) -> bool:
    """The kernel's name for it is cut at 15 letters, and has no path."""
    if finds(pattern, [*process.programs, *map(os.path.basename, process.programs)]):
        return True
    name = os.path.basename(pattern)  # one that was started by this does not show its folder
    on_path = find_program(name) if name in process.programs else ""
    return bool(on_path) and os.path.realpath(on_path) == os.path.realpath(pattern)


def _by_first_word(pattern: str, process: ProcessEntry) -> bool:
    return finds(pattern, process.programs[:1])


def _by_arguments(pattern: str, process: ProcessEntry) -> bool:
    """One that has none, such as a thread of the kernel's, goes by its name too."""
    has_none = process.command_line == f"[{process.name}]"
    return finds(pattern, [process.command_line]) or (has_none and _by_name(pattern, process))


def _is_of(users: tuple[str, ...], process: ProcessEntry) -> bool:
    return not users or is_one_of(users, [process.user, str(process.uid)])


@kind({"unit": Form.NAMES}, {"running": Form.FLAG})
def units(asked: Declared) -> Sights:
    is_wanted = asked.flags.get("running", True)
    for name in asked.words["unit"]:
        listed = _units().get(name) or _units().get(f"{name}.service")
        state = listed or _systemctl("is-active", "--", name).stdout.strip()  # perhaps an alias
        if not state:
            raise Unavailable(f"systemctl does not tell the state of {name}")
        is_active = state in ("active", "reloading")
        differs = "" if is_active == is_wanted else "missing" if is_wanted else "present"
        yield Sight(f"the unit {name} is {state}", differs, name, ("systemctl", "status", name))


@cache
def _units() -> dict[str, str]:
    said = _systemctl("list-units", "--all", "--plain", "--no-legend", "--full")
    if said.status:
        raise Unavailable(f"systemctl failed: {said.complaint}")
    rows = (line.split() for line in said.stdout.splitlines())
    return {row[0]: row[2] for row in rows if row[2:] and row[1] == "loaded"}


def _systemctl(*arguments: str) -> Output:
    if not (program := find_program("systemctl")):
        raise Unavailable("systemctl is not installed")
    return run([program, *arguments])


@kind(dict.fromkeys(_LOADS, Measure(Unit.COUNT, is_a_ceiling=True, scales=("cpu", "core"))))
def load(_: Declared) -> Sights:
    scales = {"cpu": cpu_counts()["cpus"], "core": cpu_counts()["cores"]}
    for (key, span), value in zip(_LOADS.items(), read_text("/proc/loadavg").split()):
        yield Figure(key, f"the load over {span}", float(value), scales)


@kind({"uptime": Measure(Unit.SECONDS)})
def uptime(_: Declared) -> Sights:
    yield Figure("uptime", "the time since boot", float(read_text("/proc/uptime").split()[0]))


@kind({"module": Form.NAMES})
def kernel_modules(asked: Declared) -> Sights:
    for name in asked.words["module"]:
        is_loaded = os.path.isdir(f"/sys/module/{name.replace('-', '_')}")
        state = "loaded" if is_loaded else "not loaded"
        differs = "" if is_loaded else "missing"
        yield Sight(f"the kernel module {name} is {state}", differs, name, ("modinfo", name))


@kind({"account": Form.NAMES}, can_hang=True)
def accounts(asked: Declared) -> Sights:
    for name in asked.words["account"]:
        try:
            yield Sight(f"the account {name} has uid {pwd.getpwnam(name).pw_uid}")
        except KeyError:
            yield Sight(f"there is no account {name}", "missing", name, ("getent", "passwd", name))
