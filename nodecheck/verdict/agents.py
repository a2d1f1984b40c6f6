"""Merges in the agent's report, through which the hook learns what only root can see."""

from typing import Optional

from nodecheck.checks import declaration
from nodecheck.model.finding import NEEDS_ROOT, Finding, Status
from nodecheck.model.kinds import NOTHING, as_blocks
from nodecheck.model.memory import AgentFinding, AgentReport
from nodecheck.model.report import area_of
from nodecheck.model.text import one_line

_CLOCK_SLACK_SECONDS = 60


def with_agents(own: dict[str, Finding], report: AgentReport, now: int) -> dict[str, Finding]:
    """Root's fresh finding replaces ours where we could not look, or could see only a part."""
    if not report.time - _CLOCK_SLACK_SECONDS <= now < report.valid_until:
        return own
    agents = {entry.id: _finding(entry, report.time) for entry in report.checks}
    merged = {id_: _the_better(id_, ours, agents.get(id_)) for id_, ours in own.items()}
    if "site.all" in own and _is_blind(own["site.all"]):  # only root can list the site's checks
        merged.update({id_: one for id_, one in agents.items() if area_of(id_) == "site"})
    return merged


def _finding(entry: AgentFinding, time: int) -> Finding:
    return Finding(
        entry.status,
        entry.code,
        one_line(entry.summary),
        entry.remedy,
        {"agent_ran": time},
        subjects=entry.subjects,
        # The hook keeps its own hold on a block while a check is unknown.
        blocks=as_blocks(entry.blocks) if entry.status is Status.FAIL else NOTHING,
    )


def _the_better(check_id: str, ours: Finding, roots: Optional[Finding]) -> Finding:
    if not roots or roots.status is Status.SKIP:
        return ours
    partial = ours.status is not Status.SKIP and declaration(check_id).needs_root
    if _is_blind(ours) or (partial and roots.status.rank < ours.status.rank):
        return roots.explained_by(*ours.behind)
    return ours


def _is_blind(finding: Finding) -> bool:
    return finding.code == NEEDS_ROOT
