from nodecheck.checks.gpu._bad_card import ok_as_far_as_read
from nodecheck.checks.gpu._driver import SLOW_WAKE, SLOW_WAKE_SECONDS
from nodecheck.model.check import check
from nodecheck.model.finding import Finding, ok, skip, warn
from nodecheck.model.text import advice, duration
from nodecheck.probes.gpu.nvml import Nvml

_CODES = {SLOW_WAKE: "Turn persistence mode on: systemctl enable --now nvidia-persistenced."}


@check("gpu.persistence", _CODES, behind=("gpu.driver",))
def cards_wake_quickly(nvml: Nvml, *, seconds: float = SLOW_WAKE_SECONDS) -> Finding:
    """The cards answer without a long wait.

    Without persistence mode the driver lets an idle card go, and takes up to 3 s to wake each one:
    for every job, for HTCondor's discovery and for nodecheck. A quick wake is no fault.
    """
    if not nvml.cards:
        return skip("the driver lists no card")
    if {card.is_persistent for card in nvml.cards} - {None} == {True}:
        return ok_as_far_as_read(nvml, "is_persistent", "persistence mode is on")
    summary = f"without persistence mode, the cards took {duration(nvml.wake_seconds)} to wake"
    if nvml.wake_seconds < seconds:
        return ok(summary)
    remedy = advice("Turn persistence mode on", "systemctl enable --now nvidia-persistenced")
    return warn(SLOW_WAKE, summary, remedy)
