from typing import Optional

from nodecheck.checks._gaps import unanswered
from nodecheck.checks.mounts._remedies import (
    advice_if_hung,
    advice_to_export,
    advice_to_remount,
    is_cvmfs,
)
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each, NoAnswer
from nodecheck.model.finding import Basis, Finding, fail, ok, unknown, warn
from nodecheck.model.kinds import ALL
from nodecheck.model.mount import LOCAL_TYPES, SERVER_ERRORS
from nodecheck.model.text import advice, count, shell
from nodecheck.probes.host.mounts import RequiredPath

# An empty folder on one of these is a mount point with nothing on it.
_SYSTEM_MOUNTS = ("/", "/usr", "/var", "/opt", "/run", "/tmp")
_NO_AUTOMOUNTER = "fd=-1"  # the kernel has lost its line to it
_CODES = {
    "not-mounted": "Mount it, or take it out of mounts.required.",
    "not-a-mount": "Mount it, or take it out of mounts.required.",
    "autofs-fails": "Start the automounter, or see in its journal why it cannot mount the path.",
    "withdrawn": "Export it to this host again.",
    "not-working": "Mount it afresh, or restore the path.",
    "timeout": "Mend the server behind it. If the mount stays hung, mount it afresh.",
}


@check("mounts.required", _CODES, blocks=ALL, basis=Basis.OBSERVED)
def required_paths_answer(paths: Each[RequiredPath]) -> Findings:
    """Each path in `mounts.required` is mounted and answers.

    A hung NFS or CVMFS mount is the commonest cause of a node that eats jobs. The root of a mount
    can answer while deeper paths hang, so the check also looks two levels down, past the kernel's
    caches, and opens a file there. An empty folder on the system's disk is taken for a mount point
    with nothing mounted. One that holds anything warns, unless `/etc/fstab` has a mount for it.
    """
    for path, found in paths.items():
        if isinstance(found, NoAnswer):
            yield unanswered(found, advice_if_hung(path)).about(path)
        elif finding := _judge(path, found):
            yield finding.about(path)
    mounts = [f"{p}: {one.mount.type}" for p, one in paths.items() if isinstance(one, RequiredPath)]
    yield ok(f"{count(len(paths), 'path')} mounted and answering", mounts=mounts)


def _judge(path: str, found: RequiredPath) -> Optional[Finding]:
    point, kind = found.mount.point, found.mount.type
    on_system_disk = point in _SYSTEM_MOUNTS and point != path
    if found.awaited:
        remedy = shell("mount {}", found.awaited)
        return fail("not-mounted", f"{found.awaited} is not mounted", remedy)
    if kind == "autofs" and _NO_AUTOMOUNTER in found.mount.options:
        summary = f"autofs does not mount {path}, because the automounter is not running"
        return fail("autofs-fails", summary, "systemctl restart autofs")
    # The root of an indirect map, such as /cvmfs, is empty until something is asked for.
    if kind == "autofs" and (found.error or "direct" in found.mount.options):
        remedy = advice("See why the automounter cannot mount it", "journalctl -u autofs -n 20")
        return fail("autofs-fails", f"autofs does not mount {path}", remedy)
    if on_system_disk and (found.empty or found.error == "ENOENT"):
        state = "does not exist" if found.error else "is an empty folder"
        return fail("not-mounted", f"{path} is not mounted: it {state}", _mount_or_drop(path))
    if found.is_withdrawn:
        summary = f"{path} does not work: {found.message}"
        return fail("withdrawn", summary, advice_to_export(found.mount))
    if found.error and not found.is_broken:
        closed = unknown("unavailable", f"{path} is closed to this account")
        return closed if on_system_disk else None
    if found.error:
        summary = f"{path} does not work: {found.message}"
        return fail("not-working", summary, _advice_to_mend(path, found))
    if on_system_disk or (found.empty and kind in LOCAL_TYPES and point != path):
        summary = f"{path} is an ordinary path on {point}, not on a mount of its own"
        return warn("not-a-mount", summary, _mount_or_drop(path))
    return None


def _mount_or_drop(path: str) -> str:
    note = "Mount it, or take it out of mounts.required; this shows what holds it now"
    return advice(note, shell("findmnt -T {}", path.rpartition("/")[0] or "/"))


def _advice_to_mend(path: str, found: RequiredPath) -> str:
    is_dead = found.error in SERVER_ERRORS and found.mount.point not in _SYSTEM_MOUNTS
    if is_dead or is_cvmfs(found.mount):
        return advice_to_remount(found.mount)
    return advice("Restore it, or correct mounts.required", shell("namei -l {}", path))
