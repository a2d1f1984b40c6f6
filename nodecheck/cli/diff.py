"""`nodecheck diff`."""

import time
from functools import partial

import click

from nodecheck.cli.options import CannotRun, format_option, timeout_option
from nodecheck.cli.pool import NoAnswerError, checked_hosts, job_id_of, no_such_job, nodes_of
from nodecheck.cli.terminal import show, status_line
from nodecheck.cli.try_job import container_option, gpu_option, refuse_root
from nodecheck.condor.ads import Ad
from nodecheck.condor.jobs import is_plain_name
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import NoAnswer, NoFact
from nodecheck.model.record import replace
from nodecheck.model.text import listing
from nodecheck.pool.diff import render
from nodecheck.pool.diff.investigation import investigate
from nodecheck.pool.diff.wishes import wishes_of
from nodecheck.pool.job import Job
from nodecheck.pool.nodes import Selection
from nodecheck.pool.trial import TryOptions, not_sent


@click.command()
@click.argument("bad", callback=checked_hosts)
@click.argument("good", nargs=-1, callback=checked_hosts)
@click.option(
    "--like", default="", metavar="JOB", help="Take this job's requests, container and environment."
)
@gpu_option
@container_option
@click.option("-v", "--verbose", is_flag=True, help="Show every difference.")
@format_option("text", "json")
@timeout_option(300)
def diff(
    bad: str,
    good: tuple[str, ...],
    like: str,
    gpu: bool,
    container: str,
    verbose: bool,
    form: str,
    timeout: float,
) -> None:
    """Say what a job finds different on the node BAD, the likeliest cause first.

    It sends a small job there and to the GOOD nodes, or to two healthy ones of its kind. Run it on
    an access point, as a user who can submit jobs.

    Exit status: 1 there is a difference, 0 there is none, 3 a probe did not run.
    """
    refuse_root("diff")
    end = time.monotonic() + timeout
    job = _job_named(like, timeout) if like else None
    wishes = wishes_of(TryOptions(gpu, container), job)
    bad, *peers = [_full_name(host, wishes.options, timeout) for host in (bad, *good)]
    if bad in peers:
        raise click.UsageError(f"{bad} cannot be both the suspect and a good node")
    try:
        with status_line() as line:
            ask = partial(nodes_of, timeout=timeout)
            found = investigate(bad, list(dict.fromkeys(peers)), wishes, end, ask, line)
    except NoFact as error:
        raise NoAnswerError(error) from None
    show(render.as_json(found) if form == "json" else render.as_text(found, verbose))
    raise click.exceptions.Exit(1 if found.has_found_something else 3 if found.stopped else 0)


def _job_named(job: str, timeout: float) -> Ad:
    with status_line() as line:
        found = gather([Job], [job_id_of(job, "--like")], min(timeout, 60), line.waiting)[Job]
    if isinstance(found, NoAnswer):
        raise no_such_job(job, found)
    ad: Ad = found.ad
    return ad


def _full_name(host: str, options: TryOptions, timeout: float) -> str:
    selection = Selection(hosts=(host.rpartition("@")[2],))  # a slot's name will do
    node, *others = nodes = nodes_of(selection, timeout)
    if others:
        raise CannotRun(f"{host} stands for several nodes: {listing(one.name for one in nodes)}")
    is_equipped = not options.needs or nodes_of(
        replace(selection, constraint=options.needs), timeout
    )
    if not (node.listed and is_equipped and is_plain_name(node.name)):
        raise NoAnswerError(f"{node.name}: {not_sent(node, options).answer.summary}")
    return node.name
