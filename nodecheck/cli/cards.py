"""`nodecheck gpu`."""

import os

import click

from nodecheck.cli.options import Failed, config_option, request_from
from nodecheck.cli.terminal import show
from nodecheck.gather.scheduler import USUAL_TIMEOUT
from nodecheck.model.facts import NoFact
from nodecheck.model.request import Mode
from nodecheck.model.text import one_line
from nodecheck.node.agent import run_agent_again
from nodecheck.node.gpu_offline import put_back, take_out

_ACTIONS = {"offline": take_out, "online": put_back}


@click.command()
@click.argument("action", type=click.Choice(list(_ACTIONS)))
@click.argument("gpu_id", metavar="ID")
@config_option
def gpu(action: str, gpu_id: str, config: str) -> None:
    """Take one GPU out of service, or put it back.

    ID is the card's as the startd advertises it, such as GPU-1a2b3c4d. Running jobs are left alone.
    A card stays out across restarts and reboots. Putting it back also forgets its Xids.

    Exit status: 0 done, 1 not done, 2 wrong usage or settings, 3 done, but a reboot would undo it.
    """
    if os.geteuid() != 0:
        raise click.UsageError("only root can take a GPU out or put it back")
    request = request_from(Mode.MANUAL, config, timeout=USUAL_TIMEOUT)
    try:
        outcome = _ACTIONS[action](gpu_id.strip(), request)
    except NoFact as failure:
        raise Failed(failure) from None
    show("".join(one_line(words) + "\n" for words in outcome.sentences))
    run_agent_again(config)
    raise click.exceptions.Exit(0 if outcome.is_done else 3)
