"""HTCondor's folders: how much room they have, and whether a job could use EXECUTE."""

import errno
import os
import re
import stat
import subprocess
import time
from contextlib import suppress
from typing import Optional

from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import execute_folders
from nodecheck.model.facts import Attempt, known
from nodecheck.model.mount import Mount
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.probes.host.accounts import Identities
from nodecheck.system.files import names_in
from nodecheck.system.mounts import mount_of
from nodecheck.system.permissions import closed_to_jobs
from nodecheck.system.programs import require_not_killed

TMP = "/tmp"
_TRIAL_PREFIX = ".nodecheck-"
_TRIAL_PROGRAM = b"#!/bin/sh\nexit 0\n".ljust(64 * 1024, b"#")
_STALE_SECONDS = 600
_DAEMON_LOGS = re.compile(r"MasterLog|StartLog|StarterLog\.(testing|slot[\d_]+)")


class Refusal(Record):
    step: str  # open, create, write, execute or remove
    code: str  # such as EROFS
    message: str


class Folder(Record):
    """A folder as one account sees it. Of a missing one, the figures are its nearest parent's."""

    path: str
    nearest: str  # the folder itself, if it exists
    mount: Mount
    device: int = 0
    size_kib: int = 0
    free_kib: int = 0
    free_inodes: Optional[int] = None  # None where the file system does not count them
    owner: int = 0
    mode: int = 0o755
    writable: bool = True
    refusal: Optional[Refusal] = None
    closed_logs: list[str] = []  # the daemons' logs in it that the account may not write
    seconds: float = 0  # that it took to answer

    @property
    def exists(self) -> bool:
        return self.nearest == self.path

    @property
    def is_full(self) -> bool:
        return self.size_kib > 0 and (self.free_kib < 1024 or self.free_inodes == 0)


class Scratch(Record):
    folder: Folder
    tried: bool = True  # not if this account cannot act as condor
    private_parent: str = ""  # a folder on the way that only its owner may enter


def _support_folders(config: Attempt[Config], identities: Identities) -> list[Target]:
    knobs = map(known(config, Config({})).text, ("LOG", "SPOOL", "LOCK"))
    return [identities.target(path) for path in (*knobs, TMP) if path]


@probe(plan=_support_folders, quick=True)
def read_folder(target: Target) -> Folder:
    """{}"""
    path = nearest = target.key
    asked = time.monotonic()
    try:
        while (status := _status(nearest)) is None:
            nearest = os.path.dirname(os.path.abspath(nearest))
        space = os.statvfs(nearest)
        if not stat.S_ISDIR(status.st_mode):
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
    except OSError as error:
        return Folder(path, path, mount_of(path), refusal=_refusal("open", error))
    return Folder(
        path,
        nearest,
        mount_of(os.path.realpath(nearest)),
        status.st_dev,
        space.f_blocks * space.f_frsize // 1024,
        space.f_bavail * space.f_frsize // 1024,
        space.f_favail if space.f_files else None,
        status.st_uid,
        stat.S_IMODE(status.st_mode),
        os.access(nearest, os.W_OK | os.X_OK),
        closed_logs=_closed_logs(path) if os.path.lexists(f"{path}/MasterLog") else [],
        seconds=time.monotonic() - asked,
    )


def _closed_logs(folder: str) -> list[str]:
    logs = {name: f"{folder}/{name}" for name in names_in(folder) if _DAEMON_LOGS.fullmatch(name)}
    return [n for n, path in logs.items() if not os.access(path, os.W_OK) and os.path.exists(path)]


def _status(path: str) -> Optional[os.stat_result]:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _execute_folders(config: Config, identities: Identities) -> list[Target]:
    return [identities.target(path) for path in execute_folders(config)]


@probe(plan=_execute_folders, quick=True)
def try_execute_folder(target: Target, identities: Identities) -> Scratch:
    """{}"""
    folder = read_folder(target)
    may_try = identities.can_become(identities.condor)
    if folder.refusal or not folder.exists or not may_try:
        return Scratch(folder, may_try)
    _sweep(folder.path)
    refusal = _act_as_a_job(folder.path)
    if refusal and refusal.code == "ENOENT":  # a starting startd empties EXECUTE
        refusal = _act_as_a_job(folder.path)
    return Scratch(replace(folder, refusal=refusal), True, closed_to_jobs(folder.path))


def _act_as_a_job(execute: str) -> Optional[Refusal]:
    trial = os.path.join(execute, _TRIAL_PREFIX + os.urandom(6).hex())
    program = os.path.join(trial, "job")
    step = "create"
    try:
        os.mkdir(trial, 0o700)
        step = "write"
        with open(program, "xb") as file:
            file.write(_TRIAL_PROGRAM)
        step = "execute"
        os.chmod(program, 0o700)
        if status := subprocess.call([program], close_fds=False):
            require_not_killed(f"the trial program in {execute}", status)
            # The shell reopens the file, and says 127 or 2 if it has just been swept away.
            code = errno.ENOEXEC if os.path.exists(program) else errno.ENOENT
            raise OSError(code, f"the program ended with status {status}")
        step = "remove"
        _remove(trial)
    except OSError as error:
        return _refusal(step, error)
    finally:
        with suppress(OSError):
            _remove(trial)
    return None


def _remove(trial: str) -> None:
    folder = os.open(trial, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        with suppress(FileNotFoundError):
            os.unlink("job", dir_fd=folder)
    finally:
        os.close(folder)
    os.rmdir(trial)


def _sweep(execute: str) -> None:
    """Remove what runs that were killed left behind."""
    with suppress(OSError):
        for entry in os.scandir(execute):
            if entry.name.startswith(_TRIAL_PREFIX):
                with suppress(OSError):
                    if time.time() - entry.stat(follow_symlinks=False).st_mtime > _STALE_SECONDS:
                        _remove(entry.path)


def _refusal(step: str, error: OSError) -> Refusal:
    return Refusal(step, errno.errorcode.get(error.errno or 0, ""), error.strerror or str(error))
