"""Whether the programs that the configuration names would run. None of them is started."""

import os
import stat

from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import slot_types
from nodecheck.condor.start_path import STARTER, hook_knobs, script_knobs
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.probes.host.accounts import Identities, as_condor
from nodecheck.system.files import read_head
from nodecheck.system.mounts import mount_of
from nodecheck.system.permissions import closed_to_jobs, deepest_visible
from nodecheck.system.programs import find_program, interpreter_of


class Obstacle(Record):
    kind: str = ""  # missing, mode, closed, noexec, interpreter or env; empty if it would run
    detail: str = ""  # the folder, the mount or the interpreter
    is_unseen: bool = False  # it lies behind a folder that only others may enter


class Executables(Record):
    obstacles: dict[str, Obstacle]  # by knob
    refused_hooks: list[str] = []  # the knobs of those over which every starter gives up


def cron_knobs(config: Config) -> list[str]:
    return [f"STARTD_CRON_{job.upper()}_EXECUTABLE" for job in config.words("STARTD_CRON_JOBLIST")]


@probe(plan=as_condor, quick=True)
def inspect_executables(config: Config, identities: Identities) -> Executables:
    """the programs that HTCondor runs"""
    types = [one.id for one in slot_types(config)]
    scripts = dict.fromkeys(knob for one in types for knob in script_knobs(config, one))
    obstacles = {}
    for knob in (STARTER, *scripts, *cron_knobs(config)):
        by_jobs = knob in scripts and identities.started_by_root
        as_us = knob != STARTER and not by_jobs and identities.can_become(identities.condor)
        obstacles[knob] = _find_obstacle(config.text(knob), by_jobs, as_us)
    hooks = dict.fromkeys(knob for one in types for knob in hook_knobs(config, one).values())
    return Executables(obstacles, [knob for knob in hooks if _is_refused(config.text(knob))])


def _is_refused(hook: str) -> bool:
    try:
        mode, folders_mode = os.stat(hook).st_mode, os.stat(os.path.dirname(hook)).st_mode
    except (OSError, ValueError):
        return True
    return bool((mode | folders_mode) & stat.S_IWOTH or not mode & stat.S_IXUSR)


def _find_obstacle(path: str, by_jobs: bool, as_us: bool) -> Obstacle:
    """`by_jobs`: any account must be able to run it. `as_us`: this account must."""
    try:
        mode = os.stat(path).st_mode
    except PermissionError:
        closed = deepest_visible(path)
        certain = as_us or (by_jobs and closed_to_jobs(closed))
        return Obstacle("closed", closed) if certain else Obstacle(is_unseen=True)
    except (OSError, ValueError):
        return Obstacle("missing")
    if "noexec" in (mount := mount_of(os.path.realpath(path))).options:
        return Obstacle("noexec", mount.point)
    if not stat.S_ISREG(mode) or not mode & 0o111 or (as_us and not os.access(path, os.X_OK)):
        return Obstacle("mode")
    if by_jobs and (closed := closed_to_jobs(path)):
        return Obstacle("mode") if closed == os.path.realpath(path) else Obstacle("closed", closed)
    return _interpreter_obstacle(path, unreadable_to_jobs=by_jobs and not mode & 0o044)


def _interpreter_obstacle(path: str, unreadable_to_jobs: bool) -> Obstacle:
    if not os.access(path, os.R_OK) or "\0" in read_head(path, 256):  # a binary, or closed to us
        return Obstacle()
    interpreter, *arguments = interpreter_of(path) or [""]
    if not os.path.exists(interpreter):
        return Obstacle("interpreter", interpreter)
    looked_up = arguments[0] if interpreter.endswith("/env") and arguments else "-"
    if looked_up.endswith("\r"):
        return Obstacle("interpreter", looked_up)
    if not looked_up.startswith("-") and not find_program(looked_up):
        return Obstacle("env", looked_up)
    return Obstacle("mode") if unreadable_to_jobs else Obstacle()
