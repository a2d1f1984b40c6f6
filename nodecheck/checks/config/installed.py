from nodecheck.checks._gaps import unanswered
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import NOT_INSTALLED, Finding, fail, ok
from nodecheck.model.kinds import ALL
from nodecheck.model.request import Mode, Request
from nodecheck.model.text import advice, last_words
from nodecheck.probes.condor.config import DumpFailure

_CODES = {
    NOT_INSTALLED: "Install HTCondor, or put its programs on PATH.",
    "broken": "Reinstall HTCondor's package.",
}


@check("config.installed", _CODES, blocks=ALL)
def htcondor_is_installed(
    request: Request, config: Attempt[Config], failure: Attempt[DumpFailure]
) -> Finding:
    """HTCondor is installed, and its programs load.

    Its absence fails `preflight`. In a manual run it is unknown, and the checks that need no
    HTCondor still run.
    """
    if not isinstance(config, NoAnswer):
        return ok(f"HTCondor {config.text('CONDOR_VERSION')} in {config.tools}")
    is_absent = isinstance(failure, DumpFailure) and not failure.installed
    if is_absent and request.mode is Mode.PREFLIGHT:
        remedy = advice("Install HTCondor, or put its programs on PATH")
        return fail(NOT_INSTALLED, config.reason, remedy)
    if isinstance(failure, DumpFailure) and failure.is_broken:
        remedy = advice(
            "Reinstall HTCondor's package; this shows what is lacking",
            "ldd $(command -v condor_config_val)",
        )
        return fail(
            "broken", f"HTCondor's installation is broken: {last_words(failure.errors)}", remedy
        )
    return unanswered(config)
