"""Whether the programs that the configuration names would run. None of them is started."""

import os
import stat

from nodecheck.condor.knobs import Config
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.probes.host.accounts import Identities
from nodecheck.system.files import read_text
from nodecheck.system.mounts import mount_of
from nodecheck.system.permissions import closed_to_jobs, deepest_visible
from nodecheck.system.programs import find_program, interpreter_of

WRAPPER, STARTER = "USER_JOB_WRAPPER", "STARTER"


class Obstacle(Record):
    kind: str = ""  # missing, mode, closed, noexec, interpreter or env; empty if it would run
    detail: str = ""  # the folder, the mount or the interpreter


class Executables(Record):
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
            obstacles[knob] = _find_obstacle(path, by_jobs, as_us)
    return Executables(obstacles)


def _find_obstacle(path: str, by_jobs: bool, as_us: bool) -> Obstacle:
    """`by_jobs`: any account must be able to run it. `as_us`: this account must."""
    try:
        mode = os.stat(path).st_mode
    except PermissionError:
        closed = deepest_visible(path)
        certain = as_us or (by_jobs and closed_to_jobs(closed))
        return Obstacle("closed", closed) if certain else Obstacle()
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
    if not os.access(path, os.R_OK) or "\0" in read_text(path, 256):  # a binary, or closed to us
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
