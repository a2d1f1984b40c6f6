import stat

from nodecheck.model.check import check
from nodecheck.model.finding import Basis, Finding, fail, ok, warn
from nodecheck.model.kinds import ALL
from nodecheck.probes.host.machine import Machine

_CODES = {
    "unusable": "Make /dev/null afresh, with mode 666.",
    "ordinary-file": "Make /dev/null afresh, as a device.",
}


@check("disk.null", _CODES, blocks=ALL, basis=Basis.OBSERVED)
def null_device_works(machine: Machine) -> Finding:
    """Every account can use /dev/null.

    It is each job's standard input unless the job names another, so without it jobs are held.
    """
    remedy = "rm -f /dev/null && mknod -m 666 /dev/null c 1 3"
    if machine.null_mode & 0o666 != 0o666:
        state = f"has mode {machine.null_mode & 0o777:o}" if machine.null_mode else "is missing"
        return fail("unusable", f"/dev/null {state}, so jobs are held", remedy).about("/dev/null")
    if not stat.S_ISCHR(machine.null_mode):
        summary = "/dev/null is an ordinary file, which keeps all that is written to it"
        return warn("ordinary-file", summary, remedy).about("/dev/null")
    return ok("/dev/null is open to all")
