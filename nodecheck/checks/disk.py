"""EXECUTE works and holds what is advertised; HTCondor's other folders have room."""

from typing import Optional

from nodecheck.checks.capacity import overcommitted
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, answered
from nodecheck.probes.accounts import Identities
from nodecheck.probes.folders import TMP, Folder, Scratch
from nodecheck.probes.processes import Daemons
from nodecheck.probes.startd import Slots
from nodecheck.report import ALL, NOTHING, Finding, Status, fail, ok, skip, unknown, warn
from nodecheck.text import advice, shell, size

_NO_ROOM = ("ENOSPC", "EDQUOT")
_DENIED = ("EACCES", "EPERM")
_OUR_OWN_TROUBLE = ("EAGAIN", "ENOMEM", "EMFILE", "ENFILE")
_LVM = "disk comes from LVM, not from the file system of EXECUTE"


@check("disk.execute", blocks=ALL)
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
        yield fail("EXECUTE is not set", config.advise_edit("EXECUTE", "Set it", RESTART_STARTD))
    startd = None if isinstance(daemons, NoAnswer) else daemons.startd
    # A running startd keeps the folder that it began with.
    maybe_unused = startd and config.changed_since(startd.started)
    distinct = {one.folder.device: one.folder for one in answered(scratches).values()}
    free = sum(folder.free_kib for folder in distinct.values()) if distinct else None
    for path, scratch in scratches.items():
        if isinstance(scratch, NoAnswer):
            yield unanswered(scratch, _advice_if_hung(path))
            continue
        folder = scratch.folder
        if not folder.exists:
            finding = _missing(folder, identities, in_use=bool(startd))
            finding = finding.blocking(NOTHING) if maybe_unused else finding
        else:
            finding = _judge_scratch(scratch, identities, fail_free_mib, in_use=bool(startd))
        tested_as = identities.condor.name if scratch.tried else identities.me.name
        details = {
            "filesystem": folder.mount.type,
            "tested_as": tested_as,
            "execute_free_kib": free,
        }
        yield finding._replace(evidence=details)


def _judge_scratch(scratch: Scratch, who: Identities, least_mib: float, in_use: bool) -> Finding:
    folder, path = scratch.folder, scratch.folder.path
    if "noexec" in folder.mount.options:
        remount = shell("mount -o remount,exec {}", folder.mount.point)
        return fail(f"{path} is mounted noexec, so jobs cannot start their programs", remount)
    if trouble := _unusable(folder, who, least_mib, "jobs cannot use it"):
        return trouble
    if not scratch.tried:
        return skip(f"needs root or {who.condor.name} to write in {path}")
    # The startd sets the mode of EXECUTE itself when it starts.
    if (
        scratch.private_parent
        and who.started_by_root
        and (in_use or scratch.private_parent != path)
    ):
        summary = f"jobs cannot enter {path}: {scratch.private_parent} is closed to their accounts"
        return fail(summary, shell("chmod go+x {}", scratch.private_parent))
    return ok(f"{who.condor.name} can run a program in {path}; {_room(folder)}")


def _missing(folder: Folder, who: Identities, in_use: bool) -> Finding:
    parent = folder.path.rstrip("/").rpartition("/")[0] or "/"
    makeable = folder.nearest == parent and not {"ro", "noexec"} & set(folder.mount.options)
    if makeable and not in_use:
        return ok(f"{folder.path} does not exist yet; the startd creates it")
    create = shell("install -d -o {} -m 755 {}", who.condor.name, folder.path)
    return fail(f"{folder.path} does not exist", advice("Mount it, or create it", create))


