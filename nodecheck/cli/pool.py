"""`nodecheck pool` and `nodecheck why`."""

import re
import time
from typing import Any

import click

from nodecheck.cli.checking import strict_option
from nodecheck.cli.moments import moment_option
from nodecheck.cli.options import CannotRun, Failed, format_option, timeout_option
from nodecheck.cli.terminal import show, status_line
from nodecheck.condor.expressions import is_expression
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import NoAnswer, NoFact, Why
from nodecheck.model.finding import Status
from nodecheck.model.record import replace
from nodecheck.model.text import listing, one_line
from nodecheck.pool import metrics, render
from nodecheck.pool.cause import Cause
from nodecheck.pool.compare import compare_nodes
from nodecheck.pool.health import survey
from nodecheck.pool.job import JobId
from nodecheck.pool.nodes import Node, Nodes, Selection
from nodecheck.pool.queries import Site
from nodecheck.pool.selection import is_a_name, is_selected, patterns_in, unmatched
from nodecheck.pool.why import ask_why

EXIT_STATUS = {Status.FAIL: 1, Status.UNKNOWN: 3}


class NoAnswerError(Failed):
    exit_code = 3


def checked_hosts(_: click.Context, __: click.Parameter, value: Any) -> Any:
    for word in value if isinstance(value, tuple) else [value]:
        if word.startswith("-") or not word.isprintable() or re.search(r'[\s"\\]', word):
            raise click.BadParameter(f"{word!r} is not a host's name")
    return value


def host_patterns(ctx: click.Context, param: click.Parameter, value: Any) -> tuple[str, ...]:
    try:
        patterns = tuple(pattern for word in value for pattern in patterns_in(word))
    except ValueError as error:
        raise click.BadParameter(one_line(str(error))) from None
    checked_hosts(ctx, param, tuple(filter(is_a_name, patterns)))
    return patterns


collector_option = click.option(
    "--collector",
    "--pool",
    default="",
    callback=checked_hosts,
    metavar="HOST[:PORT]",
    help="Ask this collector.",
)
schedd_option = click.option(
    "--schedd",
    "--name",
    default="",
    callback=checked_hosts,
    metavar="NAME",
    help="Ask this schedd.",
)
verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="Show every cause and every name."
)


@click.command()
@click.argument("hosts", nargs=-1, callback=host_patterns)
@collector_option
@schedd_option
@click.option(
    "--constraint", default="", metavar="EXPR", help="Only nodes with a slot that matches."
)
@moment_option("--since", -1, "Also tell what has happened since then, such as 12h.")
@click.option("--reach", is_flag=True, help="Also connect to each startd, as the schedd would.")
@click.option("--compare", is_flag=True, help="Show the nodes that differ from their siblings.")
@strict_option
@verbose_option
@format_option("text", "json", "prometheus")
@timeout_option(300)
@click.pass_context
def pool(
    ctx: click.Context,
    /,
    hosts: tuple[str, ...],
    collector: str,
    schedd: str,
    constraint: str,
    since: int,
    reach: bool,
    compare: bool,
    strict: bool,
    verbose: bool,
    form: str,
    timeout: float,
) -> None:
    """Show the pool's health, or that of HOSTS, grouped by cause.

    HOSTS are names or patterns, such as 'gpu*', 'node[01-20]' or '!login*'.
    """
    if constraint and not is_expression(constraint):
        raise click.BadParameter("not a ClassAd expression", param_hint="--constraint")
    if compare and (reach or since):
        raise click.UsageError(f"give --compare or --{'reach' if reach else 'since'}, not both")
    selection = Selection(Site(collector, schedd), constraint, hosts)
    if compare:
        status, causes = _show_comparison(selection, timeout, form, verbose)
    else:
        status, causes = _show_health(selection, since, timeout, reach, form, verbose)
    warned = strict and any(cause.status is Status.WARN for cause in causes)
    ctx.exit(1 if warned else EXIT_STATUS.get(status, 0))


def _show_health(
    selection: Selection, since: int, timeout: float, reach: bool, form: str, verbose: bool
) -> tuple[Status, list[Cause]]:
    end = time.monotonic() + timeout
    nodes = nodes_of(selection, timeout)
    with status_line() as line:
        health = survey(nodes, selection, since, reach, end - time.monotonic(), line)
    if form == "prometheus":
        show(metrics.of_health(health.statuses(), health.causes))
        show(metrics.of_guards(health.guards, health.starved))
    else:
        show(render.health_json(health) if form == "json" else render.health_text(health, verbose))
    return health.status, health.causes


def _show_comparison(
    selection: Selection, timeout: float, form: str, verbose: bool
) -> tuple[Status, list[Cause]]:
    """The hosts that are named are held against all their siblings."""
    nodes = nodes_of(replace(selection, hosts=(), wants_builds=True), timeout)
    if unknown := unmatched(selection.hosts, [node.name for node in nodes]):
        raise CannotRun(f"the collector has no slot of {listing(unknown)}")
    found = compare_nodes(nodes, lambda name: is_selected(name, selection.hosts))
    if form == "prometheus":
        show(metrics.of_differences(found.causes))
    elif form == "json":
        show(render.comparison_json(found))
    else:
        show(render.comparison_text(found, verbose))
    return found.status, found.causes


@click.command()
@click.argument("job")
@collector_option
@schedd_option
@verbose_option
@format_option("text", "json")
@timeout_option(60)
def why(job: str, collector: str, schedd: str, verbose: bool, form: str, timeout: float) -> None:
    """Say why JOB, such as 1234.0, does not start, or what a node did to it. Give 1234 for
    the whole cluster.

    Exit status: 1 a fault is the cause, 0 the cause is ordinary, 3 it could not be found out.
    """
    job_id = replace(job_id_of(job, "JOB"), site=Site(collector, schedd))
    try:
        with status_line() as line:
            subject, explained, answer = ask_why(job_id, timeout, line.waiting, line.connecting)
    except NoFact as missing:
        raise no_such_job(job, missing.answer) from None
    if form == "json":
        show(render.answer_json(explained, answer))
    else:
        show(render.answer_text(subject, answer, verbose))
    raise click.exceptions.Exit(EXIT_STATUS.get(answer.status, 0))


def job_id_of(job: str, parameter: str) -> JobId:
    if not (numbers := re.fullmatch(r"([0-9]{1,10})(?:\.([0-9]{1,10}))?", job)):
        raise click.BadParameter(f"{job!r} is not a job's id, such as 1234.0", param_hint=parameter)
    return JobId(int(numbers[1]), int(numbers[2]) if numbers[2] else None)


def no_such_job(job: str, answer: NoAnswer) -> click.ClickException:
    if answer.why is Why.NOT_APPLICABLE:
        return CannotRun(f"job {job} is neither in the queue nor in the history")
    return NoAnswerError(answer.reason)


def nodes_of(selection: Selection, timeout: float) -> list[Node]:
    """With an entry for each host that was named, and that the collector does not know."""
    with status_line() as line:
        found = gather([Nodes], [selection], min(timeout, 60), line.waiting)[Nodes]
    if isinstance(found, NoAnswer):
        raise NoAnswerError(found.reason)
    named = () if selection.constraint else selection.hosts
    unknown = unmatched(named, [node.name for node in found.nodes])
    return [*found.nodes, *(Node(one_line(one), listed=False) for one in unknown)]
