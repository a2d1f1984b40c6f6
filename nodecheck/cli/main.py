"""`nodecheck` itself, and the list of its commands."""

import importlib
import re
import sys
from typing import Any, Optional

import click

from nodecheck import __version__
from nodecheck.cli import checking
from nodecheck.cli.options import debug_option, run_options
from nodecheck.gather.scheduler import USUAL_TIMEOUT
from nodecheck.model.request import Mode
from nodecheck.model.text import one_line
from nodecheck.outputs.monitoring import nagios_line

# Loaded when used, so that no command pays for another's imports.
_COMMANDS = {
    "agent": "agent.agent",
    "gpu": "cards.gpu",
    "history": "history.history",
    "close": "maintenance.close",
    "open": "maintenance.open_",
    "silence": "maintenance.silence",
    "unsilence": "maintenance.unsilence",
    "snapshot": "snapshots.snapshot",
    "replay": "snapshots.replay",
    "pool": "pool.pool",
    "suspects": "suspects.suspects",
    "guard": "guard.guard",
    "readmit": "guard.readmit",
    "why": "pool.why",
    "try": "try_job.try_",
    "diff": "diff.diff",
    "preflight": "preflight.preflight",
    "condor-config": "hook.condor_config",
    "cron": "hook.cron",
    "import-nhc": "import_nhc.import_nhc",
    "explain": "catalogue.explain",
    "list": "catalogue.list_checks",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Optional[click.Command]:
        if cmd_name in _COMMANDS and cmd_name not in self.commands:
            module, _, name = _COMMANDS[cmd_name].partition(".")
            command = getattr(importlib.import_module(f"nodecheck.cli.{module}"), name)
            self.add_command(debug_option(command))
        return self.commands.get(cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Read `nodecheck --config F cron` as `nodecheck cron --config F`."""
        options = (param for param in self.params if isinstance(param, click.Option))
        take_values = {name for option in options if not option.is_flag for name in option.opts}
        for index, word in enumerate(args):
            if word in _COMMANDS and (index == 0 or args[index - 1] not in take_values):
                return super().parse_args(ctx, [word, *args[:index], *args[index + 1 :]])
        return super().parse_args(ctx, args)


def run_command(args: list[str]) -> None:
    if not re.search(r"(?i)\0--format[\0=]nagios\0", "\0".join(["", *args, ""])):
        nodecheck(args, "nodecheck")
    try:
        sys.exit(nodecheck(args, "nodecheck", standalone_mode=False))
    except click.ClickException as error:  # to Nagios, the usual 2 would mean a critical fault
        click.echo(nagios_line(3, one_line(error.format_message())))
        sys.exit(3)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    subcommand_metavar="[COMMAND]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@checking.report_options
@run_options(USUAL_TIMEOUT)
@debug_option
@click.version_option(__version__, message="nodecheck %(version)s")
@click.pass_context
def nodecheck(
    ctx: click.Context, /, verbose: bool, form: str, strict: bool, **choices: Any
) -> None:
    """Check that this HTCondor execute node can run the jobs that it advertises for.

    Exit status: 0 nothing failed, 1 a check failed, 2 wrong usage or settings, 3 nothing failed
    but something could not be checked.
    """
    if ctx.invoked_subcommand is None:
        request = checking.request_for(form, Mode.MANUAL, **choices)
        report = checking.watched_run(request)
        checking.show_report(report, request, form, verbose, strict)
        ctx.exit(checking.exit_status(report, strict, form))
