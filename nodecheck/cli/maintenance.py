"""`nodecheck close`, `open`, `silence` and `unsilence`."""

import os
import re
import time
from collections.abc import Callable

import click

from nodecheck.checks import known_selector
from nodecheck.cli.moments import moment_option
from nodecheck.cli.options import CannotRun, Command, Failed, config_option
from nodecheck.cli.terminal import show, status_line
from nodecheck.model.facts import NoFact, NotApplicable
from nodecheck.model.maintenance import MOST_NAME, MOST_REASON, Notice, OrderResult
from nodecheck.model.report import AREAS
from nodecheck.model.text import one_line
from nodecheck.node.maintenance import Maintainer
from nodecheck.outputs.layout import page, wrapped

_MOST_ALLOWED = 5


def _text_up_to(limit: int) -> Callable[[click.Context, click.Parameter, str], str]:
    def checked(_: click.Context, __: click.Parameter, value: str) -> str:
        if not 0 < len(words := one_line(value, limit + 1)) <= limit:
            raise click.BadParameter(f"give 1 to {limit} characters")
        return words

    return checked


def _notice_options(needs_an_end: bool) -> Callable[[Command], Command]:
    reason = click.option(
        "--reason", required=True, callback=_text_up_to(MOST_REASON), help="Why, for all to read."
    )
    until = moment_option(
        "--until", 1, "When it ends by itself: 2d, 18:00, friday or 2031-05-17.", needs_an_end
    )
    by = click.option(
        "--by",
        default=lambda: os.environ.get("SUDO_USER") or "root",
        callback=_text_up_to(MOST_NAME),
        metavar="NAME",
        help="Who asks for it (default: whoever ran sudo).",
    )
    return lambda command: reason(until(by(config_option(command))))


def _one_check(_: click.Context, __: click.Parameter, value: str) -> str:
    try:
        check_id = known_selector(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if check_id in AREAS:
        raise click.BadParameter(f"{check_id} is an area; nodecheck list shows its checks")
    return check_id


def _owners(_: click.Context, __: click.Parameter, value: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(name.strip() for word in value for name in word.split(",")))
    for name in names:
        if not re.fullmatch(r"\w[\w.-]{0,31}", name, re.ASCII):
            raise click.BadParameter(f"{name[:80]!r} is not a job's Owner, such as alice")
    if len(names) > _MOST_ALLOWED:
        raise click.BadParameter(f"give no more than {_MOST_ALLOWED} users")
    return names


@click.command()
@click.option(
    "--allow",
    multiple=True,
    callback=_owners,
    metavar="USER",
    help="Still take this user's jobs, such as those of nodecheck try.",
)
@_notice_options(needs_an_end=False)
def close(allow: tuple[str, ...], reason: str, until: int, by: str, config: str) -> None:
    """Keep new jobs away, for maintenance.

    Running jobs are left alone. It lasts across reboots, until nodecheck open or --until.

    Exit status: 0 closed, 1 not closed, 2 wrong usage, 3 not seen to take effect, or not on disk.
    """
    notice = Notice(reason, by, int(time.time()), until, allow)
    _carry_out(config, lambda node: node.close(notice))


@click.command("open")
@config_option
def open_(config: str) -> None:
    """End what nodecheck close began.

    Exit status: as for nodecheck close.
    """
    _carry_out(config, Maintainer.open)


@click.command()
@click.argument("check_id", metavar="ID", callback=_one_check)
@_notice_options(needs_an_end=True)
def silence(check_id: str, reason: str, until: int, by: str, config: str) -> None:
    """Keep one check from blocking or alerting, for a while.

    It still runs and is still shown. The silence lasts across reboots.
    """
    notice = Notice(reason, by, int(time.time()), until)
    _carry_out(config, lambda node: node.silence(check_id, notice))


@click.command()
@click.argument("check_id", metavar="ID", callback=_one_check)
@config_option
def unsilence(check_id: str, config: str) -> None:
    """End a check's silence early."""
    _carry_out(config, lambda node: node.silence(check_id, None))


def _carry_out(config: str, action: Callable[[Maintainer], OrderResult]) -> None:
    if os.geteuid() != 0:
        raise click.UsageError("only root can do this")
    try:
        with status_line() as line:
            outcome = action(Maintainer(config, line.waiting))
    except NoFact as failure:
        raise (CannotRun if isinstance(failure, NotApplicable) else Failed)(failure) from None
    sentences = filter(None, outcome.sentences)
    show(page([[line for words in sentences for line in wrapped(words, indent="")]]))
    raise click.exceptions.Exit(0 if outcome.is_done else 3)
