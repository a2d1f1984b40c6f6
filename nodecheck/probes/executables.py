"""Whether the programs that the configuration names would run. None of them is started."""

import os
import stat
from typing import NamedTuple

from nodecheck.condor.knobs import Config
from nodecheck.engine.probe import Target, probe
from nodecheck.probes.accounts import Identities
from nodecheck.probes.files import mount_of
from nodecheck.probes.folders import private_parent

WRAPPER, STARTER = "USER_JOB_WRAPPER", "STARTER"


class Obstacle(NamedTuple):
    kind: str = ""  # missing, mode, closed, noexec or interpreter; empty if it would run
    detail: str = ""  # the folder, the mount or the interpreter


class Executables(NamedTuple):
    obstacles: dict[str, Obstacle]  # by knob


def cron_knobs(config: Config) -> list[str]:
    return [f"STARTD_CRON_{job.upper()}_EXECUTABLE" for job in config.words("STARTD_CRON_JOBLIST")]


def _as_condor(identities: Identities) -> Target:
    return identities.target()


@probe(plan=_as_condor, quick=True)
def inspect_executables(config: Config, identities: Identities) -> Executables:
    """the programs that HTCondor runs"""
    obstacles = {}
    for knob in (STARTER, WRAPPER, *cron_knobs(config)):
        path = config.text(config.for_starter(knob) if knob == WRAPPER else knob)
        by_jobs = knob == WRAPPER and identities.started_by_root
        as_us = knob != STARTER and not by_jobs and identities.can_become(identities.condor)
        if path or knob != WRAPPER:
            obstacles[knob] = find_obstacle(path, by_jobs, as_us)
    return Executables(obstacles)


def find_obstacle(path: str, by_jobs: bool = False, as_us: bool = True) -> Obstacle:
    """`by_jobs`: any account must be able to run it. `as_us`: this account must."""
    try:
        mode = os.stat(path).st_mode
    except PermissionError:
        closed = _deepest_visible(path)
        return (
            Obstacle("closed", closed)
            if as_us or (by_jobs and private_parent(closed))
            else Obstacle()
        )
    except (OSError, ValueError):
        return Obstacle("missing")
    if "noexec" in (mount := mount_of(os.path.realpath(path))).options:
        return Obstacle("noexec", mount.point)
    if not stat.S_ISREG(mode) or not mode & 0o111 or (as_us and not os.access(path, os.X_OK)):
        return Obstacle("mode")
    if by_jobs and (closed := private_parent(path)):
        return Obstacle("mode") if closed == os.path.realpath(path) else Obstacle("closed", closed)
    return _interpreter_obstacle(path, unreadable_to_jobs=by_jobs and not mode & 0o044)


def _interpreter_obstacle(path: str, unreadable_to_jobs: bool) -> Obstacle:
    try:
        with open(path, "rb") as file:
            head = file.read(256)
    except PermissionError:
        return Obstacle()
    if not head.startswith(b"#!"):
        return Obstacle() if b"\0" in head else Obstacle("interpreter")
    interpreter = os.fsdecode(head[2:].split(b"\n")[0].strip(b" \t").split(b" ")[0])
    if "\0" in interpreter or not os.path.exists(interpreter):
        return Obstacle("interpreter", interpreter)
    return Obstacle("mode") if unreadable_to_jobs else Obstacle()


def _deepest_visible(path: str) -> str:
    while not os.path.exists(path):
        path = os.path.dirname(os.path.abspath(path))
    return path
