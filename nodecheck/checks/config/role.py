from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.facts import Facts, fact_in
from nodecheck.model.finding import OTHER_ROLE, Finding, fail, ok, skip, unknown
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.report import area_of
from nodecheck.model.request import Mode, Request
from nodecheck.model.text import advice
from nodecheck.probes.condor.processes import Daemons

_CODES = {
    "no-startd": "Add use ROLE : Execute to the configuration.",
    OTHER_ROLE: "Run nodecheck on an execute node. On this host, use nodecheck pool and why.",
}
_OF_ANY_HOST = ("site", "mounts", "dns")  # they mean something there, to whoever asks for them


def _say_what_the_host_is(findings: dict[str, Finding], facts: Facts) -> dict[str, Finding]:
    """To a person on one that was never meant to run jobs. It neither passes nor fails."""
    request, config = facts[Request], fact_in(facts, Config({}))
    is_a_worker = config.runs_startd or fact_in(facts, Daemons(0)).startd
    if request.mode.periodic or is_a_worker or not config.has_another_role:
        return {}
    served = ("batch", *_OF_ANY_HOST) if request.only else ("batch",)
    if not (pointless := [id_ for id_ in findings if area_of(id_) not in served]):
        return {}
    summary = (
        "this is an access point or a central manager, and no execute node."
        " The commands for it are nodecheck pool and nodecheck why JOB"
    )
    note = "To check an execute node, run nodecheck there. To see them all from here"
    role = unknown(OTHER_ROLE, summary, advice(note, "nodecheck pool")).blocking(NOTHING)
    skipped = skip("this host is no execute node").blocking(NOTHING)
    return dict.fromkeys(pointless, skipped) | {"config.role": role}


@check("config.role", _CODES, blocks=ALL, behind=("daemons.startd",), revises=_say_what_the_host_is)
def is_an_execute_node(request: Request, config: Config) -> Finding:
    """DAEMON_LIST has the startd.

    An access point or a central manager without one has no fault. There this check is unknown, and
    only the batch checks count.
    """
    if config.runs_startd:
        return ok("DAEMON_LIST has the startd")
    remedy = config.advise_setting("use ROLE : Execute", "Make this an execute node")
    summary = f"no startd is in {config.cite('DAEMON_LIST')}"
    return at_next_start(request, fail("no-startd", summary, remedy).about("DAEMON_LIST"))


def at_next_start(request: Request, finding: Finding) -> Finding:
    """A fault that only the next start will meet does not close a node that is running."""
    return finding if request.mode is Mode.PREFLIGHT else finding.blocking(NOTHING)
