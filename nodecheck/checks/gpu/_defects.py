"""The one list of the readings that make a card unusable.

The checks report from it. The count, the gate and the agent follow their findings.
"""

from collections.abc import Iterator

from nodecheck.checks.gpu._bad_card import RESEAT, RESET, fail_card
from nodecheck.model.check import Findings
from nodecheck.model.finding import Finding
from nodecheck.model.text import count, shell
from nodecheck.probes.gpu.nvml import PROHIBITED, RESET_REQUIRED, Card
from nodecheck.probes.gpu.xids import Xids

# The driver's recovery actions after which a card runs no work. Others concern its peers.
RECOVERIES = {
    1: "a reset",
    2: "a reboot",
    4: "draining and a reset",
    6: "a reset of its bus",
    7: "a reboot of its system",
}
CREATE_INSTANCES = (
    "Create the instances (nvidia-smi mig -cgi PROFILE -C) or turn MIG off; then restart the startd"
)
_REPLACE = "Replace it"
DOUBLE_BIT_ERROR = 48
_CONTAINED, _NOT_CONTAINED = 94, (95, 140)


def defects(check_id: str, cards: list[Card]) -> Findings:
    return (found for card in cards for check, found in _defects_of(card) if check == check_id)


def _defects_of(card: Card) -> Iterator[tuple[str, Finding]]:
    """Each with the check that reports it."""
    if card.is_lost and card.uuid:
        yield "gpu.cards", fail_card(card, "lost", "has fallen off the bus", RESEAT)
    if card.fabric_ready is False:
        error = f" (error {card.fabric_status})" if card.fabric_status else ""
        what = f"has not joined the NVLink fabric{error}"
        note = f"See why in the fabric manager's log. {RESET}"
        yield "gpu.fabric", fail_card(card, "left-out", what, note)
    if card.compute_mode == PROHIBITED:
        what = "is in the compute mode Prohibited, so no job can use it"
        allow = shell("nvidia-smi -i {} --compute-mode DEFAULT", card.uuid)
        yield "gpu.mode", fail_card(card, "prohibited", what, "Allow work on it", allow)
    if card.instances == []:
        what, note = "is in MIG mode, and has no instances", CREATE_INSTANCES
        yield "gpu.mode", fail_card(card, "no-instances", what, note)
    if errors := card.uncorrected_errors:
        what = f"has had {count(errors, 'uncorrected ECC error')} since boot"
        yield "gpu.ecc", fail_card(card, "uncorrected", what, RESET)
    if card.sram_is_worn:
        what = "is past NVIDIA's limit for uncorrected SRAM errors"
        yield "gpu.remap", fail_card(card, "worn-out", what, _REPLACE)
    if card.is_unrepairable:
        yield "gpu.remap", fail_card(card, "worn-out", "has memory beyond repair", _REPLACE)
    if card.remap_failed:
        yield "gpu.remap", fail_card(card, "remap-failed", "failed to remap bad memory", _REPLACE)
    if action := RECOVERIES.get(card.recovery_action or int(card.error == RESET_REQUIRED)):
        what = f"needs {action}, its driver says"
        yield "gpu.remap", fail_card(card, "needs-recovery", what, RESET)


def has_contained_its_errors(card: Card, xids: Xids) -> bool:
    codes = {xid.code for xid in xids.events if xid.pci == card.pci}
    needs_recovery = card.recovery_action in RECOVERIES
    return _CONTAINED in codes and codes.isdisjoint(_NOT_CONTAINED) and not needs_recovery
