"""`nodecheck pool` and `nodecheck why`."""

import re
import time
from collections.abc import Iterable, Sequence
from typing import Any, Optional

import click

from nodecheck.cli.options import Refusal, format_option, timeout_option
from nodecheck.cli.progress import status_line
from nodecheck.cli.terminal import show
from nodecheck.condor.expressions import is_expression
from nodecheck.condor.jobs import id_of
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import Facts, NoAnswer, Why
from nodecheck.model.finding import Status
from nodecheck.model.request import Request
from nodecheck.model.text import one_line
from nodecheck.pool import render
from nodecheck.pool.causes import causes_of
from nodecheck.pool.job import GridTrial, Job, JobId, Prospects
from nodecheck.pool.nodes import Node, Nodes, Selection
from nodecheck.pool.queries import Site
from nodecheck.pool.reach import Reach, reach_all
from nodecheck.pool.why import explain, worth_reaching

_EXIT_STATUS = {Status.FAIL: 1, Status.UNKNOWN: 3}


class NoAnswerError(click.ClickException):
    exit_code = 3


def _host(_: click.Context, __: click.Parameter, value: Any) -> Any:
    for word in value if isinstance(value, tuple) else [value]:
        if word.startswith("-") or not word.isprintable() or re.search(r'[\s"\\]', word):
            raise click.BadParameter(f"{word!r} is not a host's name")
    return value


collector_option = click.option(
    "--collector",
    "--pool",
    default="",
    callback=_host,
    metavar="HOST[:PORT]",
    help="Ask this collector.",
)
verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="Show every cause and every name."
)


@click.command()
@click.argument("hosts", nargs=-1, callback=_host)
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
    selection = Selection(Site(collector), constraint, hosts)
    nodes = _required(_gather([Nodes], [selection], min(timeout, 60))[Nodes]).nodes
    known = {part for node in nodes for part in (node.name, node.name.partition(".")[0])}
    missing = [
        Node(host, listed=False) for host in hosts if host.lower() not in known and not constraint
    ]
    reaches = _reach(nodes, end - time.monotonic()) if reach else {}
    health = render.Health(nodes + missing, causes_of(nodes + missing, reaches), reaches)
    show(render.health_json(health) if form == "json" else render.health_text(health, verbose))
    warned = strict and any(cause.status is Status.WARN for cause in health.causes)
    ctx.exit(1 if warned else _EXIT_STATUS.get(health.status, 0))


@click.command()
@click.argument("job")
@collector_option
@click.option(
    "--schedd", "--name", default="", callback=_host, metavar="NAME", help="Ask this schedd."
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
    """Say why JOB, such as 1234.0, does not start.

    Exit status: 1 a fault is the cause, 0 the cause is ordinary, 3 it could not be found out.
    """
    if not (numbers := re.fullmatch(r"([0-9]{1,10})(?:\.([0-9]{1,10}))?", job)):
        raise click.BadParameter(f"{job!r} is not a job's id, such as 1234.0", param_hint="JOB")
    end = time.monotonic() + timeout
    process: Optional[int] = int(numbers[2]) if numbers[2] else None
    job_id = JobId(int(numbers[1]), process, Site(collector, schedd))
    facts = _gather([Job, Prospects, GridTrial], [job_id, Request()], timeout)
    if isinstance(gap := facts[Job], NoAnswer) and gap.why is Why.NOT_APPLICABLE:
        raise Refusal(f"{job} is not in the queue; see condor_history {job}")
    ad = _required(facts[Job]).ad
    reaches = _reach(worth_reaching(ad, facts[Prospects]), end - time.monotonic())
    answer = explain(ad, facts[Prospects], reaches, facts[GridTrial])
    if form == "json":
        show(render.answer_json(id_of(ad), answer))
    else:
        show(render.answer_text(id_of(ad), answer, verbose))
    ctx.exit(_EXIT_STATUS.get(answer.status, 0))


def _gather(wanted: Iterable[type], given: Iterable[object], timeout: float) -> Facts:
    with status_line() as line:
        return gather(wanted, given, timeout, line.waiting)


def _required(fact: Any) -> Any:
    if isinstance(fact, NoAnswer):
        raise NoAnswerError(one_line(fact.reason))
    return fact


def _reach(nodes: Sequence[Node], timeout: float) -> dict[str, Reach]:
    with status_line() as line:
        line.connecting(0, len(nodes) or 1)
        return reach_all(nodes, timeout, line.connecting)
