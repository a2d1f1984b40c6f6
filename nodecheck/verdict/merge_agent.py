"""Merges in the agent's report, through which the hook learns what only root can see."""

from typing import Optional

from nodecheck.checks import declaration
from nodecheck.model.facts import RunContext
from nodecheck.model.finding import AGENT_STOPPED, ById, Finding, Status, unknown
from nodecheck.model.kinds import GPU, NOTHING, as_blocks
from nodecheck.model.record import replace
from nodecheck.model.report import area_of
from nodecheck.model.run_state import AgentFinding, AgentReport
from nodecheck.model.settings import Override, Settings
from nodecheck.model.text import advice, one_line


def merge_agent(own: ById, report: AgentReport, now: RunContext, settings: Settings) -> ById:
    """Root's finding replaces ours where we could not look, or could see only a part."""
    agents = {entry.id: _finding(entry, report.time) for entry in report.checks}
    taken = {
        id_: _with_our_cards(agents[id_], ours)
        for id_, ours in own.items()
        if _is_better(id_, agents.get(id_), ours)
    }
    for id_ in (id_ for id_ in agents if id_ not in own):  # of a family that only root can list
        if (family := own.get(f"{area_of(id_)}.all")) and family.needs_root:
            taken[id_] = agents[id_]
    if not report.is_fresh(now.time, now.uptime):
        taken = {
            id_: _expired(one, settings.override(id_))
            for id_, one in taken.items()
            if not _is_sure(own.get(id_))
        }
    return own | {id_: _in_place_of(own.get(id_, one), one) for id_, one in taken.items()}


def _in_place_of(ours: Finding, roots: Finding) -> Finding:
    """The agent's report has neither causes nor figures."""
    finding = replace(roots.explained_by(*ours.behind), basis=ours.basis)
    return finding.measuring(ours.measurements) if ours.needs_root else finding


def _finding(entry: AgentFinding, time: int) -> Finding:
    finding = Finding(
        entry.status,
        entry.code,
        one_line(entry.summary),
        entry.remedy,
        {"agent_ran": time},
        subjects=entry.subjects,
        values=entry.values,
        # The hook keeps its own hold on a block while a check is unknown.
        blocks=as_blocks(entry.blocks) if entry.status is Status.FAIL else NOTHING,
    )
    if not entry.cards or entry.status is Status.UNKNOWN:
        return finding
    # Whether a job can be given those cards may have changed since the agent ran.
    return replace(finding.led_by(*entry.cards), status=Status.FAIL, blocks=finding.blocks or GPU)


def _with_our_cards(roots: Finding, ours: Finding) -> Finding:
    if not (roots.cards and ours.cards and ours.blocks):
        return roots
    named = {card.id for card in ours.cards}
    return ours.led_by(*ours.cards, *(card for card in roots.cards if card.id not in named))


def _is_better(check_id: str, roots: Optional[Finding], ours: Finding) -> bool:
    if not roots or roots.status is Status.SKIP:
        return False
    has_looked = ours.status is not Status.SKIP
    saw_a_part = ours.is_partial or (has_looked and declaration(check_id).needs_root)
    knows_more_cards = bool(roots.cards and ours.cards and ours.blocks)
    is_graver = knows_more_cards or _gravity(roots) > _gravity(ours)
    return ours.needs_root or (saw_a_part and is_graver)


def _gravity(finding: Finding) -> tuple[int, bool, bool, bool]:
    """Of two failures, the one that spares no card; then the one that says what it is about."""
    is_named = finding.status is Status.FAIL and bool(finding.subjects)
    return -finding.status.rank, bool(finding.blocks), not finding.cards, is_named


def _is_sure(finding: Optional[Finding]) -> bool:
    return finding is not None and finding.status is Status.FAIL


def _expired(roots: Finding, override: Override) -> Finding:
    """A block that the site has asked for does not run out: nobody has seen the fault end."""
    summary = f"it needs root, and the agent has stopped. It last reported: {roots.summary}"
    remedy = advice("Start the agent", "systemctl enable --now nodecheck-agent.timer")
    finding = unknown(AGENT_STOPPED, summary, remedy).about(*roots.subjects)
    if override.blocks and roots.blocks:
        return replace(finding, blocks=roots.blocks, cards=roots.cards)
    return finding
