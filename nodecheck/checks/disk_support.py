"""HTCondor's other folders, and /tmp, have room."""

import stat
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple, Optional

from nodecheck.checks.folder_faults import advice_for_room, missing, room_in, unusable
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.engine.check import check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, answered, known
from nodecheck.probes.accounts import Identities
from nodecheck.probes.folders import TMP, Folder, Scratch
from nodecheck.probes.machine import Machine
from nodecheck.report import ALL, NOTHING, Finding, Status, fail, ok, skip, warn
from nodecheck.text import listing, shell

_EFFECTS = {
    "log": "the daemons exit",
    "spool": "the daemons can keep nothing there",
    "lock": "the daemons cannot restart",
    "tmp": "local authentication and programs that use it fail",
}


@check("disk.log", blocks=ALL)
def log_has_room(
    config: Attempt[Config],
    who: Identities,
    folders: Each[Folder],
    scratches: Attempt[Each[Scratch]],
    *,
    warn_free_mib: float = 200,
    fail_free_mib: float = 0.25,
) -> Finding:
    """LOG has room, and condor may write the logs in it.

    A daemon that cannot write its log exits with status 44, and so does each job's starter.
    """
    return _Disks(config, who, folders, scratches).judge("log", warn_free_mib, fail_free_mib)


@check("disk.spool")
def spool_has_room(
    config: Attempt[Config],
    who: Identities,
    folders: Each[Folder],
    scratches: Attempt[Each[Scratch]],
    *,
    warn_free_mib: float = 200,
) -> Finding:
    """SPOOL has room.

    An execute node keeps little there, so trouble only warns.
    """
    finding = _Disks(config, who, folders, scratches).judge("spool", warn_free_mib)
    return finding._replace(status=Status.WARN) if finding.status is Status.FAIL else finding


@check("disk.lock")
def lock_has_room(
    config: Attempt[Config],
    who: Identities,
    folders: Each[Folder],
    scratches: Attempt[Each[Scratch]],
    *,
    warn_free_mib: float = 1,
) -> Finding:
    """LOCK has room.

    The daemons keep their locks and sockets there, and cannot restart without it.
    """
    return _Disks(config, who, folders, scratches).judge("lock", warn_free_mib)


@check("disk.tmp")
def tmp_has_room(
    config: Attempt[Config],
    who: Identities,
    folders: Each[Folder],
    scratches: Attempt[Each[Scratch]],
    *,
    warn_free_mib: float = 200,
    fail_free_mib: float = 0.25,
) -> Finding:
    """/tmp has room.

    HTCondor's local authentication writes there. Jobs get a /tmp of their own inside EXECUTE by
    default, so a failure blocks nothing.
    """
    folder = folders[TMP]
    if isinstance(folder, Folder) and not folder.refusal and folder.mode & 0o777 != 0o777:
        return fail(f"{TMP} has mode {folder.mode:o}, so not all can use it", f"chmod 1777 {TMP}")
    return _Disks(config, who, folders, scratches).judge("tmp", warn_free_mib, fail_free_mib)


@check("disk.null", blocks=ALL)
def null_device_works(machine: Machine) -> Finding:
    """Every account can use /dev/null.

    It is each job's standard input unless the job names another, so without it jobs are held.
    """
    remedy = "rm -f /dev/null && mknod -m 666 /dev/null c 1 3"
    if machine.null_mode & 0o666 != 0o666:
        state = f"has mode {machine.null_mode & 0o777:o}" if machine.null_mode else "is missing"
        return fail(f"/dev/null {state}, so jobs are held", remedy)
    if not stat.S_ISCHR(machine.null_mode):
        return warn("/dev/null is an ordinary file, which keeps all that is written to it", remedy)
    return ok("/dev/null is open to all")


class _Disks(NamedTuple):
    config: Attempt[Config]
    who: Identities
    folders: Each[Folder]
    scratches: Attempt[Each[Scratch]]

    def judge(self, name: str, warn_mib: float, fail_mib: float = 0.01) -> Finding:
        if name != "tmp" and isinstance(self.config, NoAnswer):
            return unanswered(self.config)
        if not (folder := self._folder(name)):
            return skip(f"{name.upper()} is not set")
        if isinstance(folder, NoAnswer):
            return unanswered(folder)
        if not folder.exists:
            return missing(folder, self.who, in_use=False, runs_programs=False)
        if trouble := unusable(folder, self.who, fail_mib, _EFFECTS[name]):
            return trouble.explained_by(*self._earlier_on_its_disk(name, folder))
        if name == "log" and folder.closed_logs and self.who.can_become(self.who.condor):
            return _closed_logs(folder, self.who.condor.name)
        # A small file system that is mostly empty, such as /run/lock, is as it should be.
        if folder.free_kib < min(warn_mib * 1024, folder.size_kib / 10):
            summary = f"{folder.path} is nearly full: {room_in(folder)}"
            return warn(summary, advice_for_room(folder, "-h"))
        return ok(f"{folder.path} has {room_in(folder)}")

    def _folder(self, name: str) -> Optional[Attempt[Folder]]:
        return self.folders.get(TMP if name == "tmp" else known(self.config, Config({})).text(name))

    def _earlier_on_its_disk(self, name: str, folder: Folder) -> Iterator[str]:
        """One full or read-only disk is one failure."""
        others = [("execute", scratch.folder) for scratch in answered(self.scratches).values()]
        earlier = ((one, self._folder(one)) for one in takewhile(name.__ne__, _EFFECTS))
        for other_name, other in (*others, *earlier):
            same_mount = isinstance(other, Folder) and other.mount == folder.mount
            if same_mount and ("ro" in folder.mount.options or folder.is_full):
                yield f"disk.{other_name}"


def _closed_logs(folder: Folder, condor: str) -> Finding:
    summary = f"{condor} may not write {listing(folder.closed_logs, 3)} in {folder.path}"
    mend = shell("(cd {} && chown -h {} MasterLog StartLog StarterLog*)", folder.path, condor)
    finding = fail(f"{summary}, and a daemon exits without its log", f"{mend}\n{RECONFIG}")
    # The others may be left from slots that no longer exist.
    in_use = {"StarterLog.slot1", "StarterLog.slot1_1"}.intersection(folder.closed_logs)
    return finding if in_use else finding.blocking(NOTHING)
