"""What a periodic run notes for the next one, beside its closures."""

from nodecheck.checks.gpu._driver import SLOW_WAKE
from nodecheck.model.facts import Facts
from nodecheck.model.finding import Status
from nodecheck.model.record import replace
from nodecheck.model.report import Verdict, area_of
from nodecheck.model.request import Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.verdict import decide


def decide_with_hints(facts: Facts, agents: AgentReport, last: RunState) -> Verdict:
    verdict = decide(facts, agents, last)
    findings = verdict.report.findings
    of_gpus = {one.code for id_, one in findings.items() if area_of(id_) == "gpu"}
    has_hung = any(area_of(id_) == "gpu" for id_ in verdict.state.timeouts)
    are_slow = has_hung or not of_gpus.isdisjoint(("timeout", SLOW_WAKE))
    state = replace(verdict.state, gpus_are_slow=are_slow)
    if (mounts := findings.get("mounts.remote")) and not facts[Request].spares_automounts:
        state = replace(state, mounts_answered=state.time if mounts.status is Status.OK else 0)
    return replace(verdict, state=state)
