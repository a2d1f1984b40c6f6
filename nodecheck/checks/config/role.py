from nodecheck.checks.config._next_start import at_next_start
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.finding import OTHER_ROLE, Finding, fail, ok
from nodecheck.model.kinds import ALL
from nodecheck.model.request import Request

_CODES = {
    "no-startd": "Add use ROLE : Execute to the configuration.",
    OTHER_ROLE: "Run nodecheck on an execute node. On this host, use nodecheck pool and why.",
}


@check("config.role", _CODES, blocks=ALL, behind=("daemons.startd",))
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
