"""`nodecheck list` and `nodecheck explain`."""

import click

from nodecheck.checks import catalogue, known_selector
from nodecheck.cli.options import config_option, format_option, settings_from
from nodecheck.cli.terminal import show
from nodecheck.model.request import is_selected
from nodecheck.outputs import catalogue as pages


@click.command("list")
@format_option("text", "json", "markdown")
@config_option
def list_checks(form: str, config: str) -> None:
    """List the checks, and the jobs that each one blocks."""
    render = {"text": pages.table, "json": pages.as_json, "markdown": pages.reference}[form]
    show(render(catalogue().values(), settings_from(config)))


@click.command()
@click.argument("check_id", metavar="ID")
@config_option
def explain(check_id: str, config: str) -> None:
    """Say what a check, or each of an area, is for, and how it can fail."""
    if check_id.startswith("pool."):
        raise click.UsageError("pool.* entries are no checks; docs/access-point.md describes them")
    try:
        wanted = [known_selector(check_id.partition(":")[0])]  # as NodeCheckCode has it
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="ID") from None
    settings = settings_from(config)
    chosen = (check for check in catalogue().values() if is_selected(check.id, wanted, ()))
    show(pages.explanations(chosen, settings))
