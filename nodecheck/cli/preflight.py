"""`nodecheck preflight`."""

from typing import Any

import click

from nodecheck.cli import checking
from nodecheck.cli.checking import exit_status
from nodecheck.cli.options import run_options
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
@checking.report_options
@run_options(USUAL_TIMEOUT, deep=True)
def preflight(
    wait: int, fail_on: str, verbose: bool, form: str, strict: bool, **choices: Any
) -> None:
    """Check the machine against its HTCondor configuration, before it joins.

    No daemon need run. What the first start creates is no fault; having no HTCondor is one.
    """

    def passes(report: Report) -> bool:
        if fail_on == "blocking":
            return report.is_fit_for("all")
        return not exit_status(report, strict)

    def tell(report: Report, seconds_left: float) -> None:
        show(f"Waiting up to {seconds_left:.0f} s more for {report.reason}\n", err=True)

    request = checking.request_for(form, Mode.PREFLIGHT, **choices)
    report = wait_for_a_pass(lambda: checking.watched_run(request), passes, wait, tell)
    checking.show_report(report, request, form, verbose, strict)
    if fail_on == "any" or not passes(report):
        raise click.exceptions.Exit(exit_status(report, strict, form))
