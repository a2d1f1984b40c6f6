"""`nodecheck preflight`."""

import time
from typing import Any

import click

from nodecheck.cli.checking import exit_status, report_options, show_report, watched_run
from nodecheck.cli.options import request_from, run_options
from nodecheck.cli.terminal import show
from nodecheck.report import Report
from nodecheck.request import Mode

_PAUSE_SECONDS = 2


@click.command(short_help="Check the machine before it joins the pool.")
@click.option(
    "--wait",
    type=click.IntRange(0, 86400),
    default=0,
    metavar="SECONDS",
    help="Try again until it passes, for at most this long.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["any", "blocking"]),
    default="any",
    help="With blocking, exit 0 unless a failure blocks all jobs.",
)
@report_options
@run_options(timeout=20, deep=True)
@click.pass_context
def preflight(
    ctx: click.Context,
    /,
    wait: int,
    fail_on: str,
    verbose: bool,
    form: str,
    strict: bool,
    **choices: Any,
) -> None:
    """Check the machine against its HTCondor configuration, before it joins.

    No daemon need run. What the first start creates is no fault; having no HTCondor is one.
    """

    def passes(report: Report) -> bool:
        return report.accepts("all") if fail_on == "blocking" else not exit_status(report, strict)

    end = time.monotonic() + wait
    request = request_from(Mode.PREFLIGHT, **choices)
    awaited = ""
    while not passes(report := watched_run(request)) and (left := end - time.monotonic()) > 0:
        if report.verdict() != awaited:
            awaited = report.verdict()
            show(f"Waiting up to {left:.0f} s more for {report.reason}\n", err=True)
        time.sleep(min(_PAUSE_SECONDS, left))
    show_report(report, request, form, verbose, strict)
    ctx.exit(0 if fail_on == "blocking" and passes(report) else exit_status(report, strict, form))
