"""`nodecheck list` and `nodecheck explain`."""

import os

import click

from nodecheck.checks import catalogue, known_selector
from nodecheck.cli.options import config_option, format_option, settings_from
from nodecheck.cli.terminal import show, show_error
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import NoAnswer, known
from nodecheck.model.record import replace
from nodecheck.model.request import Request, is_selected
from nodecheck.model.settings import Settings
from nodecheck.outputs import catalogue as pages
from nodecheck.outputs.site_policy import SitePolicy, site_policies
from nodecheck.probes.site.scripts import SiteScripts


@click.command("list")
@format_option("text", "json", "markdown")
@config_option
def list_checks(form: str, config: str) -> None:
    """List the checks, and the jobs that each one blocks."""
    settings, checks = settings_from(config), catalogue().values()
    if form == "markdown":
        show(pages.reference(checks, settings))
    else:
        show((pages.as_json if form == "json" else pages.table)(checks, settings, _sites(settings)))


@click.command()
@click.argument("check_id", metavar="ID")
@config_option
def explain(check_id: str, config: str) -> None:
    """Say what a check, or each of an area, is for, and how it can fail."""
    if check_id.startswith("pool."):
        raise click.UsageError("pool.* entries are no checks; reference/pool-rules.md has them")
    try:
        wanted = [known_selector(check_id.partition(":")[0])]  # as NodeCheckCode has it
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="ID") from None
    settings = settings_from(config)
    chosen = (check for check in catalogue().values() if is_selected(check.id, wanted, ()))
    sites = (site for site in _sites(settings) if is_selected(site.id, wanted, ()))
    show(pages.explanations(chosen, settings, sites))


def _sites(settings: Settings) -> list[SitePolicy]:
    request = Request(settings=settings, host=os.uname().nodename)
    scripts = gather({SiteScripts}, [request], request.timeout)[SiteScripts]
    if isinstance(scripts, NoAnswer):
        show_error(f"The scripts are left out: {scripts.reason}")
    found = known(scripts, SiteScripts({}))
    shared = {f"site.{name}": found.policy_of(name, settings) for name in found.namesakes}
    in_force = replace(settings, checks={**settings.checks, **shared})
    return site_policies(replace(request, settings=in_force), found.paths)
