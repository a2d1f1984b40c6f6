"""What a missing fact means."""

from nodecheck.model.facts import Attempt, NoAnswer, Why
from nodecheck.model.finding import Finding, hung, left_to_root, ok, skip, unknown

_NAME_CHECKS = ("dns.servers", "dns.peers")
_STARTD_CHECKS = ("daemons.startd", "daemons.shared_port", "daemons.master", "network.address")
# By the name of a fact: the checks whose failure would explain its absence.
EXPLANATIONS = {
    "Config": ("config.installed", "config.syntax"),
    "Slots": _STARTD_CHECKS,
    "BrokenResources": _STARTD_CHECKS,
    "Drift": ("daemons.startd",),
    "Connection": _NAME_CHECKS,
    "Admission": (*_NAME_CHECKS, "network.collector"),
    "CollectorView": (*_NAME_CHECKS, "network.collector"),
    "Hopeless": _STARTD_CHECKS,
    **dict.fromkeys(("Daemons", "DaemonLogs", "Starters"), ("disk.log",)),
}


def ok_if_answered(attempt: Attempt[object], summary: str) -> Finding:
    """For a check that has found no fault in the files, and needs the startd's word for the rest.

    Only where no startd is meant to run, as in preflight, are the files all that there is to see.
    """
    if not isinstance(attempt, NoAnswer):
        return ok(summary)
    return unanswered(attempt) if attempt.is_a_gap else ok(f"going by the files alone, {summary}")


def unanswered(gap: NoAnswer, remedy_if_hung: str = "") -> Finding:
    """The finding for a missing fact. With a remedy, silence is itself the fault."""
    if gap.why is Why.NOT_APPLICABLE:
        return left_to_root(gap.reason) if gap.needs_root else skip(gap.reason)
    if gap.why is Why.TIMEOUT and remedy_if_hung:
        return hung(gap.reason, remedy_if_hung)
    return unknown(gap.why.value, gap.reason).explained_by(*EXPLANATIONS.get(gap.origin, ()))
