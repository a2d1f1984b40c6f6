"""`nodecheck history`."""

import os
import time

import click

from nodecheck.cli.moments import moment_option
from nodecheck.cli.options import format_option
from nodecheck.cli.terminal import show, show_error, status_line
from nodecheck.node.manual import read_whole_history
from nodecheck.outputs import history as pages


@click.command()
@moment_option("--since", -1, "Leave out what was over by then: 12h, 22:00, friday or 2031-05-17.")
@format_option("text", "json")
@click.pass_context
def history(ctx: click.Context, /, since: int, form: str) -> None:
    """Show what has changed on this node, and when.

    The hook and the agent record it. Exit status 3 means that a part could not be read.
    """
    with status_line() as line:
        history, gaps = read_whole_history(line.waiting)
    episodes = [one for one in history.distinct if not 0 < one.until < since]
    host, now = os.uname().nodename, int(time.time())
    if form == "json":
        show(pages.as_json(host, now, episodes))
    else:
        show(pages.as_text(host, now, episodes, since, history.began))
    for gap in gaps:
        show_error(f"A part is missing: {gap}")
    ctx.exit(3 if gaps else 0)
