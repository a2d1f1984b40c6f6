"""Lets a test job that ran outrank a check that only inferred that none could."""

from nodecheck.model.finding import Finding, Status
from nodecheck.model.kinds import NOTHING
from nodecheck.model.record import replace
from nodecheck.model.request import CANARY_CHECK


def spared_by_the_canary(findings: dict[str, Finding]) -> dict[str, Finding]:
    """The inferred failures about things that the canary went through, each as a warning."""
    canary = findings.get(CANARY_CHECK)
    shown_to_work = set(canary.subjects) if canary and canary.status is Status.OK else set()
    return {
        check_id: replace(
            finding,
            status=Status.WARN,
            summary=f"{finding.summary}. Yet a test job ran, so nothing is blocked",
            blocks=NOTHING,
        )
        for check_id, finding in findings.items()
        if finding.is_inferred and finding.blocks and finding.subjects
        if shown_to_work.issuperset(finding.subjects)
    }
