"""EXECUTE works, and holds what is advertised."""

from nodecheck.checks.capacity import overcommitted
from nodecheck.checks.folder_faults import advice_for_room, missing, room_in, unusable
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, answered, known
from nodecheck.probes.accounts import Identities
from nodecheck.probes.folders import Folder, Scratch
from nodecheck.probes.processes import Daemons
from nodecheck.probes.startd import Slots
from nodecheck.report import ALL, NOTHING, Finding, fail, ok, skip, warn
from nodecheck.text import advice, shell, size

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
    startd = known(daemons, Daemons(0)).startd
    # A running startd keeps the folder that it began with.
    setters = map(config.file_of, config.matching(r"(SLOT\d+_)?EXECUTE"))
    maybe_unused = startd and not set(setters).isdisjoint(config.changed_since(startd.started))
    distinct = {one.folder.device: one.folder for one in answered(scratches).values()}
    free = sum(folder.free_kib for folder in distinct.values()) if distinct else None
    for path, scratch in scratches.items():
        if isinstance(scratch, NoAnswer):
            yield unanswered(scratch, _advice_if_hung(path))
            continue
        folder = scratch.folder
        if config.flag("STARTD_ENFORCE_DISK_LIMITS") and "noexec" in folder.mount.options:
            finding = skip(f"{path} is mounted noexec, but jobs run on volumes of their own")
        elif not folder.exists:
            finding = missing(folder, identities, in_use=bool(startd))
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
    if trouble := unusable(folder, who, least_mib, "jobs cannot use it"):
        return trouble
    if not scratch.tried:
        return skip(f"needs root or {who.condor.name} to write in {path}")
    # The startd sets the mode of EXECUTE itself when it starts.
    will_be_mended = scratch.private_parent == path and not in_use
    if scratch.private_parent and who.started_by_root and not will_be_mended:
        summary = f"jobs cannot enter {path}: {scratch.private_parent} is closed to their accounts"
        return fail(summary, shell("chmod go+x {}", scratch.private_parent))
    return ok(f"{who.condor.name} can run a program in {path}; {room_in(folder)}")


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
        amounts = f"{size(offered / 1024)}; {folder.path} has {room_in(folder)}"
        summary = f"idle slots offer {amounts}"
        if folder.free_kib >= offered * (1 - slack_percent / 100):
            yield ok(summary)
        elif config.is_set("DISK"):
            yield overcommitted(config, "DISK", f"offers {amounts}", far=False)
        else:
            far = offered > fail_ratio * folder.free_kib and not slots.busy
            remedy = advice_for_room(folder, "-h") + "\n# Or let the startd measure again\n"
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


def _measured(scratches: Each[Scratch]) -> dict[str, Folder]:
    return {path: one.folder for path, one in answered(scratches).items() if one.folder.size_kib}


def _advice_if_hung(path: str) -> str:
    return advice(f"Mend the server or the disk behind {path}", "dmesg | tail")
