from nodecheck.checks.gpu._bad_card import RESET, fail_card, id_of_card, warn_of_card
from nodecheck.checks.gpu._defects import DOUBLE_BIT_ERROR, RECOVERIES, has_contained_its_errors
from nodecheck.checks.gpu._driver import DRIVER
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, known
from nodecheck.model.finding import Basis, left_to_root, ok
from nodecheck.model.kinds import GPU
from nodecheck.model.text import duration
from nodecheck.probes.gpu.kernel_log import FAILED_TO_START, LASTING, UNREADABLE
from nodecheck.probes.gpu.nvml import Card, Nvml
from nodecheck.probes.gpu.xids import Xids

# Those for which NVIDIA's catalogue asks for a reset.
_FAIL_CODES = (46, 48, 54, 62, 64, 74, 79, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158)
_CODES = {
    "hardware-error": "Take the card out. Reboot, or reset it and run nodecheck gpu online ID.",
    "suspect": "If it recurs, have the card tested.",
}


@check(
    "gpu.xid",
    _CODES,
    blocks=GPU,
    behind=(*DRIVER, "gpu.ecc", "gpu.remap"),
    needs_root=True,
    basis=Basis.OBSERVED,
)
def no_hardware_xids(
    nvml: Attempt[Nvml],
    xids: Xids,
    *,
    fail_codes: tuple[int, ...] = _FAIL_CODES,
    warn_codes: tuple[int, ...] = (32, 68, 92, 94),
    hours: float = 72,
) -> Findings:
    """The kernel has logged no hardware error of a card since that card was last reset.

    Codes that a job's own bug causes, such as 13, 31 and 43, and codes that are not listed, are
    ignored. Xids 144 to 150 fail where they are marked Fatal, and Xid 154 where it is the only sign
    that the driver asks for a reset. A log that cannot be read is skipped, never taken as clean.

    An error counts for `hours`, or until the driver is loaded again. But Xid 79 and
    `RmInitAdapter failed` count until a reset or a reboot.
    """
    if xids.are_roots:
        yield left_to_root(UNREADABLE)
        return
    yield ok("no hardware Xid in the kernel's log")
    cards = {card.pci: card for card in known(nvml, Nvml()).cards}
    for xid in (xid for xid in xids.events if xid.age < 3600 * hours or xid.code in LASTING):
        card = cards.get(xid.pci) or Card(-1, pci=xid.pci)
        is_a_start = xid.code == FAILED_TO_START
        logged = "RmInitAdapter failed" if is_a_start else f"Xid {xid.code}"
        what = f"logged {logged} {duration(xid.age)} ago"
        is_contained = xid.code == DOUBLE_BIT_ERROR and has_contained_its_errors(card, xids)
        is_survived = is_contained or (is_a_start and xid.pci in cards)
        calls_for_a_reset = xid.action in RECOVERIES and card.recovery_action is None
        is_grave = xid.code in fail_codes or (xid.is_fatal and xid.code not in warn_codes)
        if not is_survived and (is_a_start or calls_for_a_reset or is_grave):
            then = f"nodecheck gpu online {id_of_card(card)}" if card.uuid else "dmesg --clear"
            note = f"{RESET}. If this stays after a reset, run {then}"
            yield fail_card(card, "hardware-error", what, note)
        elif is_survived or xid.code in warn_codes:
            yield warn_of_card(card, "suspect", what, "If it recurs, have the card tested")
