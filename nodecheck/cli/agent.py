"""`nodecheck agent`."""

import os
from typing import Any

import click

from nodecheck.cli.checking import exit_status
from nodecheck.cli.options import run_options
from nodecheck.cli.terminal import show, show_error
from nodecheck.model.finding import Status
from nodecheck.model.request import Mode, Request
from nodecheck.node import periodic
from nodecheck.node.agent import run_agent
from nodecheck.outputs.sentences import journal_line

_SYSLOG_LEVELS = {Status.FAIL: "<3>", Status.UNKNOWN: "<4>", Status.WARN: "<4>", Status.OK: "<5>"}


@click.command()
@run_options(periodic.TIMEOUT)
@click.pass_context
def agent(ctx: click.Context, /, config: str, **choices: Any) -> None:
    """Check as root, and tell the hook and the collector. A timer runs this.

    It prints a line when the verdict changes, and is silent otherwise. On a host that is no
    execute node, it does nothing.
    """
    if os.geteuid() != 0:
        raise click.UsageError("the agent must run as root")
    verdict, undelivered = run_agent(Request(Mode.AGENT, **choices), config)
    if not verdict:
        return
    if verdict.is_news:
        level = _SYSLOG_LEVELS[verdict.report.status] if "JOURNAL_STREAM" in os.environ else ""
        show(f"{level}{journal_line(verdict.report)}\n")
    for problem in undelivered:
        show_error(problem)
    ctx.exit(exit_status(verdict.report))
