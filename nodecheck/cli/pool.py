"""`nodecheck pool` and `nodecheck why`."""

import re
import time
from collections.abc import Sequence
from typing import Any, Optional

import click

from nodecheck.cli.options import Refusal, format_option, timeout_option
from nodecheck.cli.progress import status_line
from nodecheck.cli.terminal import show
from nodecheck.condor.expressions import is_expression
from nodecheck.condor.jobs import id_of
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import NoAnswer, NoFact, Why
from nodecheck.model.finding import Status
from nodecheck.model.text import one_line
from nodecheck.pool import render
from nodecheck.pool.causes import causes_of
from nodecheck.pool.job import JobId
from nodecheck.pool.nodes import Node, Nodes, Selection
from nodecheck.pool.queries import Site
from nodecheck.pool.reach import Reach, reach_all
from nodecheck.runs.asking import why_of

EXIT_STATUS = {Status.FAIL: 1, Status.UNKNOWN: 3}


class NoAnswerError(click.ClickException):
    exit_code = 3


def checked_hosts(_: click.Context, __: click.Parameter, value: Any) -> Any:
    for word in value if isinstance(value, tuple) else [value]:
        if word.startswith("-") or not word.isprintable() or re.search(r'[\s"\\]', word):
            raise click.BadParameter(f"{word!r} is not a host's name")
    return value


collector_option = click.option(
    "--collector",
    "--pool",
    default="",
    callback=checked_hosts,
    metavar="HOST[:PORT]",
    help="Ask this collector.",
)
verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="Show every cause and every name."
)


@click.command()
@click.argument("hosts", nargs=-1, callback=checked_hosts)
@collector_option
@click.option(
    "--constraint", default="", metavar="EXPR", help="Only nodes with a slot that matches."
)
@click.option("--reach", is_flag=True, help="Also connect to each startd, as the schedd would.")
@click.option("--strict", is_flag=True, help="Exit 1 on a warning too.")
@verbose_option
@format_option("text", "json")
@timeout_option(300)
@click.pass_context
def pool(
    ctx: click.Context,
    /,
    hosts: tuple[str, ...],
    collector: str,
    constraint: str,
    reach: bool,
    strict: bool,
    verbose: bool,
    form: str,
    timeout: float,
) -> None:
    """Show the pool's health, or that of HOSTS, grouped by cause."""
    if constraint and not is_expression(constraint):
        raise click.BadParameter("not a ClassAd expression", param_hint="--constraint")
    end = time.monotonic() + timeout
    nodes = nodes_of(Selection(Site(collector), constraint, hosts), timeout)
    reaches = _reach(nodes, end - time.monotonic()) if reach else {}
    health = render.Health(nodes, causes_of(nodes, reaches), reaches)
    show(render.health_json(health) if form == "json" else render.health_text(health, verbose))
    warned = strict and any(cause.status is Status.WARN for cause in health.causes)
    ctx.exit(1 if warned else EXIT_STATUS.get(health.status, 0))


@click.command()
@click.argument("job")
@collector_option
@click.option(
    "--schedd",
    "--name",
    default="",
    callback=checked_hosts,
    metavar="NAME",
    help="Ask this schedd.",
)
@verbose_option
@format_option("text", "json")
@timeout_option(60)
@click.pass_context
def why(
    ctx: click.Context,
    /,
    job: str,
    collector: str,
    schedd: str,
    verbose: bool,
    form: str,
    timeout: float,
) -> None:
    """Say why JOB, such as 1234.0, does not start, or what a node did to it.

    Exit status: 1 a fault is the cause, 0 the cause is ordinary, 3 it could not be found out.
    """
    if not (numbers := re.fullmatch(r"([0-9]{1,10})(?:\.([0-9]{1,10}))?", job)):
        raise click.BadParameter(f"{job!r} is not a job's id, such as 1234.0", param_hint="JOB")
    process: Optional[int] = int(numbers[2]) if numbers[2] else None
    job_id = JobId(int(numbers[1]), process, Site(collector, schedd))
    try:
        with status_line() as line:
            ad, answer = why_of(job_id, timeout, line.waiting, line.connecting)
    except NoFact as missing:
        if missing.answer.why is Why.NOT_APPLICABLE:
            raise Refusal(f"job {job} is neither in the queue nor in the history") from None
        raise NoAnswerError(one_line(missing.answer.reason)) from None
    if form == "json":
        show(render.answer_json(id_of(ad), answer))
    else:
        show(render.answer_text(id_of(ad), answer, verbose))
    ctx.exit(EXIT_STATUS.get(answer.status, 0))


def nodes_of(selection: Selection, timeout: float) -> list[Node]:
    """With an entry for each host that was named, and that the collector does not know."""
    with status_line() as line:
        found = gather([Nodes], [selection], min(timeout, 60), line.waiting)[Nodes]
    if isinstance(found, NoAnswer):
        raise NoAnswerError(one_line(found.reason))
    known = {part for node in found.nodes for part in (node.name, node.name.partition(".")[0])}
    named = () if selection.constraint else dict.fromkeys(selection.hosts)
    return [*found.nodes, *(Node(one, listed=False) for one in named if one.lower() not in known)]


def _reach(nodes: Sequence[Node], timeout: float) -> dict[str, Reach]:
    with status_line() as line:
        line.connecting(0, len(nodes) or 1)
        return reach_all(nodes, timeout, line.connecting)
