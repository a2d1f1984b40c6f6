"""`nodecheck agent`: one run as root, for what the hook cannot see and a dead startd cannot say."""

import time
from typing import Optional

from nodecheck.actions.history import record_in_history
from nodecheck.actions.orders import Mirrored
from nodecheck.actions.publish import deliver, tell_the_hook
from nodecheck.condor.knobs import Config
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import Facts, fact_in
from nodecheck.model.record import replace
from nodecheck.model.report import Verdict
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport, Deliveries, RunState
from nodecheck.node.facts import gather_facts
from nodecheck.node.gpu_offline import update_offline_gpus
from nodecheck.node.hints import decide_with_hints
from nodecheck.node.periodic import TIMEOUT, with_hints, with_settings
from nodecheck.probes.condor.config import read_config
from nodecheck.probes.condor.processes import Daemons, find_daemons
from nodecheck.store import AGENT_STATE, DELIVERIES, agent_report

_SHARE_FOR_ORDERS, _SHARE_FOR_DELIVERY = 0.1, 0.2


def run_agent(request: Request, settings_file: str) -> tuple[Optional[Verdict], list[str]]:
    """The verdict, and why it is not being delivered, if that has changed.

    A host that is no execute node has no verdict.
    """
    end = time.monotonic() + request.timeout
    # If this fails, config.maintenance says so.
    gather({Mirrored}, [], request.timeout * _SHARE_FOR_ORDERS)
    request = replace(request, timeout=(end - time.monotonic()) * (1 - _SHARE_FOR_DELIVERY))
    state = AGENT_STATE.load(RunState)
    request = with_settings(with_hints(request, state), settings_file)
    facts = gather_facts(request, first=[read_config, find_daemons])
    config = fact_in(facts, Config({}))
    if _is_no_execute_node(config, fact_in(facts, Daemons(0))):
        agent_report.forget()
        return None, []

    def verdict_on(facts: Facts) -> Verdict:
        return decide_with_hints(facts, AgentReport(), state)

    verdict, began = verdict_on(facts), time.monotonic()
    after = update_offline_gpus(
        facts, verdict.report, lambda f: tell_the_hook(verdict_on(f).report)
    )
    verdict = verdict if after is facts else verdict_on(after)
    end += time.monotonic() - began
    AGENT_STATE.save(verdict.state)
    last = DELIVERIES.load(Deliveries)
    # After a typo in the settings, the textfile must not go on saying that all is well.
    settings = last.settings if request.settings_error else request.settings.agent
    failures = deliver(verdict.report, settings, config, end - time.monotonic())
    if (deliveries := Deliveries(tuple(failures), settings)) != last:
        DELIVERIES.save(deliveries)
    record_in_history(verdict, after)
    # A collector that is away for a day must not fill the journal.
    return verdict, [] if deliveries.failing == last.failing else list(failures.values())


def run_agent_again(settings_file: str) -> None:
    """Where there is one. The hook and the metrics would go by its last report for minutes."""
    if agent_report.load().time:
        run_agent(Request(Mode.AGENT, TIMEOUT), settings_file)


def _is_no_execute_node(config: Config, daemons: Daemons) -> bool:
    """A master that runs with nothing to do is taken for a worker that has lost its role."""
    if not config.values or config.runs_startd or daemons.startd:
        return False
    return config.has_another_role or not daemons.master
