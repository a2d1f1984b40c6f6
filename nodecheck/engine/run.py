"""One examination of the node: select checks, gather their facts, judge them."""

import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from nodecheck.engine.catalogue import catalogue, is_selected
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
    turned_off = set(request.settings.skip) - set(request.only)

    def asked(check_id: str) -> bool:
        return is_selected(check_id, request.only, request.skip)

    def enabled(check_id: str) -> bool:
        return check_id in request.only or is_selected(check_id, (), turned_off)

    checks = [check for check in catalogue().values() if asked(check.id)]
    wanted = {fact for check in checks if enabled(check.id) for fact in check.needs}
    facts = gather({*wanted, *also}, [request], request.timeout, progress)
    findings = {}
    for check in checks:
        if enabled(check.id):
            judged = judge(check, facts, request.settings)
            findings.update({id_: judged[id_] for id_ in judged if asked(id_) and enabled(id_)})
        elif not check.id.endswith(".*"):
            findings[check.id] = skip("turned off in the settings").blocking(NOTHING)
    return Examination(findings, facts)


def report_on(findings: dict[str, Finding]) -> Report:
    return Report(os.uname().nodename, int(time.time()), one_failure_per_cause(findings))
