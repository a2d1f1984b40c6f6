"""`nodecheck cron`: one whole ad for the startd, whatever happens."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Optional

from nodecheck.condor.dropin import PERIOD_VARIABLE, period_of
from nodecheck.gather.scheduler import USUAL_TIMEOUT
from nodecheck.gather.worker import STOP_SIGNALS
from nodecheck.model.facts import Facts, Occasion
from nodecheck.model.memory import AgentReport, History
from nodecheck.model.record import replace
from nodecheck.model.report import Verdict
from nodecheck.model.request import Mode, Request
from nodecheck.outputs import classad
from nodecheck.probes.condor.config import read_config
from nodecheck.probes.condor.startd import query_slots
from nodecheck.probes.condor.starters import read_starter_logs
from nodecheck.probes.host.accounts import find_identities
from nodecheck.probes.host.machine import read_machine
from nodecheck.runs.announcing import announce
from nodecheck.runs.chronicling import chronicle
from nodecheck.runs.examination import examine, here_and_now
from nodecheck.runs.periodic import TIMEOUT, knowing, with_settings
from nodecheck.system import debug, state

_HISTORY = "cron-history"
PLAIN = Request(Mode.CRON, TIMEOUT)
# The slowest, and those that others wait for.
_FIRST = (read_config, query_slots, read_machine, find_identities, read_starter_logs)


def run_hook(
    ask: Callable[[], tuple[Request, str]] = lambda: (PLAIN, ""), history: Optional[History] = None
) -> tuple[Verdict, Facts]:
    """`ask` gives the request and the --config option, or raises if the usage is wrong.

    A hook that stays has its `history` in memory, which no full disk takes away.
    """
    history = history or state.load(_HISTORY, History)
    period = period_of(os.environ.get(PERIOD_VARIABLE, ""))
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)  # the entry point held them back
        request, settings_file = ask()
        is_unhurried = request.watches and history.gpus_are_slow
        timeout = request.timeout if is_unhurried else _within(period or history.period, request)
        request = replace(request, period=period, timeout=timeout)
        request = with_settings(knowing(request, history), settings_file)
        verdict, facts = _look(request, history)
        if verdict.history.timeouts.keys() - history.timeouts and _is_forgetful(request, history):
            verdict, facts = _look(request, verdict.history)  # the next run would not know of it
        ad = _publish(verdict)
    except BaseException as error:  # a stop signal too: silence would leave the last ad standing
        debug.note("the hook could not finish", debug.traceback())
        facts = _interrupted(error, period)
        verdict = _decide(facts, AgentReport(), history)
        ad = _publish(verdict)
    with suppress(OSError):
        os.write(1, ad.encode())  # in one piece, since half an ad replaces a whole one
    if verdict.is_news:
        announce(facts)
    chronicle(verdict, facts)
    return verdict, facts


def _look(request: Request, history: History) -> tuple[Verdict, Facts]:
    has_checks_to_load = not (request.only or request.watches)
    facts = examine(request, first=_FIRST if has_checks_to_load else [read_config])
    return _decide(facts, state.load_agent_report(), history), facts


def _decide(facts: Facts, agents: AgentReport, history: History) -> Verdict:
    from nodecheck.verdict import decide  # only now, so that the first probes start sooner

    return decide(facts, agents, history)


def _is_forgetful(request: Request, history: History) -> bool:
    return not request.watches and not state.save(_HISTORY, history)


def _within(period: int, request: Request) -> float:
    """The startd ends a run when the next is due. One that stays is not hurried into timeouts."""
    least = USUAL_TIMEOUT if request.watches else period * 0.6
    return min(request.timeout, max(period - 1.5, least)) if period else request.timeout


def _interrupted(error: BaseException, period: int) -> Facts:
    reason = "it was told to stop" if isinstance(error, SystemExit) else str(error) or repr(error)
    occasion = replace(here_and_now(PLAIN), interruption=reason)
    return {Request: replace(PLAIN, period=period), Occasion: occasion}


def _publish(verdict: Verdict) -> str:
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    state.save(_HISTORY, verdict.history)
    return classad.for_the_startd(verdict)
