"""HTCondor is installed, and its configuration can be read and means what it says."""

from nodecheck.condor.knobs import Config
from nodecheck.engine.check import check, unanswered
from nodecheck.engine.probe import Attempt, NoAnswer
from nodecheck.report import ALL, Finding, fail, ok, unknown
from nodecheck.request import Mode, Request
from nodecheck.text import advice, listing


@check("config.settings")
def settings_are_valid(request: Request) -> Finding:
    """nodecheck's own settings are valid.

    With bad settings, the hook and the agent run on the defaults and say so here. Other commands
    stop with the same message.
    """
    if request.settings_error:
        remedy = advice("Mend the file; this tells when it is right", "nodecheck list")
        return unknown(f"running on the defaults: {request.settings_error}", remedy)
    return ok(f"read {listing(request.settings.files)}" if request.settings.files else "defaults")


@check("config.installed", blocks=ALL)
def htcondor_is_installed(request: Request, config: Attempt[Config]) -> Finding:
    """HTCondor is installed.

    Its absence fails `preflight`. A manual run skips what needs HTCondor and checks the rest.
    """
    if not isinstance(config, NoAnswer):
        return ok(f"HTCondor {config.text('CONDOR_VERSION')} in {config.tools}")
    if "config.installed" in config.behind and request.mode is Mode.PREFLIGHT:
        return fail(config.reason, advice("Install HTCondor, or put its programs on PATH"))
    return unanswered(config)


@check("config.syntax", blocks=ALL)
def configuration_parses(config: Attempt[Config]) -> Finding:
    """HTCondor can read its configuration.

    Running daemons outlive a broken file, but each job's starter reads it afresh and dies.
    """
    if not isinstance(config, NoAnswer):
        source = f"; the startd told the knobs of {listing(config.unreadable, 2)}"
        return ok(f"{config.main_file} parses" + (source if config.unreadable else ""))
    if "config.syntax" in config.behind:
        remedy = advice("Mend that line; this tells when it is right", "condor_config_val LOG")
        return fail(config.reason, remedy)
    return unanswered(config)
