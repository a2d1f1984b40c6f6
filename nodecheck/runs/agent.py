"""`nodecheck agent`: one run as root, for what the hook cannot see and a dead startd cannot say."""

import time

from nodecheck.condor.knobs import Config
from nodecheck.model.facts import known
from nodecheck.model.memory import AgentReport, Deliveries, History
from nodecheck.model.record import replace
from nodecheck.model.report import Verdict
from nodecheck.model.request import Request
from nodecheck.probes.condor.config import read_config
from nodecheck.runs.delivery import deliver
from nodecheck.runs.examination import examine
from nodecheck.runs.periodic import knowing, with_settings
from nodecheck.system import state
from nodecheck.verdict import decide

_HISTORY, _DELIVERIES = "agent-history", "deliveries"
_SHARE_FOR_DELIVERY = 0.2


def run_agent(request: Request, settings_file: str) -> tuple[Verdict, list[str]]:
    """The verdict, and why it is not being delivered, if that has changed."""
    end = time.monotonic() + request.timeout
    request = replace(request, timeout=request.timeout * (1 - _SHARE_FOR_DELIVERY))
    history = state.load(_HISTORY, History)
    request = with_settings(knowing(request, history), settings_file)
    facts = examine(request, first=[read_config])
    verdict = decide(facts, AgentReport(), history)
    state.save(_HISTORY, verdict.history)
    config = known(facts[Config], Config({}))
    failures = deliver(verdict.report, request.settings.agent, config, end - time.monotonic())
    # A collector that is away for a day must not fill the journal.
    if (deliveries := Deliveries(tuple(failures))) == state.load(_DELIVERIES, Deliveries):
        return verdict, []
    state.save(_DELIVERIES, deliveries)
    return verdict, list(failures.values())
