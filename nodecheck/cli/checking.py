"""What `nodecheck` and `nodecheck preflight` share: run while someone watches, print, exit."""

from collections.abc import Callable

import click

from nodecheck.cli.options import Command, format_option
from nodecheck.cli.terminal import describe_waiting, show, status_line
from nodecheck.engine.run import examine, report_on
from nodecheck.outputs import classad, json, monitoring, text
from nodecheck.report import Report, Status
from nodecheck.request import Request


def report_options(command: Command) -> Command:
    options: tuple[Callable[[Command], Command], ...] = (
        click.option("--strict", is_flag=True, help="Exit 1 on a warning too."),
        format_option("text", "json", "classad", "nagios", "prometheus"),
        click.option("-v", "--verbose", is_flag=True, help="Show every check, with its evidence."),
    )
    for option in options:
        command = option(command)
    return command


def watched_run(request: Request) -> Report:
    with status_line() as update:
        examination = examine(request, lambda waiting: update(describe_waiting(waiting)))
    return report_on(examination.findings)


def show_report(report: Report, request: Request, form: str, verbose: bool, strict: bool) -> None:
    node_is_healthy = request.settings.publish.node_is_healthy
    renderers: dict[str, Callable[[], str]] = {
        "text": lambda: text.render(report, verbose),
        "json": lambda: json.render(report),
        "classad": lambda: classad.as_ad(classad.attributes(report, 0, node_is_healthy)),
        "nagios": lambda: monitoring.nagios(report, strict),
        "prometheus": lambda: monitoring.prometheus(report),
    }
    show(renderers[form]())


def exit_status(report: Report, strict: bool = False, form: str = "") -> int:
    if form == "nagios":
        return monitoring.nagios_code(report, strict)
    if report.ids(Status.FAIL) or (strict and report.ids(Status.WARN)):
        return 1
    return 3 if report.ids(Status.UNKNOWN) else 0
