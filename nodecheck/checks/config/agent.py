from nodecheck.model.check import check
from nodecheck.model.finding import Finding, ok, skip, warn
from nodecheck.model.request import Mode, Request
from nodecheck.model.text import advice, duration
from nodecheck.probes.host.agent import AgentStatus

_CODES = {
    "stopped": "Start nodecheck-agent.timer. If the agent is not wanted, remove its last report.",
    "never-ran": "Start nodecheck-agent.timer. If no report comes, its journal says why.",
    "awaited": "Wait for the agent, or run nodecheck agent as root.",
}
_START = ("systemctl enable --now nodecheck-agent.timer", "nodecheck agent")


@check("config.agent", _CODES)
def agent_reports(request: Request, traces: AgentStatus, *, grace_seconds: float = 900) -> Finding:
    """The agent, where there is one, still reports.

    The hook learns from the agent what only root can see. Once the agent's report has expired,
    those checks are unknown. Where the settings make such a check block jobs, the gate waits for
    the agent's first report after a boot.
    """
    if request.mode in (Mode.AGENT, Mode.PREFLIGHT):
        return skip(
            "the agent does not check itself" if request.mode is Mode.AGENT else "it starts later"
        )
    if traces.age is not None and traces.is_fresh:
        return ok(f"the agent reported {duration(max(1, traces.age))} ago")
    if traces.age is not None:
        note = f"Start it again. If it is no longer wanted, remove {traces.report_file}"
        summary = f"the agent has stopped: its last report is {duration(abs(traces.age))} old"
        return warn("stopped", summary, advice(note, *_START))
    if not traces.enabled_for:
        return skip(
            "not set up: no agent has run, so the hook leaves out the checks that need root"
        )
    if traces.enabled_for < grace_seconds:
        return skip("the agent's first report is still to come")
    remedy = advice("Start it. For its messages, run journalctl -t nodecheck", *_START)
    return warn("never-ran", "the agent's timer is enabled, and it has never reported", remedy)
