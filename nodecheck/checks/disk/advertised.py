from nodecheck.checks._capacity import OVERCOMMIT_CODES, overcommitted
from nodecheck.checks.disk._unusable import advice_for_room, room_in
from nodecheck.condor.ads import Ad
from nodecheck.condor.knobs import LVM_KNOB, RESTART_STARTD, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each, answered
from nodecheck.model.finding import Finding, Measurements, fail, ok, skip, warn
from nodecheck.model.kinds import ALL
from nodecheck.model.text import size
from nodecheck.probes.condor.startd import Slots, is_claimed
from nodecheck.probes.host.folders import Folder, Scratch

_CODES = {
    "no-volume-group": "Restore the LVM volume group, and restart the startd.",
    "shortfall": "Remove what fills the disk, or restart the startd so that it measures again.",
    **OVERCOMMIT_CODES,
}
LVM = "disk comes from LVM, not from the file system of EXECUTE"


@check("disk.advertised", _CODES, behind=("disk.execute", "disk.overcommit"))
def advertised_disk_is_free(
    config: Config,
    slots: Slots,
    scratches: Each[Scratch],
    *,
    slack_percent: float = 10,
    fail_ratio: float = 2,
) -> Findings:
    """The disk that idle slots offer is free.

    The startd measures free space once, when it starts. Where less is free now, the gate keeps away
    the jobs that ask for more than is free; smaller ones still run. A shortfall warns, and a large
    one fails, unless running jobs may be the reason. With LVM, the slots must have some disk.
    """
    if config.flag(LVM_KNOB):
        yield _judge_lvm(config, slots)
        return
    folders = measured_folders(scratches)
    folder_of = {_number(ad): folders.get(config.execute_of(_number(ad))) for ad in slots.whole}
    offers: dict[int, float] = {}
    for ad in slots.whole:
        if (folder := folder_of[_number(ad)]) and not is_claimed(ad):
            offers[folder.device] = offers.get(folder.device, 0) + (ad.number("Disk") or 0)
    offering = {one.device: one for one in folders.values() if one.device in offers}
    short = {
        device: max(1, folder.free_kib)
        for device, folder in offering.items()
        if folder.free_kib < offers[device] * (1 - slack_percent / 100)
    }
    slots_folders = (folder_of.get(n + 1) for n in range(max(folder_of, default=0)))
    limits = tuple(short.get(folder.device, 0) if folder else 0 for folder in slots_folders)
    yield skip("no idle slot has a folder that could be measured")
    for device, folder in offering.items():
        amounts = f"{size(offers[device] / 1024)}; {folder.path} has {room_in(folder)}"
        if device in short:
            far = offers[device] > fail_ratio * folder.free_kib
            finding = _shortfall(config, slots, folder, amounts, far)
            yield finding.measuring(Measurements(disk_limits_kib=limits))
        else:
            yield ok(f"idle slots offer {amounts}")


def _number(slot: Ad) -> int:
    return int(slot.number("SlotID") or 0)


def _shortfall(config: Config, slots: Slots, folder: Folder, amounts: str, far: bool) -> Finding:
    if config.is_set("DISK"):
        return overcommitted(config, "DISK", f"offers {amounts}", far=False)
    # What showed while the node was idle does not go away because a job has come.
    told = ",".join(map(slots.machine.text, ("NodeCheckFailed", "NodeCheckWarned"))).split(",")
    if slots.busy and "disk.advertised" not in told:
        return ok(f"running jobs may hold some of the disk that idle slots offer, {amounts}")
    remedy = advice_for_room(folder, "-h") + "\n# Or let the startd measure again\n"
    summary = f"idle slots offer {amounts}. An enforced gate keeps larger jobs away"
    return (fail if far else warn)("shortfall", summary, remedy + RESTART_STARTD).about(folder.path)


def _judge_lvm(config: Config, slots: Slots) -> Finding:
    if not slots.ads or any((ad.number("TotalSlotDisk") or 0) > 0 for ad in slots.ads):
        return skip(LVM)
    group = config.text("LVM_VOLUME_GROUP_NAME")
    summary = f"LVM gives the slots no disk, so no job can start: {config.cite(LVM_KNOB)}"
    note = f"Restore the volume group {group}, or remove the knob"
    remedy = config.advise_edit(LVM_KNOB, note, then=RESTART_STARTD)
    finding = fail("no-volume-group", summary, remedy).about(LVM_KNOB).blocking(ALL)
    return finding.explained_by("disk.volumes")


def measured_folders(scratches: Each[Scratch]) -> dict[str, Folder]:
    return {path: one.folder for path, one in answered(scratches).items() if one.folder.size_kib}
