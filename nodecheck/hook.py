"""`nodecheck cron`: one whole ad for the startd, whatever happens."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from nodecheck.condor.dropin import PERIOD_KNOB, PERIOD_VARIABLE
from nodecheck.condor.knobs import Config, as_seconds
from nodecheck.engine.handover import agent_findings, with_agents
from nodecheck.engine.history import History
from nodecheck.engine.run import examine
from nodecheck.engine.state import load_history
from nodecheck.engine.worker import STOP_SIGNALS
from nodecheck.outputs import classad
from nodecheck.periodic import TIMEOUT, conclude, with_settings
from nodecheck.probes.config import read_config
from nodecheck.probes.machine import read_machine
from nodecheck.report import AREAS, Finding, unknown
from nodecheck.request import Mode, Request

_HISTORY = "cron"


def plain_request() -> tuple[Request, str]:
    return Request(Mode.CRON, TIMEOUT), ""


def run_hook(ask: Callable[[], tuple[Request, str]] = plain_request) -> None:
    """`ask` gives the request and the --config option, or raises if the usage is wrong."""
    history = load_history(_HISTORY)
    told = as_seconds(os.environ.get(PERIOD_VARIABLE, ""))
    history = history._replace(period=told or history.period)
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)  # the entry point held them back
        findings, history = _examine(*ask(), history, period_is_known=bool(told))
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        ad = _publish(findings, history)
    except BaseException as error:  # a stop signal too: silence would leave the last ad standing
        ad = _publish(_apology(error), history)
    with suppress(OSError):
        os.write(1, ad.encode())  # in one piece, since half an ad replaces a whole one


def _examine(
    request: Request, settings_file: str, history: History, period_is_known: bool
) -> tuple[dict[str, Finding], History]:
    if period := history.period:  # the startd kills a run that is not over when the next is due
        request = request._replace(timeout=min(request.timeout, max(period - 1.5, period * 0.6)))
    request = with_settings(request, settings_file)
    findings, facts = examine(request, first=[read_config, read_machine])
    findings = with_agents(findings, agent_findings(time.time()))
    if not period_is_known and isinstance(facts[Config], Config):
        history = history._replace(period=as_seconds(facts[Config].text(PERIOD_KNOB)))
    if not request.settings_error:  # else keep publishing what START expressions may depend on
        history = history._replace(node_is_healthy=request.settings.publish.node_is_healthy)
    return findings, history


def _apology(error: BaseException) -> dict[str, Finding]:
    reason = "it was told to stop" if isinstance(error, SystemExit) else str(error) or repr(error)
    check_ids = (f"{area}.all" for area in AREAS if area != "batch")
    return dict.fromkeys(check_ids, unknown(f"nodecheck could not finish: {reason}"))


def _publish(findings: dict[str, Finding], history: History) -> str:
    startd = os.environ.get("CONDOR_INHERIT", "").partition(" ")[0]
    report, is_news = conclude(_HISTORY, findings, history, audience=startd)
    ad = classad.as_ad(classad.attributes(report, history.period, history.node_is_healthy))
    return ad + ("- update:true\n" if is_news else "-\n")
