"""`nodecheck cron`: one whole ad for the startd, whatever happens."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Optional

from nodecheck.actions.history import record_in_history
from nodecheck.actions.update_collector import update_collector
from nodecheck.condor.dropin import PERIOD_VARIABLE, period_of
from nodecheck.gather.scheduler import USUAL_TIMEOUT
from nodecheck.gather.worker import STOP_SIGNALS
from nodecheck.model.facts import Facts, RunContext
from nodecheck.model.record import replace
from nodecheck.model.report import Verdict
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.node.facts import gather_facts, read_context
from nodecheck.node.periodic import TIMEOUT, with_hints, with_settings
from nodecheck.outputs import classad
from nodecheck.probes.condor.config import read_config
from nodecheck.probes.condor.startd import query_slots
from nodecheck.probes.condor.starters import read_starter_logs
from nodecheck.probes.host.accounts import find_identities
from nodecheck.probes.host.machine import read_machine
from nodecheck.store import HOOK_STATE, agent_report
from nodecheck.system import debug

PLAIN = Request(Mode.CRON, TIMEOUT)
# The slowest, and those that others wait for.
_FIRST = (read_config, query_slots, read_machine, find_identities, read_starter_logs)


def run_hook(
    ask: Callable[[], tuple[Request, str]] = lambda: (PLAIN, ""), state: Optional[RunState] = None
) -> tuple[Verdict, Facts]:
    """`ask` gives the request and the --config option, or raises if the usage is wrong.

    A hook that stays has its `state` in memory, which no full disk takes away.
    """
    state = state or HOOK_STATE.load(RunState)
    period = period_of(os.environ.get(PERIOD_VARIABLE, ""))
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)  # the entry point held them back
        request, settings_file = ask()
        is_unhurried = request.watches and state.gpus_are_slow
        timeout = request.timeout if is_unhurried else _within(period or state.period, request)
        request = replace(request, period=period, timeout=timeout)
        request = with_settings(with_hints(request, state), settings_file)
        verdict, facts = _look(request, state)
        if verdict.state.timeouts.keys() - state.timeouts and _is_forgetful(request, state):
            verdict, facts = _look(request, verdict.state)  # the next run would not know of it
        ad = _publish(verdict)
    except BaseException as error:  # a stop signal too: silence would leave the last ad standing
        debug.note("the hook could not finish", debug.traceback())
        facts = _interrupted(error, period)
        verdict = _decide(facts, AgentReport(), state)
        ad = _publish(verdict)
    with suppress(OSError):
        os.write(1, ad.encode())  # in one piece, since half an ad replaces a whole one
    if verdict.is_news:
        update_collector(facts)
    record_in_history(verdict, facts)
    return verdict, facts


def _look(request: Request, state: RunState) -> tuple[Verdict, Facts]:
    has_checks_to_load = not (request.only or request.watches)
    facts = gather_facts(request, first=_FIRST if has_checks_to_load else [read_config])
    return _decide(facts, agent_report.load(), state), facts


def _decide(facts: Facts, agents: AgentReport, state: RunState) -> Verdict:
    from nodecheck.node.hints import decide_with_hints  # only now, so the first probes start sooner

    return decide_with_hints(facts, agents, state)


def _is_forgetful(request: Request, state: RunState) -> bool:
    return not request.watches and not HOOK_STATE.save(state)


def _within(period: int, request: Request) -> float:
    """The startd ends a run when the next is due. One that stays is not hurried into timeouts."""
    least = USUAL_TIMEOUT if request.watches else period * 0.6
    return min(request.timeout, max(period - 1.5, least)) if period else request.timeout


def _interrupted(error: BaseException, period: int) -> Facts:
    reason = "it was told to stop" if isinstance(error, SystemExit) else str(error) or repr(error)
    context = replace(read_context(PLAIN), interruption=reason)
    return {Request: replace(PLAIN, period=period), RunContext: context}


def _publish(verdict: Verdict) -> str:
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    HOOK_STATE.save(verdict.state)
    return classad.for_the_startd(verdict)
