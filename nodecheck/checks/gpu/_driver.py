"""What a broken driver explains, and what a silent one means."""

from nodecheck.checks._gaps import unanswered
from nodecheck.model.facts import NoAnswer, Why
from nodecheck.model.finding import Finding, fail, unknown
from nodecheck.model.text import advice
from nodecheck.probes.gpu.survey import GpuSurvey

DRIVER = ("gpu.driver", "gpu.cards")
HARDWARE = ("gpu.driver", "gpu.fabric", "gpu.mode", "gpu.cards")
ANY_CAUSE = (*HARDWARE, "gpu.cuda", "gpu.amd", "gpu.opencl")
_OF_ITS_HEALTH = ("gpu.ecc", "gpu.remap", "gpu.slowdown", "gpu.xid")
ANY_CARD_FAULT = (*HARDWARE, *_OF_ITS_HEALTH, "gpu.cuda", "gpu.processes")
SLOW_WAKE, SLOW_WAKE_SECONDS = "slow-wake", 5
REBOOT = advice("Let its jobs finish (condor_off -peaceful -startd), then reboot the node")
SILENT_DRIVER_CODES = {
    "timeout": "The driver hangs. Let the jobs finish, then reboot the node.",
    "crash": "The driver crashes. Let the jobs finish, then reboot the node.",
}


def silent_driver(gap: NoAnswer, matters: bool, survey: GpuSurvey) -> Finding:
    """A driver that hangs or crashes is at fault, where it is needed. A slow wake is no hang."""
    if gap.why is Why.CRASH and matters:
        return fail("crash", gap.reason, REBOOT)
    if gap.why is not Why.TIMEOUT or not matters or not survey.is_hurried:
        return unanswered(gap, REBOOT if matters else "")
    note = "Without persistence mode, cards can take longer than this to wake. Allow more time"
    if survey.lacks_persistence_daemon or "gpu.persistence" in survey.last_warnings:
        return unknown("timeout", gap.reason, advice(note, "nodecheck --only gpu --timeout 60"))
    return unanswered(gap, f"{advice(f'{note} (--timeout 60), and if it stays')}\n{REBOOT}")
