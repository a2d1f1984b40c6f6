"""`nodecheck suspects`."""

import time

import click

from nodecheck.cli.moments import moment_option
from nodecheck.cli.options import CannotRun, format_option, timeout_option
from nodecheck.cli.pool import NoAnswerError, collector_option, schedd_option, verbose_option
from nodecheck.cli.terminal import show, status_line
from nodecheck.model.facts import Unavailable
from nodecheck.pool.queries import Site
from nodecheck.pool.suspects import USUAL_SPAN, inquire, render
from nodecheck.pool.suspects.from_logs import read_logs
from nodecheck.pool.suspects.from_schedd import read_schedd
from nodecheck.system.programs import find_program


@click.command()
@click.argument("logs", nargs=-1, metavar="[LOG]...")
@moment_option("--since", -1, "Only jobs that ended since then (default 1d; for logs, all).")
@collector_option
@schedd_option
@verbose_option
@format_option("text", "json", "prometheus")
@timeout_option(1800)
def suspects(
    logs: tuple[str, ...],
    since: int,
    collector: str,
    schedd: str,
    verbose: bool,
    form: str,
    timeout: float,
) -> None:
    """Name the nodes on which jobs fare worse than their like do elsewhere.

    It reads the schedd's history and queue, or the jobs' event LOGs, such as a DAG's .nodes.log.

    Exit status: 1 there is a suspect, 0 there is none, 3 there was too little to compare.
    """
    site = Site(collector, schedd)
    with status_line() as line:
        try:
            if logs:
                reading = read_logs(logs, since, timeout, line.reading)
            else:
                since = since or int(time.time() - USUAL_SPAN)
                reading = read_schedd(site, since, timeout, line.reading)
        except Unavailable as error:
            raise (CannotRun if logs else NoAnswerError)(error) from None
        has_a_pool = not logs or bool(collector or find_program("condor_status"))
        inquiry = inquire(reading, site, has_a_pool, line.waiting, line.comparing)
    if form == "text":
        show(render.as_text(inquiry, verbose))
    else:
        show(render.as_json(inquiry) if form == "json" else render.as_metrics(inquiry))
    judgement = inquiry.judgement
    raise click.exceptions.Exit(1 if judgement.suspects else 0 if judgement.is_conclusive else 3)
