"""One examination of the node: select checks, gather their facts, judge them."""

import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from nodecheck.engine.catalogue import catalogue
from nodecheck.engine.judge import judge, one_failure_per_cause
from nodecheck.engine.probe import Facts
from nodecheck.engine.scheduler import Progress, gather
from nodecheck.report import NOTHING, Finding, Report, skip
from nodecheck.request import Request


class Examination(NamedTuple):
    findings: dict[str, Finding]
    facts: Facts


def examine(
    request: Request, progress: Progress = lambda _: None, also: Iterable[type] = ()
) -> Examination:
    """Run the requested checks. `also` names facts that the caller wants for itself."""
    checks = [check for check in catalogue().values() if request.asks(check.id)]
    wanted = {fact for check in checks if request.allows(check.id) for fact in check.needs}
    facts = gather({*wanted, *also}, [request], request.timeout, progress)
    findings = {}
    for check in checks:
        if request.allows(check.id):
            findings.update(judge(check, facts, request.settings))
        elif not check.id.endswith(".*"):
            findings[check.id] = skip("turned off in the settings").blocking(NOTHING)
    return Examination(findings, facts)


def report_on(findings: dict[str, Finding]) -> Report:
    return Report(os.uname().nodename, int(time.time()), one_failure_per_cause(findings))
