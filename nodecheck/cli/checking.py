"""What `nodecheck` and `nodecheck preflight` share: run while someone watches, print, exit."""

from typing import Any

import click
from click.core import ParameterSource

from nodecheck.cli.options import Command, format_option, request_from
from nodecheck.cli.terminal import show, status_line
from nodecheck.model.finding import Status
from nodecheck.model.report import Report
from nodecheck.model.request import Mode, Request
from nodecheck.node.manual import run_once
from nodecheck.outputs import classad, json, monitoring

# NRPE waits 10 s for a plug-in, and Python must start and print within them.
_NAGIOS_TIMEOUT = 8


strict_option = click.option("--strict", is_flag=True, help="Exit 1 on a warning too.")
verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="Show every check, with its evidence."
)


def report_options(command: Command) -> Command:
    formats = format_option("text", "json", "classad", "nagios", "prometheus")
    return verbose_option(formats(strict_option(command)))


def request_for(form: str, mode: Mode, **choices: Any) -> Request:
    """With the timeout that the format needs, unless one was given."""
    source = click.get_current_context().get_parameter_source("timeout")
    if form == "nagios" and source is ParameterSource.DEFAULT:
        choices.update(timeout=_NAGIOS_TIMEOUT, is_rushed=True)
    return request_from(mode, **choices)


def watched_run(request: Request) -> Report:
    with status_line() as line:
        return run_once(request, line.waiting)


def show_report(report: Report, request: Request, form: str, verbose: bool, strict: bool) -> None:
    if form == "text":
        from nodecheck.outputs import text  # rich is slow to load, and only a person needs it

        show(text.render(report, verbose))
    elif form == "json":
        show(json.render(report))
    elif form == "classad":
        show(classad.as_ad(classad.attributes(report, 0, request.settings.publish.node_is_healthy)))
    elif form == "nagios":
        show(monitoring.nagios(report, strict))
    else:
        show(monitoring.prometheus(report))


def exit_status(report: Report, strict: bool = False, form: str = "") -> int:
    if form == "nagios":
        return monitoring.nagios_code(report, strict)
    if report.ids(Status.FAIL) or (strict and report.ids(Status.WARN)):
        return 1
    return 3 if report.ids(Status.UNKNOWN) else 0
