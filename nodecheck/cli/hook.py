"""`nodecheck cron` and `nodecheck condor-config`."""

import os
import sys
from typing import Any

import click

from nodecheck.cli.options import Failed, run_options
from nodecheck.cli.terminal import show, show_error
from nodecheck.condor.dropin import ACCESS_POINT, EXECUTE_NODE
from nodecheck.model.request import Mode, Request
from nodecheck.node import hook, periodic


class _AlwaysAnAd(click.Command):
    """Wrong usage in STARTD_CRON_NODECHECK_ARGS must show in the ad: nobody sees stderr."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            mistake = ValueError(error.format_message())

        def wrong_usage() -> tuple[Request, str]:
            raise mistake

        hook.run_hook(wrong_usage)
        raise click.exceptions.Exit(0)


@click.command(cls=_AlwaysAnAd)
@click.option(
    "--watch",
    "stays",
    is_flag=True,
    help="Stay, and print another each period, or within seconds when jobs fail.",
)
@run_options(periodic.TIMEOUT)
def cron(stays: bool, config: str, **choices: Any) -> None:
    """Print the verdict as one ClassAd. The startd runs this."""
    request = Request(Mode.CRON, **choices)
    if stays:
        from nodecheck.node.watch import watch

        watch(request, config)
    else:
        hook.run_hook(lambda: (request, config))


@click.command("condor-config")
@click.option("--enforce", is_flag=True, help="Also keep jobs away from a broken node.")
@click.option("--access-point", is_flag=True, help="For a schedd: run the guard, not the hook.")
def condor_config(enforce: bool, access_point: bool) -> None:
    """Print the HTCondor configuration that runs the hook, or an access point's guard.

    With --enforce, a node's is first tried against its configuration. What would defeat the gate
    is a warning. If the startd would not survive it, the gate is left out and the exit status is 1.

    \b
    nodecheck condor-config > /etc/condor/config.d/90-nodecheck.conf
    condor_reconfig

    \b
    nodecheck condor-config --access-point > /etc/condor/config.d/99-nodecheck-guard.conf
    condor_restart -fast -schedd
    """
    from nodecheck.node.condor_config import make_dropin

    try:
        made = make_dropin(_own_command(), enforce, ACCESS_POINT if access_point else EXECUTE_NODE)
    except ValueError as error:
        raise click.UsageError(f"install nodecheck at a plainer path: {error}") from None
    show(made.text)
    for warning in made.warnings:
        show_error(f"Warning: {warning}")
    if made.refusal:
        raise Failed(f"the gate is left out: {made.refusal}")


def _own_command() -> list[str]:
    script = os.path.abspath(sys.argv[0])
    is_launcher = os.path.basename(script) == "nodecheck" and os.path.isfile(script)
    return [script] if is_launcher else [sys.executable, "-m", "nodecheck"]
