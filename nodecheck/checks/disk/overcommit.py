from nodecheck.checks._capacity import OVERCOMMIT_CODES, overcommitted
from nodecheck.checks.disk.advertised import LVM, measured_folders
from nodecheck.condor.knobs import LVM_KNOB, RESTART_STARTD, Config
from nodecheck.model.check import check
from nodecheck.model.facts import Each
from nodecheck.model.finding import Finding, fail, ok, skip
from nodecheck.model.text import size
from nodecheck.probes.host.folders import Scratch

_CODES = {
    **OVERCOMMIT_CODES,
    "all-reserved": "Lower RESERVED_DISK, whose unit is MiB, and restart the startd.",
}


@check("disk.overcommit", _CODES, behind=("disk.execute",))
def disk_is_not_overcommitted(
    config: Config, scratches: Each[Scratch], *, fail_ratio: float = 2
) -> Finding:
    """The disk that the node offers does not exceed the file systems of EXECUTE.

    The offer is DISK where that is set, and otherwise the free space less RESERVED_DISK. Overcommit
    is often deliberate, so it warns. Far above the hardware it fails, and still blocks nothing.
    """
    if config.flag(LVM_KNOB):
        return skip(LVM)
    distinct = {folder.device: folder for folder in measured_folders(scratches).values()}.values()
    if not distinct:
        return skip("the size of EXECUTE could not be measured")
    capacity = sum(folder.size_kib for folder in distinct)
    reserved = 1024 * (config.number("RESERVED_DISK") or 0)
    offered = config.number("DISK") or sum(one.free_kib for one in distinct) - reserved
    amounts = f"offers {size(max(0, offered) / 1024)} of disk and has {size(capacity / 1024)}"
    if offered <= 0 < reserved:
        remedy = config.advise_edit("RESERVED_DISK", "Lower it; its unit is MiB", RESTART_STARTD)
        summary = f"{config.cite('RESERVED_DISK')} leaves no disk for jobs"
        return fail("all-reserved", summary, remedy).about("RESERVED_DISK")
    if offered <= capacity:
        return ok(amounts)
    knob = "DISK" if config.number("DISK") else "RESERVED_DISK"
    return overcommitted(config, knob, amounts, offered > fail_ratio * capacity)
