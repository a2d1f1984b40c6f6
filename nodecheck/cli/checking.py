"""What `nodecheck` and `nodecheck preflight` share: run while someone watches, print, exit."""

from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from nodecheck.cli.options import Command, format_option
from nodecheck.cli.terminal import show, status_line
from nodecheck.model.finding import Status
from nodecheck.model.report import Report
from nodecheck.model.request import Request
from nodecheck.node.manual import run_once
from nodecheck.outputs import classad, json, monitoring

# NRPE waits 10 s for a plug-in, and Python must start and print within them.
_NAGIOS_TIMEOUT = 8


def report_options(command: Command) -> Command:
    options: tuple[Callable[[Command], Command], ...] = (
        click.option("--strict", is_flag=True, help="Exit 1 on a warning too."),
        format_option("text", "json", "classad", "nagios", "prometheus"),
        click.option("-v", "--verbose", is_flag=True, help="Show every check, with its evidence."),
    )
    for option in options:
        command = option(command)
    return command


def in_time_for(form: str, choices: dict[str, Any]) -> dict[str, Any]:
    """The choices, with the timeout that the format needs unless one was given."""
    source = click.get_current_context().get_parameter_source("timeout")
    if form == "nagios" and source is ParameterSource.DEFAULT:
        return choices | {"timeout": _NAGIOS_TIMEOUT, "is_rushed": True}
    return choices


def watched_run(request: Request) -> Report:
    with status_line() as line:
        return run_once(request, line.waiting)


def show_report(report: Report, request: Request, form: str, verbose: bool, strict: bool) -> None:
    node_is_healthy = request.settings.publish.node_is_healthy
    renderers: dict[str, Callable[[], str]] = {
        "text": lambda: _as_text(report, verbose),
        "json": lambda: json.render(report),
        "classad": lambda: classad.as_ad(classad.attributes(report, 0, node_is_healthy)),
        "nagios": lambda: monitoring.nagios(report, strict),
        "prometheus": lambda: monitoring.prometheus(report),
    }
    show(renderers[form]())


def _as_text(report: Report, verbose: bool) -> str:
    from nodecheck.outputs import text  # rich is slow to load, and only a person needs it

    return text.render(report, verbose)


def exit_status(report: Report, strict: bool = False, form: str = "") -> int:
    if form == "nagios":
        return monitoring.nagios_code(report, strict)
    if report.ids(Status.FAIL) or (strict and report.ids(Status.WARN)):
        return 1
    return 3 if report.ids(Status.UNKNOWN) else 0
