from typing import Optional

from nodecheck.checks._gaps import unanswered
from nodecheck.checks.disk._unusable import (
    UNUSABLE_CODES,
    advice_if_hung,
    missing,
    room_in,
    unusable,
)
from nodecheck.condor.knobs import LVM_KNOB, RESTART_STARTD, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, answered, known
from nodecheck.model.finding import Finding, Measurements, Status, fail, left_to_root, ok, skip
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.host.accounts import Identities
from nodecheck.probes.host.folders import Folder, Scratch

_CODES = {
    **UNUSABLE_CODES,
    "noexec": "Remount it without noexec.",
    "closed-to-jobs": "Let all accounts enter EXECUTE and the folders that lead to it.",
    "wrong-owner": "Give the folder to condor, and restart the startd.",
    "not-set": "Set EXECUTE, and restart the startd.",
    "timeout": "Mend the server or the disk behind it.",
}


@check("disk.execute", _CODES, blocks=ALL)
def execute_works(
    config: Config,
    identities: Identities,
    daemons: Attempt[Daemons],
    scratches: Each[Scratch],
    *,
    fail_free_mib: float = 1,
) -> Findings:
    """A job can create, write, execute and remove files in EXECUTE.

    The test does just that, as the condor account, in each slot's folder. When EXECUTE is
    read-only, full or mounted noexec, the node stays in the pool and loses every job that it gets.
    A folder that the first start of the startd will create is no fault.
    """
    if not scratches:
        remedy = config.advise_edit("EXECUTE", "Set it", RESTART_STARTD)
        yield fail("not-set", "EXECUTE is not set", remedy)
    startd = known(daemons, Daemons(0)).startd
    # A running startd keeps the folder that it began with.
    setters = map(config.file_of, config.matching(r"(SLOT\d+_)?EXECUTE"))
    maybe_unused = startd and not set(setters).isdisjoint(config.changed_since(startd.started))
    distinct = {one.folder.device: one.folder for one in answered(scratches).values()}
    free = sum(folder.free_kib for folder in distinct.values()) if distinct else None
    for path, scratch in scratches.items():
        if isinstance(scratch, NoAnswer):
            yield unanswered(scratch, advice_if_hung(path)).about(path)
            continue
        folder = scratch.folder
        if config.flag(LVM_KNOB) and "noexec" in folder.mount.options:
            finding = skip(f"{path} is mounted noexec, but jobs run on volumes of their own")
        elif not folder.exists:
            # The master makes EXECUTE, and no slot's own folder.
            finding = missing(folder, identities, not startd and path == config.text("EXECUTE"))
            finding = finding.blocking(NOTHING) if maybe_unused else finding
        else:
            will_be_opened = not startd and config.startd_mends_execute
            finding = _judge_scratch(scratch, identities, fail_free_mib, will_be_opened)
            if finding.status is Status.OK and not config.startd_mends_execute:
                finding = _judge_owner(folder, identities, is_running=bool(startd)) or finding
        tested_as = identities.condor.name if scratch.tried else identities.me.name
        finding = finding.noting(filesystem=folder.mount.type, tested_as=tested_as)
        yield finding.about(path).measuring(Measurements(execute_free_kib=free))


def _judge_scratch(
    scratch: Scratch, who: Identities, least_mib: float, will_be_opened: bool
) -> Finding:
    folder, path = scratch.folder, scratch.folder.path
    if "noexec" in folder.mount.options:
        remount = shell("mount -o remount,exec {}", folder.mount.point)
        summary = f"{path} is mounted noexec, so jobs cannot start their programs"
        return fail("noexec", summary, remount)
    if trouble := unusable(folder, who, least_mib, "jobs cannot use it"):
        return trouble
    if not scratch.tried:
        return left_to_root(f"needs root or {who.condor.name} to write in {path}")
    will_be_mended = scratch.private_parent == path and will_be_opened
    if scratch.private_parent and who.started_by_root and not will_be_mended:
        summary = f"jobs cannot enter {path}: {scratch.private_parent} is closed to their accounts"
        finding = fail("closed-to-jobs", summary, shell("chmod go+x {}", scratch.private_parent))
        return finding.inferred(path) if who.can_act_as_a_job else finding
    return ok(f"{who.condor.name} can run a program in {path}; {room_in(folder)}")


def _judge_owner(folder: Folder, who: Identities, is_running: bool) -> Optional[Finding]:
    """A startd that runs has already decided: its slots work, or they are marked as broken."""
    if folder.owner == who.condor.uid:
        return None
    condor = who.condor.name
    summary = f"{folder.path} is not {condor}'s own, so a startd that starts will not use it"
    remedy = advice("Give it to condor", shell("chown {} {}", condor, folder.path), RESTART_STARTD)
    return fail("wrong-owner", summary, remedy).blocking(NOTHING if is_running else ALL)
