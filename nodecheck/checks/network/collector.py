from nodecheck.checks._gaps import unanswered
from nodecheck.condor import hosts
from nodecheck.condor.knobs import RESTART_CONDOR, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, answered
from nodecheck.model.finding import fail, ok, skip, warn
from nodecheck.model.request import Mode, Request
from nodecheck.model.text import advice, listing, shell
from nodecheck.probes.network.collectors import Connection, Listener

_CODES = {
    "not-set": "Set CONDOR_HOST to the central manager.",
    "refused": "On the central manager, start HTCondor and open its port.",
    "not-running": "On the central manager, start the collector.",
    "no-route": "Add or mend the route, or start the host.",
    "dropped": "Open the port in the firewalls between here and there, or start the host.",
}
NAME_CHECKS = ("dns.servers", "dns.hosts", "dns.peers")
CONTACT_CHECKS = (*NAME_CHECKS, "network.collector", "network.credentials")
NONE_REACHED = skip("no collector is reached")


@check("network.collector", _CODES, behind=NAME_CHECKS)
def collector_is_reached(
    request: Request,
    config: Config,
    connections: Each[Connection],
    listeners: Attempt[Each[Listener]],
) -> Findings:
    """Each collector accepts a connection.

    A central outage must not close the pool, so this blocks nothing. One of several being away
    only warns.
    """
    if not hosts.addresses_in(config, "COLLECTOR_HOST"):
        remedy = config.advise_edit("CONDOR_HOST", "Set it to the central manager", RESTART_CONDOR)
        yield fail("not-set", "COLLECTOR_HOST and CONDOR_HOST name no collector", remedy)
    hollow = [entry for entry, one in answered(listeners).items() if not one.is_there]
    is_open = (entry for entry, one in answered(connections).items() if not one.error)
    reached = listing(entry for entry in is_open if entry not in hollow)
    yield ok(f"{reached} accepts connections") if reached else skip("its port is not fixed")
    for entry, connection in connections.items():
        if isinstance(connection, NoAnswer):
            if not reached:
                yield unanswered(connection)
        elif request.mode is Mode.PREFLIGHT and _is_ours(config, connection):
            yield ok(f"the collector {entry} is on this host, and starts with HTCondor")
        elif entry in hollow:
            summary = f"the port of {entry} is open, and no collector answers behind it"
            remedy = advice("On the central manager, run condor_on -collector, or see MasterLog")
            yield (warn if reached else fail)("not-running", summary, remedy).about(entry)
        elif connection.error:
            code, what, remedy = _why_not_reached(connection)
            summary = f"the collector {entry} ({connection.endpoint}) {what}"
            yield (warn if reached else fail)(code, summary, remedy).about(entry)


def _is_ours(config: Config, connection: Connection) -> bool:
    host = connection.endpoint.host
    is_here = hosts.is_loopback(host) or host == connection.route.source
    return is_here and "COLLECTOR" in config.daemons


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
