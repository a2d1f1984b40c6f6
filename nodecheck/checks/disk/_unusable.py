"""Why a folder cannot be used: what the checks of EXECUTE and of the other folders share."""

from typing import Optional

from nodecheck.model.finding import Finding, fail, ok, unknown
from nodecheck.model.text import advice, shell, size
from nodecheck.probes.host.accounts import Identities
from nodecheck.probes.host.folders import Folder

_NO_ROOM = ("ENOSPC", "EDQUOT")
_DENIED = ("EACCES", "EPERM")
_OUR_OWN_TROUBLE = ("EAGAIN", "ENOMEM", "EMFILE", "ENFILE")
UNUSABLE_CODES = {
    "missing": "Mount the folder, or create it for condor.",
    "read-only": "Repair the disk if the kernel's log shows errors, then remount it read-write.",
    "no-inodes": "Remove the many small files that fill it.",
    "full": "Remove what fills it.",
    "over-quota": "Remove some of condor's files, or raise its quota.",
    "unreachable": "Open the folder on the way that condor may not enter.",
    "not-writable": "Give the folder to condor.",
    "refused": "Look at its mount and at the kernel's log.",
}


def missing(
    folder: Folder, who: Identities, will_be_made: bool, runs_programs: bool = True
) -> Finding:
    parent = folder.path.rstrip("/").rpartition("/")[0] or "/"
    hindrances = {"ro", "noexec"} if runs_programs else {"ro"}
    makeable = folder.nearest == parent and hindrances.isdisjoint(folder.mount.options)
    if makeable and will_be_made:
        return ok(f"{folder.path} does not exist yet; HTCondor creates it")
    create = shell("install -d -o {} -m 755 {}", who.condor.name, folder.path)
    remedy = advice("Mount it, or create it", create)
    return fail("missing", f"{folder.path} does not exist", remedy)


def unusable(folder: Folder, who: Identities, least_mib: float, so: str) -> Optional[Finding]:
    """Why the condor account can write nothing in a folder that exists, if so."""
    path, refusal, condor = folder.path, folder.refusal, who.condor.name
    code = refusal.code if refusal else ""
    if code == "EROFS" or "ro" in folder.mount.options:
        note = "If the kernel's log shows disk errors, repair the disk first"
        remedy = advice(note, shell("mount -o remount,rw {}", folder.mount.point))
        return fail("read-only", f"{path} is read-only, so {so}", remedy)
    measured = folder.size_kib > 0  # some file systems report no figures
    if measured and folder.free_inodes == 0:
        summary = f"{path} has no free inodes, so {so}"
        return fail("no-inodes", summary, advice_for_room(folder, "--inodes"))
    is_short = measured and folder.free_kib < least_mib * 1024
    if is_short and code not in _NO_ROOM and not folder.is_full:
        summary = f"{path} has {room_in(folder)}, less than the {size(least_mib)} of fail_free_mib"
        return fail("full", summary, advice_for_room(folder, "-h"))
    if code in _NO_ROOM or is_short:
        over_quota = code == "EDQUOT"
        state = f"over the quota of {condor}" if over_quota else f"full ({room_in(folder)})"
        remedy = advice_for_room(folder, "-h")
        return fail("over-quota" if over_quota else "full", f"{path} is {state}, so {so}", remedy)
    if not who.can_become(who.condor) and code in ("", *_DENIED):
        return None
    if refusal and refusal.step == "open" and code in _DENIED:
        remedy = advice("Open the folder that is in the way", shell("namei -l {}", path))
        return fail("unreachable", f"{condor} may not reach {path}, so {so}", remedy)
    if not folder.writable and code in ("", *_DENIED):
        mode = f"owner {folder.owner}, mode {folder.mode:o}"
        mend = shell("chown {} {} && chmod u+rwx {}", condor, path, path)
        return fail("not-writable", f"{condor} may not write in {path} ({mode}), so {so}", mend)
    if refusal and code in _OUR_OWN_TROUBLE:
        return unknown("unavailable", f"could not test {path}: {refusal.message}")
    if refusal:
        remedy = advice("Look at its mount and the kernel's log", shell("findmnt -T {}", path))
        summary = f"{condor} cannot {refusal.step} files in {path} ({refusal.message}), so {so}"
        return fail("refused", summary, remedy + "\ndmesg | tail")
    return None


def room_in(folder: Folder) -> str:
    return f"{size(folder.free_kib / 1024)} free of {size(folder.size_kib / 1024)}"


def advice_if_hung(path: str) -> str:
    return advice(f"Mend the server or the disk behind {path}", "dmesg | tail")


def advice_for_room(folder: Folder, unit: str) -> str:
    largest = shell(f"du -xa {unit} --max-depth=2 {{}} | sort -h | tail", folder.mount.point)
    return advice("Remove what fills it", largest)