def _unusable(folder: Folder, who: Identities, least_mib: float, so: str) -> Optional[Finding]:
    """Why the condor account can write nothing in a folder that exists, if so."""
    path, refusal, condor = folder.path, folder.refusal, who.condor.name
    code = refusal.code if refusal else ""
    if code == "EROFS" or "ro" in folder.mount.options:
        note = "If the kernel's log shows disk errors, repair the disk first"
        remedy = advice(note, shell("mount -o remount,rw {}", folder.mount.point))
        return fail(f"{path} is read-only, so {so}", remedy)
    measured = folder.size_kib > 0  # some file systems report no figures
    if measured and folder.free_inodes == 0:
        return fail(f"{path} has no free inodes, so {so}", _advice_for_room(folder, "--inodes"))
    if code in _NO_ROOM or (measured and folder.free_kib < least_mib * 1024):
        state = f"over the quota of {condor}" if code == "EDQUOT" else f"full ({_room(folder)})"
        return fail(f"{path} is {state}, so {so}", _advice_for_room(folder, "-h"))
    if not who.can_become(who.condor) and code in ("", *_DENIED):
        return None
    if refusal and refusal.step == "open" and code in _DENIED:
        remedy = advice("Open the folder that is in the way", shell("namei -l {}", path))
        return fail(f"{condor} may not reach {path}, so {so}", remedy)
    if not folder.writable and code in ("", *_DENIED):
        mode = f"owner {folder.owner}, mode {folder.mode:o}"
        mend = shell("chown {} {} && chmod u+rwx {}", condor, path, path)
        return fail(f"{condor} may not write in {path} ({mode}), so {so}", mend)
    if refusal and code in _OUR_OWN_TROUBLE:
        return unknown(f"could not test {path}: {refusal.message}")
    if refusal:
        remedy = advice("Look at its mount and the kernel's log", shell("findmnt -T {}", path))
        summary = f"{condor} cannot {refusal.step} files in {path} ({refusal.message}), so {so}"
        return fail(summary, remedy + "\ndmesg | tail")
    return None


@check("disk.advertised", behind=("disk.execute", "disk.overcommit"))
def advertised_disk_is_free(
    config: Config,
    slots: Slots,
    scratches: Each[Scratch],
    *,
    slack_percent: float = 10,
    fail_ratio: float = 2,
) -> Findings:
    """The disk that idle slots offer is free.

    The startd measures free space once, when it starts. A shortfall warns. It fails, and blocks
    nothing, when it is large and no running job can be the reason.
    """
    if config.flag("STARTD_ENFORCE_DISK_LIMITS"):
        yield skip(_LVM)
        return
    folders = _measured(scratches)
    offers: dict[int, float] = {}
    for ad in slots.whole:
        folder = folders.get(config.execute_of(int(ad.number("SlotID") or 0)))
        if folder and ad.text("State") not in ("Claimed", "Preempting"):
            offers[folder.device] = offers.get(folder.device, 0) + (ad.number("Disk") or 0)
    yield skip("no idle slot has a folder that could be measured")
    for folder in {one.device: one for one in folders.values() if one.device in offers}.values():
        offered = offers[folder.device]
        summary = f"idle slots offer {size(offered / 1024)}; {folder.path} has {_room(folder)}"
        if folder.free_kib >= offered * (1 - slack_percent / 100):
            yield ok(summary)
        elif config.is_set("DISK"):
            yield overcommitted(
                config, "DISK", summary.replace("idle slots offer", "offers"), False
            )
        else:
            far = offered > fail_ratio * folder.free_kib and not slots.busy
            remedy = _advice_for_room(folder, "-h") + "\n# Or let the startd measure again\n"
            yield (fail if far else warn)(summary, remedy + RESTART_STARTD)


@check("disk.overcommit", behind=("disk.execute",))
def disk_is_not_overcommitted(
    config: Config, scratches: Each[Scratch], *, fail_ratio: float = 2
) -> Finding:
    """DISK, less RESERVED_DISK, does not exceed the file systems of EXECUTE.

    Overcommit is often deliberate, so it warns. Far above the hardware it fails, and still blocks
    nothing.
    """
    if config.flag("STARTD_ENFORCE_DISK_LIMITS"):
        return skip(_LVM)
    distinct = {folder.device: folder for folder in _measured(scratches).values()}.values()
    if not distinct:
        return skip("the size of EXECUTE could not be measured")
    capacity = sum(folder.size_kib for folder in distinct)
    reserved = 1024 * (config.number("RESERVED_DISK") or 0)
    offered = config.number("DISK") or sum(one.free_kib for one in distinct) - reserved
    amounts = f"offers {size(max(0, offered) / 1024)} of disk and has {size(capacity / 1024)}"
    if offered <= 0 < reserved:
        remedy = config.advise_edit("RESERVED_DISK", "Lower it; its unit is MiB", RESTART_STARTD)
        return fail(f"{config.cite('RESERVED_DISK')} leaves no disk for jobs", remedy)
    if offered <= capacity:
        return ok(amounts)
    knob = "DISK" if config.number("DISK") else "RESERVED_DISK"
    return overcommitted(config, knob, amounts, offered > fail_ratio * capacity)


