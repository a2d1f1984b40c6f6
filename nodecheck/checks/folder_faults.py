"""Why a folder cannot be used: what the checks of EXECUTE and of the other folders share."""

from typing import Optional

from nodecheck.probes.accounts import Identities
from nodecheck.probes.folders import Folder
from nodecheck.report import Finding, fail, ok, unknown
from nodecheck.text import advice, shell, size

_NO_ROOM = ("ENOSPC", "EDQUOT")
_DENIED = ("EACCES", "EPERM")
_OUR_OWN_TROUBLE = ("EAGAIN", "ENOMEM", "EMFILE", "ENFILE")


def missing(folder: Folder, who: Identities, in_use: bool, runs_programs: bool = True) -> Finding:
    parent = folder.path.rstrip("/").rpartition("/")[0] or "/"
    hindrances = {"ro", "noexec"} if runs_programs else {"ro"}
    makeable = folder.nearest == parent and hindrances.isdisjoint(folder.mount.options)
    if makeable and not in_use:
        return ok(f"{folder.path} does not exist yet; HTCondor creates it")
    create = shell("install -d -o {} -m 755 {}", who.condor.name, folder.path)
    return fail(f"{folder.path} does not exist", advice("Mount it, or create it", create))


def unusable(folder: Folder, who: Identities, least_mib: float, so: str) -> Optional[Finding]:
    """Why the condor account can write nothing in a folder that exists, if so."""
    path, refusal, condor = folder.path, folder.refusal, who.condor.name
    code = refusal.code if refusal else ""
    if code == "EROFS" or "ro" in folder.mount.options:
        note = "If the kernel's log shows disk errors, repair the disk first"
        remedy = advice(note, shell("mount -o remount,rw {}", folder.mount.point))
        return fail(f"{path} is read-only, so {so}", remedy)
    measured = folder.size_kib > 0  # some file systems report no figures
    if measured and folder.free_inodes == 0:
        return fail(f"{path} has no free inodes, so {so}", advice_for_room(folder, "--inodes"))
    if code in _NO_ROOM or (measured and folder.free_kib < least_mib * 1024):
        state = f"over the quota of {condor}" if code == "EDQUOT" else f"full ({room_in(folder)})"
        return fail(f"{path} is {state}, so {so}", advice_for_room(folder, "-h"))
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


def room_in(folder: Folder) -> str:
    return f"{size(folder.free_kib / 1024)} free of {size(folder.size_kib / 1024)}"


def advice_for_room(folder: Folder, unit: str) -> str:
    largest = shell(f"du -xa {unit} --max-depth=2 {{}} | sort -h | tail", folder.mount.point)
    return advice("Remove what fills it", largest)
