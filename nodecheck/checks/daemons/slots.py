import re

from nodecheck.checks._capacity import blame_the_offline_knob, offline_knob_leaves_too_few, shortage
from nodecheck.checks._gaps import unanswered
from nodecheck.condor.gpus import split_ids
from nodecheck.condor.knobs import LVM_KNOB, RESTART_STARTD, Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, NoAnswer, Why, known
from nodecheck.model.finding import TOO_FEW_GPUS, Finding, fail, ok
from nodecheck.model.text import advice, listing
from nodecheck.probes.condor.startd import BrokenResources, Slots

_CODES = {
    "broken": "Mend the reason that the startd gives, then restart it.",
    TOO_FEW_GPUS: "Mend the GPUs, or let the slots ask for fewer. Then restart the startd.",
    "too-large": "Make the slots fit the machine, then restart the startd.",
}


@check("daemons.slots", _CODES, behind=("disk.execute",))
def no_slot_is_broken(config: Config, slots: Slots, lost: Attempt[BrokenResources]) -> Finding:
    """The startd has slots, and calls none of them broken.

    From version 24.2, a startd that cannot build or clean a slot lives on and marks the slot as
    broken. HTCondor already keeps jobs off such a slot, so a failure blocks nothing.
    """
    broken = [ad for ad in slots.ads if ad.has("SlotBrokenReason")]
    reasons = [ad.text("SlotBrokenReason") for ad in broken]
    reasons = reasons or known(lost, BrokenResources([])).reasons
    if not reasons and slots.ads:
        if isinstance(lost, NoAnswer) and lost.why is not Why.NOT_APPLICABLE:
            return unanswered(lost)
        return ok("no slot is broken")
    names = [ad.text("Name").partition("@")[0] for ad in broken]
    why = listing(dict.fromkeys(reasons), 2) or "it has none at all"
    state = f"calls {listing(names, 3)} broken" if names else "lacks slots"
    summary = f"the startd {state}: {why}"
    if offline_knob_leaves_too_few(config, split_ids(slots.machine.text("DetectedGPUs"))):
        return blame_the_offline_knob(config, summary, RESTART_STARTD)
    finding = _explained(config, summary, " ".join(reasons)).about(*names)
    uses_lvm = config.flag(LVM_KNOB)
    return finding.explained_by("disk.volumes", "disk.advertised") if uses_lvm else finding


def _explained(config: Config, summary: str, startd_said: str) -> Finding:
    layout = config.matching(r"SLOT_TYPE_\d+")
    if not layout or not re.search(r"Not enough|Could not create", startd_said):
        remedy = advice("Mend the cause, then restart the startd", RESTART_STARTD)
        if knob := config.knob_named_in(startd_said):
            summary += f"; see {config.cite(knob)}"
            note = "Mend the knob, or the file or program that it names"
            remedy = config.advise_edit(knob, note, then=RESTART_STARTD)
        return fail("broken", summary, remedy)
    for_gpus = [k for k in layout if "GPUs" in startd_said and "gpu" in config.text(k).lower()]
    code, lack = shortage(of_gpus=bool(for_gpus))
    knob = (for_gpus or layout)[0]
    remedy = config.advise_edit(knob, "Make the slots fit the machine", then=RESTART_STARTD)
    return fail(code, f"{summary}; {config.cite(knob)} asks for {lack}", remedy)
