from nodecheck.checks._gaps import unanswered
from nodecheck.checks.network._contact import NAME_CHECKS
from nodecheck.condor import hosts
from nodecheck.condor.knobs import RESTART_CONDOR, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each, NoAnswer, answered
from nodecheck.model.finding import fail, ok, skip, warn
from nodecheck.model.text import advice, listing, shell
from nodecheck.probes.network.collectors import Connection

_CODES = {
    "not-set": "Set CONDOR_HOST to the central manager.",
    "refused": "On the central manager, start HTCondor and open its port.",
    "no-route": "Add or mend the route, or start the host.",
    "dropped": "Open the port in the firewalls between here and there, or start the host.",
}


@check("network.collector", _CODES, behind=NAME_CHECKS)
def collector_is_reached(config: Config, connections: Each[Connection]) -> Findings:
    """Each collector accepts a connection.

    A central outage must not close the pool, so this blocks nothing. One of several being away
    only warns.
    """
    if not hosts.addresses_in(config, "COLLECTOR_HOST"):
        remedy = config.advise_edit("CONDOR_HOST", "Set it to the central manager", RESTART_CONDOR)
        yield fail("not-set", "COLLECTOR_HOST and CONDOR_HOST name no collector", remedy)
    reached = listing(entry for entry, one in answered(connections).items() if not one.error)
    yield ok(f"{reached} accepts connections") if reached else skip("its port is not fixed")
    for entry, connection in connections.items():
        if isinstance(connection, NoAnswer):
            if not reached:
                yield unanswered(connection)
        elif connection.error:
            code, what, remedy = _why_not_reached(connection)
            summary = f"the collector {entry} ({connection.endpoint}) {what}"
            yield (warn if reached else fail)(code, summary, remedy).about(entry)


def _why_not_reached(connection: Connection) -> tuple[str, str, str]:
    """The code, the words and the remedy."""
    port, route = connection.endpoint.port, shell("ip route get {}", connection.endpoint.host)
    if connection.error == "ECONNREFUSED":
        what = "refused the connection: the host is up, and nothing listens"
        note = f"On the central manager, start HTCondor and open port {port}"
        return "refused", what, advice(note)
    if not connection.route.source:
        what = "cannot be reached: this node has no route to it"
        return "no-route", what, advice("Add one", "ip route")
    if connection.error in ("ENETUNREACH", "EHOSTUNREACH"):
        what = "cannot be reached: no route leads to it, or it is down"
        return "no-route", what, advice("Mend the route, or start the host", route)
    what = "does not answer: a firewall drops the packets, or it is down"
    note = f"Open port {port} in the firewalls between here and there, or start the host"
    return "dropped", what, advice(note, route)
