"""`nodecheck guard` and `nodecheck readmit`."""

import click

from nodecheck.cli.options import CannotRun, Failed
from nodecheck.cli.pool import checked_hosts
from nodecheck.cli.terminal import show, status_line
from nodecheck.model.facts import NoFact, NotApplicable
from nodecheck.outputs.layout import page, wrapped
from nodecheck.pool.guard.process import run_guard
from nodecheck.pool.guard.readmit import readmit_hosts


@click.command()
def guard() -> None:
    """Follow the jobs of this access point, and print ClassAds. The schedd runs this.

    To install it, see nodecheck condor-config --access-point.
    """
    run_guard()


@click.command()
@click.argument("hosts", nargs=-1, required=True, metavar="HOST...", callback=checked_hosts)
def readmit(hosts: tuple[str, ...]) -> None:
    """End the guard's exclusion of a node now. Run it as root on the access point.

    Exit status: 0 it is not out, 1 nothing was done, 2 wrong usage, 3 not seen to take effect.
    """
    try:
        with status_line() as line:
            outcome = readmit_hosts(hosts, line.waiting)
    except NoFact as failure:
        raise (CannotRun if isinstance(failure, NotApplicable) else Failed)(failure) from None
    show(page([[line for words in outcome.sentences for line in wrapped(words, indent="")]]))
    raise click.exceptions.Exit(0 if outcome.is_done else 3)
