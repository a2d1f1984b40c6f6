"""Options that several commands share, and the request that they add up to."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import click

from nodecheck.checks import known_selector
from nodecheck.gather.scheduler import USUAL_TIMEOUT
from nodecheck.model.request import Mode, Request
from nodecheck.model.settings import DEFAULT_FILE, Settings, SettingsError
from nodecheck.model.text import one_line
from nodecheck.node.manual import WrongAccount, prepare_request
from nodecheck.settings.files import load_settings
from nodecheck.system import debug

Command = TypeVar("Command", bound=Callable[..., Any])


class Failed(click.ClickException):
    """Its cause may quote the machine, so it is shown as one harmless line."""

    def __init__(self, cause: object) -> None:
        super().__init__(one_line(str(cause)))


class CannotRun(Failed):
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


debug_option = click.option(
    "--debug",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=lambda _, __, wanted: debug.enable() if wanted else None,
    help="Print each probe's time and outcome, and tracebacks, on stderr.",
)
config_option = click.option(
    "--config", default="", metavar="FILE", help=f"Settings (default {DEFAULT_FILE})."
)


def run_options(timeout: float, deep: bool = False) -> Callable[[Command], Command]:
    """The options that `request_from` takes, and --config."""
    ids: dict[str, Any] = {"multiple": True, "callback": _selectors, "metavar": "IDS"}
    deep_help = "Also run a GPU kernel, a test container and a test VM."
    options = (
        click.option("--only", **ids, help="Run only these areas or checks, comma-separated."),
        click.option("--skip", **ids, help="Leave out these areas or checks."),
        click.option("--user", default="", metavar="NAME", help="Also test as this account."),
        click.option("--deep/--no-deep", default=deep, help=deep_help),
        timeout_option(timeout),
        config_option,
    )

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def settings_from(config: str) -> Settings:
    try:
        return load_settings(config, USUAL_TIMEOUT)
    except SettingsError as error:
        raise CannotRun(error) from None


def request_from(mode: Mode, config: str, **choices: Any) -> Request:
    try:
        return prepare_request(Request(mode, **choices), config)
    except SettingsError as error:
        raise CannotRun(error) from None
    except WrongAccount as error:
        raise click.BadParameter(str(error), param_hint="--user") from None
