from nodecheck.checks._capacity import OVERCOMMIT_CODES, overcommitted
from nodecheck.checks.disk._room import LVM, measured_folders
from nodecheck.checks.disk._unusable import advice_for_room, room_in
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each
from nodecheck.model.finding import fail, ok, skip, warn
from nodecheck.model.text import size
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.folders import Scratch

_CODES = {
    "shortfall": "Remove what fills the disk, or restart the startd so that it measures again.",
    **OVERCOMMIT_CODES,
}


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

    The startd measures free space once, when it starts. A shortfall warns. It fails, and blocks
    nothing, when it is large and no running job can be the reason.
    """
    if config.flag("STARTD_ENFORCE_DISK_LIMITS"):
        yield skip(LVM)
        return
    folders = measured_folders(scratches)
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
            finding = (fail if far else warn)("shortfall", summary, remedy + RESTART_STARTD)
            yield finding.about(folder.path)
