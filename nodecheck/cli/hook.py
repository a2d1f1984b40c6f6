"""`nodecheck cron` and `nodecheck condor-config`."""

import os
import sys
from typing import Any

import click

import nodecheck
from nodecheck.cli.options import run_options
from nodecheck.cli.terminal import show
from nodecheck.condor.dropin import dropin
from nodecheck.gather.scheduler import gather
from nodecheck.model.request import Mode, Request
from nodecheck.model.text import one_line
from nodecheck.probes.host.self_test import HookCommand, HookTrial
from nodecheck.runs import hook, periodic
from nodecheck.runs.watch import watch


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
        watch(request, config)
    else:
        hook.run_hook(lambda: (request, config))


@click.command("condor-config")
@click.option("--enforce", is_flag=True, help="Also keep jobs away from a broken node.")
def condor_config(enforce: bool) -> None:
    """Print the HTCondor configuration that runs the hook.

    \b
    nodecheck condor-config > /etc/condor/config.d/90-nodecheck.conf
    condor_reconfig
    """
    command = _own_command()
    try:
        show(dropin(command, enforce, _package_marker()))
    except ValueError as error:
        raise click.UsageError(f"install nodecheck at a plainer path: {error}") from None
    trial = gather({HookTrial}, [Request(), HookCommand(command)], 10)[HookTrial]
    if isinstance(trial, HookTrial) and trial.complaint:
        warning = (
            f"Warning: {trial.account} cannot execute {command[0]} ({trial.complaint}). Install "
            "nodecheck and its Python where every account can read them, such as under /opt."
        )
        show(one_line(warning) + "\n", err=True)


def _own_command() -> list[str]:
    script = os.path.abspath(sys.argv[0])
    is_launcher = os.path.basename(script) == "nodecheck" and os.path.isfile(script)
    return [script] if is_launcher else [sys.executable, "-m", "nodecheck"]


def _package_marker() -> str:
    """The .deb and the .rpm put it beside the Python package."""
    marker = os.path.join(os.path.dirname(nodecheck.__path__[0]), "installed.conf")
    return marker if os.path.exists(marker) else ""
