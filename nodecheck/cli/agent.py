"""`nodecheck agent`."""

import os
from typing import Any

import click

from nodecheck import periodic
from nodecheck.agent import run_agent
from nodecheck.cli.checking import exit_status
from nodecheck.cli.options import run_options
from nodecheck.cli.terminal import show
from nodecheck.outputs.text import journal_line
from nodecheck.report import Status
from nodecheck.request import Mode, Request
from nodecheck.text import one_line

_SYSLOG_LEVELS = {Status.FAIL: "<3>", Status.UNKNOWN: "<4>", Status.WARN: "<4>", Status.OK: "<5>"}


@click.command()
@run_options(periodic.TIMEOUT)
@click.pass_context
def agent(ctx: click.Context, /, config: str, **choices: Any) -> None:
    """Check as root, and tell the hook and the collector. A timer runs this.

    It prints a line when the verdict changes, and is silent otherwise.
    """
    if os.geteuid() != 0:
        raise click.UsageError("the agent must run as root")
    outcome = run_agent(Request(Mode.AGENT, **choices), config)
    if outcome.is_news:
        level = _SYSLOG_LEVELS[outcome.report.status] if "JOURNAL_STREAM" in os.environ else ""
        show(f"{level}{journal_line(outcome.report)}\n")
    for problem in outcome.undelivered:
        show(one_line(problem) + "\n", err=True)
    ctx.exit(exit_status(outcome.report))
