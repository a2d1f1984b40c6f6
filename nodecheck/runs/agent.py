"""`nodecheck agent`: one run as root, for what the hook cannot see and a dead startd cannot say."""

import time
from typing import Optional

from nodecheck.condor.knobs import Config
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import Facts, known
from nodecheck.model.memory import AgentReport, Deliveries, History
from nodecheck.model.record import replace
from nodecheck.model.report import Verdict
from nodecheck.model.request import Mode, Request
from nodecheck.probes.condor.config import read_config
from nodecheck.probes.condor.processes import Daemons, find_daemons
from nodecheck.probes.host.maintenance import Mirrored
from nodecheck.runs.chronicling import chronicle
from nodecheck.runs.delivery import deliver, tell_the_hook
from nodecheck.runs.examination import examine
from nodecheck.runs.periodic import TIMEOUT, knowing, with_settings
from nodecheck.runs.withdrawing import tend
from nodecheck.system import state
from nodecheck.verdict import decide

_HISTORY, _DELIVERIES = "agent-history", "deliveries"
_SHARE_FOR_ORDERS, _SHARE_FOR_DELIVERY = 0.1, 0.2


def run_agent(request: Request, settings_file: str) -> tuple[Optional[Verdict], list[str]]:
    """The verdict, and why it is not being delivered, if that has changed.

    A host that is no execute node has no verdict.
    """
    end = time.monotonic() + request.timeout
    # If this fails, config.maintenance says so.
    gather({Mirrored}, [], request.timeout * _SHARE_FOR_ORDERS)
    request = replace(request, timeout=(end - time.monotonic()) * (1 - _SHARE_FOR_DELIVERY))
    history = state.load(_HISTORY, History)
    request = with_settings(knowing(request, history), settings_file)
    facts = examine(request, first=[read_config, find_daemons])
    config = known(facts[Config], Config({}))
    if _is_no_execute_node(config, known(facts[Daemons], Daemons(0))):
        state.forget_agent_report()
        return None, []

    def verdict_on(facts: Facts) -> Verdict:
        return decide(facts, AgentReport(), history)

    verdict, began_tending = verdict_on(facts), time.monotonic()
    tended = tend(facts, verdict.report, lambda new: tell_the_hook(verdict_on(new).report))
    verdict = verdict if tended is facts else verdict_on(tended)
    end += time.monotonic() - began_tending
    state.save(_HISTORY, verdict.history)
    last = state.load(_DELIVERIES, Deliveries)
    # After a typo in the settings, the textfile must not go on saying that all is well.
    settings = last.settings if request.settings_error else request.settings.agent
    failures = deliver(verdict.report, settings, config, end - time.monotonic())
    if (deliveries := Deliveries(tuple(failures), settings)) != last:
        state.save(_DELIVERIES, deliveries)
    chronicle(verdict, tended)
    # A collector that is away for a day must not fill the journal.
    return verdict, [] if deliveries.failing == last.failing else list(failures.values())


def run_agent_again(settings_file: str) -> None:
    """Where there is one. The hook and the metrics would go by its last report for minutes."""
    if state.load_agent_report().time:
        run_agent(Request(Mode.AGENT, TIMEOUT), settings_file)


def _is_no_execute_node(config: Config, daemons: Daemons) -> bool:
    """A master that runs with nothing to do is taken for a worker that has lost its role."""
    if not config.values or config.runs_startd or daemons.startd:
        return False
    return config.has_another_role or not daemons.master
