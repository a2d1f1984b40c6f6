"""One examination of the node: select checks, gather their facts, judge them."""

import os
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from nodecheck.engine.catalogue import catalogue
from nodecheck.engine.judge import judge, one_failure_per_cause
from nodecheck.engine.probe import Facts, fact_of
from nodecheck.engine.scheduler import Gathering, Progress
from nodecheck.report import NOTHING, Finding, Report, skip
from nodecheck.request import Request


class Examination(NamedTuple):
    findings: dict[str, Finding]
    facts: Facts


def examine(
    request: Request,
    progress: Progress = lambda _: None,
    first: Iterable[Callable[..., object]] = (),
) -> Examination:
    """Run the requested checks. The probes in `first` run while the checks load."""
    with Gathering([request], request.timeout) as gathering:
        gathering.start(fact_of(read) for read in first)
        checks = [check for check in catalogue().values() if request.asks(check.id)]
        gathering.start({f for check in checks if request.allows(check.id) for f in check.needs})
        facts = gathering.finish(progress)
    findings = {}
    for check in checks:
        if request.allows(check.id):
            findings.update(judge(check, facts, request.settings))
        elif not check.id.endswith(".*"):
            findings[check.id] = skip("turned off in the settings").blocking(NOTHING)
    return Examination(findings, facts)


def report_on(findings: dict[str, Finding]) -> Report:
    return Report(os.uname().nodename, int(time.time()), one_failure_per_cause(findings))
