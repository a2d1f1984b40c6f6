"""Runs that a person or a script waits for. Bad settings stop them, and they store nothing."""

import os
import time
from collections.abc import Callable

from nodecheck.checks import catalogue
from nodecheck.condor.knobs import Config
from nodecheck.gather.scheduler import USUAL_TIMEOUT, Progress, gather
from nodecheck.model.facts import NoAnswer, Why, answered
from nodecheck.model.history import History
from nodecheck.model.record import replace
from nodecheck.model.report import Report
from nodecheck.model.request import Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.node.facts import gather_facts
from nodecheck.probes.host.accounts import JobAccounts
from nodecheck.probes.host.history import WholeHistory
from nodecheck.settings.files import load_settings
from nodecheck.verdict import decide

_PAUSE_SECONDS = 2


class WrongAccount(Exception):
    """--user names one that cannot be used."""


def prepare_request(request: Request, settings_file: str) -> Request:
    """With its settings, and the time that is left. Raises SettingsError or WrongAccount."""
    started = time.monotonic()
    request = replace(request, settings=load_settings(settings_file, max(request.timeout, 1)))
    if request.user:
        _require_account(request)
    return replace(request, timeout=request.timeout - (time.monotonic() - started))


def _require_account(request: Request) -> None:
    found = gather({JobAccounts}, [request, Config({})], request.timeout / 2)[JobAccounts]
    if not isinstance(found, JobAccounts):
        return  # the checks that need it will say so
    if request.user in found.unknown:
        raise WrongAccount(f"no account named {request.user!r}")
    if os.geteuid() not in (0, found.accounts[0].uid):
        raise WrongAccount("only root can test as another account")


def run_once(request: Request, progress: Progress) -> Report:
    return decide(gather_facts(request, progress), AgentReport(), RunState()).report


def read_whole_history(progress: Progress) -> tuple[History, list[str]]:
    """With the reason for each copy that could not be read."""
    catalogue()  # which declares every probe
    copies = gather({WholeHistory}, [Request()], USUAL_TIMEOUT, progress)[WholeHistory]
    attempts = copies.values() if isinstance(copies, dict) else [copies]
    gaps = (one for one in attempts if isinstance(one, NoAnswer))
    whole = History().joined(*(one.history for one in answered(copies).values()))
    return whole, [gap.reason for gap in gaps if gap.why is not Why.NOT_APPLICABLE]


def wait_for_a_pass(
    run: Callable[[], Report],
    passes: Callable[[Report], bool],
    seconds: float,
    tell: Callable[[Report, float], None],
) -> Report:
    """The first report that passes, or the last. `tell` gets each new one, and the time left."""
    end = time.monotonic() + seconds
    awaited = ""
    while not passes(report := run()) and (left := end - time.monotonic()) > 0:
        if report.gist != awaited:
            awaited = report.gist
            tell(report, left)
        time.sleep(min(_PAUSE_SECONDS, left))
    return report
