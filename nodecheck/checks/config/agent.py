from nodecheck.model.check import check
from nodecheck.model.facts import Facts
from nodecheck.model.finding import AGENT_STOPPED, Finding, ok, skip, unknown, warn
from nodecheck.model.kinds import NOTHING, as_blocks
from nodecheck.model.report import area_of
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport
from nodecheck.model.text import advice, duration, listing
from nodecheck.probes.host.last_runs import AgentStatus

_ID = "config.agent"
_CODES = {
    "stopped": "Start nodecheck-agent.timer. If the agent is not wanted, remove its last report.",
    "never-ran": "Start nodecheck-agent.timer. If no report comes, its journal says why.",
    "awaited": "Wait for the agent, or run nodecheck agent as root.",
}
_START = ("systemctl enable --now nodecheck-agent.timer", "nodecheck agent")


def _await_the_first_report(findings: dict[str, Finding], facts: Facts) -> dict[str, Finding]:
    """In the hook, for what the site has made blocking, and only root can check."""
    request: Request = facts[Request]
    if AgentReport not in facts or facts[AgentReport].time:
        return {}
    awaited = {
        check_id: override.blocks
        for check_id, override in request.settings.checks.items()
        if override.blocks and request.runs(check_id)
        if (ours := findings.get(check_id) or findings.get(f"{area_of(check_id)}.all"))
        if ours.needs_root
    }
    remedy = advice("Start the agent, or run it now", "nodecheck agent")
    unseen = unknown(AGENT_STOPPED, "it needs root, and the agent has not reported", remedy)
    revised = dict.fromkeys(awaited, unseen.blocking(NOTHING))
    if awaited and request.allows(_ID):
        summary = f"the gate waits for the agent, since only root can check {listing(awaited)}"
        kinds = as_blocks(kind for blocks in awaited.values() for kind in blocks)
        revised[_ID] = unknown("awaited", summary, remedy).about(*awaited).blocking(kinds)
    return revised


@check(_ID, _CODES, revises=_await_the_first_report)
def agent_reports(request: Request, traces: AgentStatus, *, grace_seconds: float = 900) -> Finding:
    """The agent, where there is one, still reports.

    The hook learns from the agent what only root can see. Once the agent's report has expired,
    those checks are unknown. Where the settings make such a check block jobs, the gate waits for
    the agent's first report after a boot.
    """
    if request.mode is Mode.AGENT:
        return skip("the agent does not check itself")
    if request.mode is Mode.PREFLIGHT:
        return skip("it starts later")
    if traces.age is not None and traces.is_fresh:
        return ok(f"the agent reported {duration(max(1, traces.age))} ago")
    if traces.age is not None:
        note = f"Start it again. If it is no longer wanted, remove {traces.report_file}"
        summary = f"the agent has stopped: its last report is {duration(abs(traces.age))} old"
        return warn("stopped", summary, advice(note, *_START))
    if not traces.enabled_for:
        reason = "not set up: no agent has run, so the hook leaves out the checks that need root"
        return skip(reason)
    if traces.enabled_for < grace_seconds:
        return skip("the agent's first report is still to come")
    remedy = advice("Start it. For its messages, run journalctl -t nodecheck", *_START)
    return warn("never-ran", "the agent's timer is enabled, and it has never reported", remedy)
