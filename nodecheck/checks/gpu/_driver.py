"""What a broken driver explains, and what a silent one means."""

from nodecheck.checks._gaps import unanswered
from nodecheck.model.facts import NoAnswer, Why
from nodecheck.model.finding import Finding, fail
from nodecheck.model.text import advice

DRIVER = ("gpu.driver", "gpu.cards")
HARDWARE = ("gpu.driver", "gpu.fabric", "gpu.cards")
ANY_CAUSE = (*HARDWARE, "gpu.cuda", "gpu.amd", "gpu.opencl")
REBOOT = advice("Let its jobs finish (condor_off -peaceful -startd), then reboot the node")
SILENT_DRIVER_CODES = {
    "timeout": "The driver hangs. Let the jobs finish, then reboot the node.",
    "crash": "The driver crashes. Let the jobs finish, then reboot the node.",
}


def silent_driver(gap: NoAnswer, matters: bool) -> Finding:
    """A driver that hangs or crashes is at fault, where it is needed."""
    if gap.why is Why.CRASH and matters:
        return fail("crash", gap.reason, REBOOT)
    return unanswered(gap, REBOOT if matters else "")
