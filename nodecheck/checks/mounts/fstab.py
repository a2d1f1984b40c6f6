from nodecheck.model.check import Findings, check
from nodecheck.model.finding import Basis, ok, warn
from nodecheck.model.text import advice, count, shell
from nodecheck.probes.host.fstab import Fstab

_CODES = {"not-mounted": "Mount it. If it is not wanted, give its line in /etc/fstab noauto."}


@check("mounts.fstab", _CODES, basis=Basis.OBSERVED)
def listed_mounts_are_mounted(fstab: Fstab) -> Findings:
    """Each network or FUSE file system in `/etc/fstab` is mounted.

    One that failed at boot leaves an empty folder, in which jobs find nothing. Lines with `noauto`
    do not count, nor does an automount that is idle. A line may also have outlived its use, so
    this warns: to close the node, list the path in `mounts.required`.
    """
    for one in fstab.absent:
        summary = f"{one.point} ({one.type}, from {one.source}) is in /etc/fstab, but not mounted"
        note = "Mount it. If it is not wanted, give its line in /etc/fstab the option noauto"
        remedy = advice(note, shell("mount {}", one.point))
        yield warn("not-mounted", summary, remedy).about(one.point)
    mounted = [one.point for one in fstab.mounted]
    yield ok(f"{count(len(mounted), 'network file system')} of /etc/fstab in place", mounts=mounted)
