"""Gathers the facts that the requested checks need."""

import os
import time
from collections.abc import Callable, Iterable
from importlib import import_module

from nodecheck.checks import checks_of
from nodecheck.gather.scheduler import Gathering, Progress
from nodecheck.model.check import Check
from nodecheck.model.facts import Facts, RunContext
from nodecheck.model.probe import fact_of
from nodecheck.model.record import replace
from nodecheck.model.report import AREAS
from nodecheck.model.request import Mode, Request
from nodecheck.probes.host.history import read_recent_history
from nodecheck.probes.host.last_runs import read_hook_closures
from nodecheck.probes.host.maintenance import read_maintenance
from nodecheck.store.cache import instance
from nodecheck.system.parent import parent_startd

_FOR_THE_VERDICT = read_maintenance, read_recent_history, read_hook_closures


def gather_facts(
    request: Request,
    progress: Progress = lambda _: None,
    first: Iterable[Callable[..., object]] = (),
) -> Facts:
    """The probes in `first`, and those that they need, run while the checks load."""
    request = replace(request, host=os.uname().nodename)
    with Gathering([request], request.timeout, is_thrifty=request.mode is Mode.CRON) as gathering:
        gathering.start(fact_of(read) for read in first)
        checks: list[Check] = []
        for area in AREAS:
            checks += (one for one in checks_of(area).values() if request.runs(one.id))
            gathering.keep_up()
        needs = {fact for check in checks for fact in check.needs}
        gathering.start(needs | {fact_of(read) for read in _FOR_THE_VERDICT})
        import_module("nodecheck.verdict")  # every run needs it next, and now it only waits
        return {**gathering.finish(progress), RunContext: read_context(request)}


def read_context(request: Request) -> RunContext:
    startd = parent_startd().pid if request.mode is Mode.CRON else ""
    host, now = os.uname().nodename, int(time.time())
    return RunContext(host, now, startd, uptime=time.monotonic(), instance=instance())