@check("disk.log", blocks=ALL)
def log_has_room(
    config: Config,
    identities: Identities,
    folders: Each[Folder],
    *,
    warn_free_mib: float = 200,
    fail_free_mib: float = 0.25,
) -> Finding:
    """LOG has room.

    A daemon that cannot write its log exits with status 44, and so does each job's starter.
    """
    path = config.text("LOG")
    return _has_room(path, folders, identities, warn_free_mib, fail_free_mib, "the daemons exit")


@check("disk.spool")
def spool_has_room(
    config: Config, identities: Identities, folders: Each[Folder], *, warn_free_mib: float = 200
) -> Finding:
    """SPOOL has room.

    An execute node keeps little there, so trouble only warns.
    """
    so = "the daemons can keep nothing there"
    finding = _has_room(config.text("SPOOL"), folders, identities, warn_free_mib, 0.25, so)
    return finding._replace(status=Status.WARN) if finding.status is Status.FAIL else finding


@check("disk.lock")
def lock_has_room(
    config: Config, identities: Identities, folders: Each[Folder], *, warn_free_mib: float = 1
) -> Finding:
    """LOCK has room.

    The daemons keep their locks and sockets there, and cannot restart without it.
    """
    so = "the daemons cannot restart"
    return _has_room(config.text("LOCK"), folders, identities, warn_free_mib, 0.01, so)


@check("disk.tmp")
def tmp_has_room(
    identities: Identities,
    folders: Each[Folder],
    *,
    warn_free_mib: float = 200,
    fail_free_mib: float = 0.25,
) -> Finding:
    """/tmp has room.

    HTCondor's local authentication writes there. Jobs get a /tmp of their own inside EXECUTE by
    default, so a failure blocks nothing.
    """
    folder = folders[TMP]
    if not isinstance(folder, NoAnswer) and folder.mode & 0o777 != 0o777:
        return fail(f"{TMP} has mode {folder.mode:o}, so not all can use it", f"chmod 1777 {TMP}")
    so = "local authentication and programs that use it fail"
    return _has_room(TMP, folders, identities, warn_free_mib, fail_free_mib, so)


def _has_room(
    path: str, folders: Each[Folder], who: Identities, warn_mib: float, fail_mib: float, so: str
) -> Finding:
    if not (folder := folders.get(path)):
        return skip("no such folder is configured")
    if isinstance(folder, NoAnswer):
        return unanswered(folder)
    if not folder.exists:
        return _missing(folder._replace(mount=folder.mount._replace(options=())), who, in_use=False)
    if trouble := _unusable(folder, who, fail_mib, so):
        return trouble
    # A small file system that is mostly empty, such as /run/lock, is as it should be.
    if folder.free_kib < min(warn_mib * 1024, folder.size_kib / 10):
        return warn(f"{path} is nearly full: {_room(folder)}", _advice_for_room(folder, "-h"))
    return ok(f"{path} has {_room(folder)}", free_kib=folder.free_kib)


def _measured(scratches: Each[Scratch]) -> dict[str, Folder]:
    return {path: one.folder for path, one in answered(scratches).items() if one.folder.size_kib}


def _room(folder: Folder) -> str:
    return f"{size(folder.free_kib / 1024)} free of {size(folder.size_kib / 1024)}"


def _advice_for_room(folder: Folder, unit: str) -> str:
    largest = shell(f"du -xa {unit} --max-depth=2 {{}} | sort -h | tail", folder.mount.point)
    return advice("Remove what fills it", largest)


def _advice_if_hung(path: str) -> str:
    return advice(f"Mend the server or the disk behind {path}", "dmesg | tail")
