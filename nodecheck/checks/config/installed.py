from nodecheck.checks import declaration
from nodecheck.checks._gaps import unanswered
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, Facts, NoAnswer, Why
from nodecheck.model.finding import NOT_INSTALLED, Finding, Status, fail, ok, unknown
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.report import area_of
from nodecheck.model.request import Mode, Request
from nodecheck.model.text import advice, last_words
from nodecheck.probes.condor.config import DumpFailure

_CODES = {
    NOT_INSTALLED: "Install HTCondor, or put its programs on PATH.",
    "broken": "Reinstall HTCondor's package.",
}
_INSTALL = advice("Install HTCondor, or put its programs on PATH")


def _say_it_is_absent(findings: dict[str, Finding], facts: Facts) -> dict[str, Finding]:
    """To a person whose checks were skipped for want of it. That neither passes nor fails."""
    config = facts.get(Config)
    is_absent = isinstance(config, NoAnswer) and config.why is Why.NOT_APPLICABLE
    if facts[Request].mode.periodic or not is_absent:
        return {}
    skipped = (id_ for id_, one in findings.items() if one.status is Status.SKIP and not one.code)
    if not any(area_of(id_) != "site" and declaration(id_).rests_on(Config) for id_ in skipped):
        return {}
    absence = unknown(NOT_INSTALLED, facts[Config].reason, _INSTALL)
    return {"config.installed": absence.blocking(NOTHING)}


@check("config.installed", _CODES, blocks=ALL, revises=_say_it_is_absent)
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
        return fail(NOT_INSTALLED, config.reason, _INSTALL)
    if isinstance(failure, DumpFailure) and failure.is_broken:
        summary = f"HTCondor's installation is broken: {last_words(failure.errors)}"
        note = "Reinstall HTCondor's package; this shows what is lacking"
        return fail("broken", summary, advice(note, "ldd $(command -v condor_config_val)"))
    return unanswered(config)
