"""`nodecheck preflight`."""

from typing import Any

import click

from nodecheck.cli.checking import (
    exit_status,
    in_time_for,
    report_options,
    show_report,
    watched_run,
)
from nodecheck.cli.options import request_from, run_options
from nodecheck.cli.terminal import show
from nodecheck.gather.scheduler import USUAL_TIMEOUT
from nodecheck.model.report import Report
from nodecheck.model.request import Mode
from nodecheck.node.manual import wait_for_a_pass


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
@run_options(USUAL_TIMEOUT, deep=True)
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
        return (
            report.is_fit_for("all") if fail_on == "blocking" else not exit_status(report, strict)
        )

    def tell(report: Report, seconds_left: float) -> None:
        show(f"Waiting up to {seconds_left:.0f} s more for {report.reason}\n", err=True)

    request = request_from(Mode.PREFLIGHT, **in_time_for(form, choices))
    report = wait_for_a_pass(lambda: watched_run(request), passes, wait, tell)
    show_report(report, request, form, verbose, strict)
    ctx.exit(0 if fail_on == "blocking" and passes(report) else exit_status(report, strict, form))
