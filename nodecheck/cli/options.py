"""Options that several commands share, and the request that they add up to."""

import math
import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

import click

from nodecheck.condor.knobs import Config
from nodecheck.engine.catalogue import known_selector
from nodecheck.engine.scheduler import gather
from nodecheck.probes.accounts import JobAccounts
from nodecheck.request import Mode, Request
from nodecheck.settings.load import load_settings
from nodecheck.settings.model import DEFAULT_FILE, Settings, SettingsError
from nodecheck.text import one_line

Command = TypeVar("Command", bound=Callable[..., Any])


class Refusal(click.ClickException):
    """The usage was right, and what it names is not."""

    exit_code = 2


def _selectors(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    words = [word for value in values for word in value.split(",") if word.strip()]
    if values and not words:
        raise click.BadParameter("name an area or a check")
    try:
        return tuple(map(known_selector, words))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _seconds(_: click.Context, __: click.Parameter, value: float) -> float:
    if math.isnan(value) or not 0 < value <= 86400:
        raise click.BadParameter("give a number of seconds above 0, and at most a day")
    return value


def timeout_option(default: float) -> Callable[[Command], Command]:
    text = f"Limit for the whole run (default {default})."
    return click.option(
        "--timeout", type=float, default=default, callback=_seconds, metavar="SECONDS", help=text
    )


def format_option(*choices: str) -> Callable[[Command], Command]:
    formats = click.Choice(choices, case_sensitive=False)
    return click.option("--format", "form", type=formats, default=choices[0], help="Output format.")


config_option = click.option(
    "--config", default="", metavar="FILE", help=f"Settings (default {DEFAULT_FILE})."
)


def run_options(timeout: float, deep: bool = False) -> Callable[[Command], Command]:
    """The options that `request_from` takes, and --config."""
    ids: dict[str, Any] = {"multiple": True, "callback": _selectors, "metavar": "IDS"}
    options = (
        click.option("--only", **ids, help="Run only these areas or checks, comma-separated."),
        click.option("--skip", **ids, help="Leave out these areas or checks."),
        click.option("--user", default="", metavar="NAME", help="Also test as this account."),
        click.option(
            "--deep/--no-deep", default=deep, help="Run a GPU kernel and start a container."
        ),
        timeout_option(timeout),
        config_option,
    )

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def settings_from(config: str, timeout: float = 20) -> Settings:
    try:
        return load_settings(config, timeout)
    except SettingsError as error:
        raise Refusal(one_line(str(error))) from None


def request_from(mode: Mode, config: str, timeout: float, **choices: Any) -> Request:
    """For a run that a person watches: bad settings or a wrong account stop it."""
    started = time.monotonic()
    request = Request(mode, timeout, settings_from(config, max(timeout, 1)), **choices)
    if request.user:
        _require_account(request)
    return request._replace(timeout=timeout - (time.monotonic() - started))


def _require_account(request: Request) -> None:
    found = gather({JobAccounts}, [request, Config({})], request.timeout / 2)[JobAccounts]
    if not isinstance(found, JobAccounts):
        return  # the checks that need it will say so
    if request.user in found.unknown:
        raise click.BadParameter(f"no account named {request.user!r}", param_hint="--user")
    if os.geteuid() not in (0, found.accounts[0].uid):
        raise click.BadParameter("only root can test as another account", param_hint="--user")
