"""A person may run nodecheck on a host that was never meant to run jobs."""

from nodecheck.checks import declaration
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Facts, NoAnswer, Why, known
from nodecheck.model.finding import NOT_INSTALLED, OTHER_ROLE, Finding, Status, skip, unknown
from nodecheck.model.kinds import NOTHING
from nodecheck.model.report import area_of
from nodecheck.model.request import Request
from nodecheck.model.text import advice
from nodecheck.probes.condor.processes import Daemons
from nodecheck.verdict.evidence import rests_on

_INSTALLED_CHECK, _ROLE_CHECK = "config.installed", "config.role"
_OF_ANY_HOST = ("site", "mounts", "dns")  # they mean something there, to whoever asks for them


def for_this_host(findings: dict[str, Finding], facts: Facts) -> dict[str, Finding]:
    """Such a host neither passes nor fails: one finding says what it is."""
    request, config = facts[Request], facts.get(Config)
    if request.mode.periodic:
        return findings
    if isinstance(config, NoAnswer) and config.why is Why.NOT_APPLICABLE:
        return _without_htcondor(findings, config.reason)
    has_a_startd = known(facts.get(Daemons, Daemons(0)), Daemons(0)).startd
    is_no_worker = isinstance(config, Config) and config.has_another_role and not config.runs_startd
    if is_no_worker and not has_a_startd:
        return _in_another_role(findings, request)
    return findings


def _without_htcondor(findings: dict[str, Finding], reason: str) -> dict[str, Finding]:
    skipped = (id_ for id_, one in findings.items() if one.status is Status.SKIP and not one.code)
    if not any(area_of(id_) != "site" and rests_on(declaration(id_), Config) for id_ in skipped):
        return findings
    remedy = advice("Install HTCondor, or put its programs on PATH")
    return findings | {_INSTALLED_CHECK: unknown(NOT_INSTALLED, reason, remedy).blocking(NOTHING)}


def _in_another_role(findings: dict[str, Finding], request: Request) -> dict[str, Finding]:
    served = ("batch", *_OF_ANY_HOST) if request.only else ("batch",)
    if not (pointless := [id_ for id_ in findings if area_of(id_) not in served]):
        return findings
    summary = (
        "this is an access point or a central manager, and no execute node."
        " The commands for it are nodecheck pool and nodecheck why JOB"
    )
    note = "To check an execute node, run nodecheck there. To see them all from here"
    role = unknown(OTHER_ROLE, summary, advice(note, "nodecheck pool")).blocking(NOTHING)
    skipped = skip("this host is no execute node").blocking(NOTHING)
    return findings | dict.fromkeys(pointless, skipped) | {_ROLE_CHECK: role}
