"""`nodecheck try`."""

import os
import re
import time

import click

from nodecheck.cli.checking import strict_option
from nodecheck.cli.options import format_option, timeout_option
from nodecheck.cli.pool import EXIT_STATUS, NoAnswerError, checked_hosts, nodes_of, verbose_option
from nodecheck.cli.terminal import show, status_line
from nodecheck.condor.jobs import is_plain_name
from nodecheck.model.facts import NoFact
from nodecheck.model.finding import Status, worst
from nodecheck.pool import render
from nodecheck.pool.nodes import Selection
from nodecheck.pool.trial import SCRIPT, Errand, TryOptions, not_sent, result_of
from nodecheck.pool.try_job import send


def _image(_: click.Context, __: click.Parameter, value: str) -> str:
    if value and not re.fullmatch(r"(/|\w+://)[\w./:@+-]+", value, re.ASCII):
        hint = "give an absolute path on the hosts, or a URL such as docker://..."
        raise click.BadParameter(hint)
    return value


def refuse_root(command: str) -> None:
    if os.geteuid() == 0:
        hint = f"runuser -u USER -- nodecheck {command} ..."
        raise click.UsageError(f"root cannot submit jobs; try: {hint}")


gpu_option = click.option("--gpu", is_flag=True, help="Ask for one GPU.")
container_option = click.option(
    "--container",
    default="",
    callback=_image,
    metavar="IMAGE",
    help="Run in this image: a path on the hosts, or a URL. It needs /bin/sh.",
)


@click.command("try")
@click.argument("hosts", nargs=-1, required=True, callback=checked_hosts)
@gpu_option
@container_option
@strict_option
@verbose_option
@format_option("text", "json")
@timeout_option(300)
@click.pass_context
def try_(
    ctx: click.Context,
    /,
    hosts: tuple[str, ...],
    gpu: bool,
    container: str,
    strict: bool,
    verbose: bool,
    form: str,
    timeout: float,
) -> None:
    """Send one small real job to each of HOSTS, and say how it went.

    Run it on an access point, as a user who can submit jobs. It always removes its jobs.

    Exit status: 0 every job ran, 1 a job was stopped by a fault, 3 it could not be found out.
    """
    refuse_root("try")
    end = time.monotonic() + timeout
    options = TryOptions(gpu, container)
    hosts = tuple(name.rpartition("@")[2] for name in hosts)  # a slot's name will do
    nodes = nodes_of(Selection(hosts=hosts), timeout)
    equipped = nodes_of(Selection(constraint=options.needs, hosts=hosts), timeout)
    names = [node.name for node in equipped if node.listed and is_plain_name(node.name)]
    results = [not_sent(node, options) for node in nodes if node.name not in names]
    try:
        with status_line() as line:
            errand, seconds = Errand(SCRIPT, options.commands), end - time.monotonic()
            visits = send(errand, names, seconds, line.awaiting_jobs) if names else []
    except NoFact as error:
        raise NoAnswerError(error) from None
    results += (result_of(visit, options) for visit in visits)
    show(render.trial_json(results) if form == "json" else render.trial_text(results, verbose))
    status = worst(result.answer.status for result in results)
    ctx.exit(1 if strict and status is Status.WARN else EXIT_STATUS.get(status, 0))
