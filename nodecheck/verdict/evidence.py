"""What a finding may rest on. Our own reading of the configuration closes no node."""

from functools import cache

from nodecheck.checks import declaration
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Check
from nodecheck.model.facts import Facts, NoAnswer
from nodecheck.model.finding import Finding, Status
from nodecheck.model.kinds import NOTHING
from nodecheck.model.probe import PROBES
from nodecheck.model.record import replace
from nodecheck.model.report import area_of
from nodecheck.probes.condor.startd import Slots


def on_firm_ground(findings: dict[str, Finding], facts: Facts) -> dict[str, Finding]:
    """Where this account's view is limited, root's finding may replace ours.

    If the startd may have other knobs than we read, only what was seen without them blocks. A check
    has to declare that: one that says nothing is taken to infer.
    """
    config, slots = facts.get(Config), facts.get(Slots)
    doubt = config.doubt if isinstance(config, Config) else ""
    was_refused = isinstance(slots, NoAnswer) and slots.needs_root
    if not doubt and not was_refused:
        return findings
    weighed = {}
    for check_id, found in findings.items():
        check, finding = declaration(check_id), found
        if doubt and rests_on(check, Config) and not check.is_first_hand:
            finding = _in_doubt(finding, doubt).partial()
        # The hook sees more of the jobs than the agent does, and sooner.
        if was_refused and rests_on(check, Slots) and area_of(check_id) != "jobs":
            finding = finding.partial()
        weighed[check_id] = finding
    return weighed


def rests_on(check: Check, fact: type) -> bool:
    return any(fact in _behind(need) for need in check.needs)


@cache
def _behind(fact: type) -> frozenset[type]:
    """The fact, and all that its probe needs."""
    needs = PROBES[fact].needs if fact in PROBES else ()
    return frozenset([fact, *(further for need in needs for further in _behind(need))])


def _in_doubt(finding: Finding, doubt: str) -> Finding:
    if not finding.blocks:
        return finding
    reason = f"Nothing is blocked, since the startd may have other knobs than were read: {doubt}"
    summary = f"{finding.summary}. {reason}"
    return replace(finding, status=Status.WARN, summary=summary, blocks=NOTHING, timed_out=False)
