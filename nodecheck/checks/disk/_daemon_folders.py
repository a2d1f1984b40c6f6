"""Judges LOG, SPOOL, LOCK and /tmp alike."""

from collections.abc import Iterator
from itertools import takewhile

from nodecheck.checks._gaps import unanswered
from nodecheck.checks.disk._unusable import (
    UNUSABLE_CODES,
    advice_for_room,
    advice_if_hung,
    missing,
    room_in,
    unusable,
)
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.condor.slots import slot_types
from nodecheck.model.facts import Attempt, Each, NoAnswer, answered, known
from nodecheck.model.finding import Finding, fail, left_to_root, ok, skip, warn
from nodecheck.model.kinds import NOTHING
from nodecheck.model.record import Record
from nodecheck.model.text import listing, shell
from nodecheck.probes.condor.starters import starter_log
from nodecheck.probes.host.accounts import Identities
from nodecheck.probes.host.folders import TMP, Folder, Scratch

_EFFECTS = {
    "log": "the daemons exit",
    "spool": "the daemons can keep nothing there",
    "lock": "the daemons cannot restart",
    "tmp": "local authentication and programs that use it fail",
}
FOLDER_CODES = {**UNUSABLE_CODES, "nearly-full": "Remove what fills it."}


class Disks(Record):
    config: Attempt[Config]
    who: Identities
    folders: Each[Folder]
    scratches: Attempt[Each[Scratch]]

    def judge(self, name: str, warn_mib: float, fail_mib: float = 0.01) -> Finding:
        if name != "tmp" and isinstance(self.config, NoAnswer):
            return unanswered(self.config)
        path = self._path(name)
        if not (folder := self.folders.get(path)):
            return skip(f"{name.upper()} is not set")
        if isinstance(folder, NoAnswer):
            return unanswered(folder, advice_if_hung(path) if name == "log" else "").about(path)
        return self._judge(name, folder, warn_mib, fail_mib).about(path)

    def _judge(self, name: str, folder: Folder, warn_mib: float, fail_mib: float) -> Finding:
        if not folder.exists:
            return missing(folder, self.who, will_be_made=True, runs_programs=False)
        if trouble := unusable(folder, self.who, fail_mib, _EFFECTS[name]):
            return trouble.explained_by(*self._earlier_on_its_disk(name, folder))
        if folder.refusal:
            return left_to_root(f"needs root or {self.who.condor.name} to reach {folder.path}")
        if name == "log" and folder.closed_logs and self.who.can_become(self.who.condor):
            return _closed_logs(folder, self.who.condor.name, known(self.config, Config({})))
        # A small file system that is mostly empty, such as /run/lock, is as it should be.
        if folder.free_kib < min(warn_mib * 1024, folder.size_kib / 10):
            summary = f"{folder.path} is nearly full: {room_in(folder)}"
            return warn("nearly-full", summary, advice_for_room(folder, "-h"))
        return ok(f"{folder.path} has {room_in(folder)}")

    def _path(self, name: str) -> str:
        return TMP if name == "tmp" else known(self.config, Config({})).text(name)

    def _earlier_on_its_disk(self, name: str, folder: Folder) -> Iterator[str]:
        """One full or read-only disk is one failure."""
        others = [("execute", scratch.folder) for scratch in answered(self.scratches).values()]
        names = takewhile(lambda one: one != name, _EFFECTS)
        earlier = ((one, self.folders.get(self._path(one))) for one in names)
        for other_name, other in (*others, *earlier):
            same_mount = isinstance(other, Folder) and other.mount == folder.mount
            if same_mount and ("ro" in folder.mount.options or folder.is_full):
                yield f"disk.{other_name}"


def _closed_logs(folder: Folder, condor: str, config: Config) -> Finding:
    summary = f"{condor} may not write {listing(folder.closed_logs, 3)} in {folder.path}"
    mend = shell("(cd {} && chown -h {} MasterLog StartLog StarterLog*)", folder.path, condor)
    summary += ", and a daemon exits without its log"
    finding = fail("logs-closed", summary, f"{mend}\n{RECONFIG}")
    # The others may be left from slots that no longer exist.
    in_use = _first_starters_log(config) in (f"{folder.path}/{one}" for one in folder.closed_logs)
    return finding if in_use else finding.blocking(NOTHING)


def _first_starters_log(config: Config) -> str:
    """Empty if the site has its own way to name it."""
    first = slot_types(config)[0]
    renaming = ("STARTER_LOG_NAME_APPEND", "STARTD_RESOURCE_PREFIX", f"{first.knob}_NAME_PREFIX")
    slot = "slot1_1" if first.partitionable else "slot1"
    return "" if any(map(config.is_set, renaming)) else f"{starter_log(config)}.{slot}"
