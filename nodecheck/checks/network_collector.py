"""The node can reach its collectors, and they accept it. Nothing here blocks."""

from nodecheck.condor import hosts
from nodecheck.condor.knobs import RESTART_CONDOR, Config
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, answered, known
from nodecheck.probes.logs import DaemonLogs
from nodecheck.probes.network.collectors import Admission, CollectorView, Connection
from nodecheck.probes.processes import Daemons
from nodecheck.report import Finding, fail, ok, skip, warn
from nodecheck.text import advice, duration, listing, shell

_NAMES = ("dns.servers", "dns.hosts", "dns.peers")
_CONTACT = (*_NAMES, "network.collector", "network.credentials")


@check("network.collector", behind=_NAMES)
def collector_is_reached(config: Config, connections: Each[Connection]) -> Findings:
    """Each collector accepts a connection.

    A central outage must not close the pool, so this blocks nothing. One of several being away
    only warns.
    """
    if not hosts.addresses_in(config, "COLLECTOR_HOST"):
        remedy = config.advise_edit("CONDOR_HOST", "Set it to the central manager", RESTART_CONDOR)
        yield fail("COLLECTOR_HOST and CONDOR_HOST name no collector", remedy)
    reached = listing(entry for entry, one in answered(connections).items() if not one.error)
    yield ok(f"{reached} accepts connections") if reached else skip("its port is not fixed")
    for entry, connection in connections.items():
        if isinstance(connection, NoAnswer):
            if not reached:
                yield unanswered(connection)
        elif connection.error:
            what, remedy = _why_not_reached(connection)
            summary = f"the collector {entry} ({connection.endpoint}) {what}"
            yield (warn if reached else fail)(summary, remedy)


def _why_not_reached(connection: Connection) -> tuple[str, str]:
    host, port = connection.endpoint
    if connection.error == "ECONNREFUSED":
        note = f"On the central manager, start HTCondor and open port {port}"
        return "refused the connection: the host is up, and nothing listens", advice(note)
    route = shell("ip route get {}", host)
    if not connection.route.source:
        return "cannot be reached: this node has no route to it", advice("Add one", "ip route")
    if connection.error in ("ENETUNREACH", "EHOSTUNREACH"):
        return "cannot be reached: no route leads to it, or it is down", advice(
            "Mend the route, or start the host", route
        )
    note = f"Open port {port} in the firewalls between here and there, or start the host"
    return "does not answer: a firewall drops the packets, or it is down", advice(note, route)


@check("network.credentials", behind=(*_NAMES, "dns.own", "network.collector"), needs_root=True)
def collector_accepts_the_node(
    admissions: Each[Admission], daemons: Attempt[Daemons], logs: Attempt[DaemonLogs]
) -> Findings:
    """Each collector authenticates this node, and lets it advertise a startd.

    A token or the pool's key is enough. If they vanish after the start, the startd carries on with
    its session, so that only warns. The master asks for a token after any refusal, which misleads.
    """
    yield _none_reached()
    running = known(daemons, Daemons(0)).startd
    settled = running and not isinstance(logs, NoAnswer) and not logs.updates_fail
    for entry, admission in admissions.items():
        if isinstance(admission, NoAnswer):
            yield unanswered(admission)
        elif admission.authorised:
            yield ok(f"{entry} accepts this node as {admission.identity}")
        elif admission.identity:
            note = "On the central manager, make ALLOW_ADVERTISE_STARTD cover that name from here"
            summary = f"{entry} knows this node as {admission.identity}, and it is not authorised"
            yield fail(summary, advice(note))
        else:
            note = "In /etc/condor, put a token in tokens.d or the pool's key in passwords.d"
            summary = f"{entry} cannot authenticate this node: it has no token or key that works"
            if settled:
                yield warn(f"{summary}; the startd will drop out when it restarts", advice(note))
            else:
                yield fail(summary, advice(note, RESTART_CONDOR), said=admission.complaint)


@check("network.ad", behind=(*_CONTACT, "daemons.startd", "daemons.shared_port", "disk.log"))
def collector_has_a_fresh_ad(
    config: Config, daemons: Daemons, views: Each[CollectorView], *, grace_seconds: float = 30
) -> Findings:
    """Each collector holds a fresh ad of this node.

    Only a manual run asks, because the question costs the collector a search of every slot.
    """
    yield _none_reached()
    if not daemons.startd:
        yield skip("no startd is known to run")
        return
    longest = 2 * (config.number("UPDATE_INTERVAL") or 300) + grace_seconds
    first_update = daemons.startd.started + (config.number("UPDATE_OFFSET") or 0)
    young = daemons.time < first_update + grace_seconds
    log = shell("tail {}", config.text("STARTD_LOG"))
    remedy = advice("The startd's log says what becomes of its updates", log)
    for entry, view in views.items():
        if isinstance(view, NoAnswer):
            yield unanswered(view)
        elif view.asked_for_ad and view.ad_age is not None and view.ad_age <= longest:
            yield ok(f"{entry} heard from this node {duration(view.ad_age)} ago")
        elif not view.asked_for_ad or young:
            yield skip("the startd has only just started" if young else "only a manual run asks")
        elif view.ad_age is None:
            yield fail(f"{entry} has no ad of this node", remedy)
        else:
            yield fail(f"{entry} last heard from this node {duration(view.ad_age)} ago", remedy)


@check("network.clock", behind=_CONTACT, needs_root=True)
def clock_agrees(views: Each[CollectorView], *, seconds: float = 120) -> Findings:
    """The clock agrees with the collector's.

    Short jobs run even so, but tokens, certificates and leases depend on it.
    """
    yield _none_reached()
    for entry, view in views.items():
        if isinstance(view, NoAnswer):
            yield unanswered(view)
        elif view.ahead_seconds is None:
            yield skip(f"{entry} does not tell its time")
        elif abs(view.ahead_seconds) <= seconds:
            yield ok(f"the clock is within {seconds:g} s of {entry}")
        else:
            way = "behind" if view.ahead_seconds > 0 else "ahead of"
            remedy = advice("Synchronise whichever is wrong", "timedatectl set-ntp true")
            yield warn(f"the clock is {duration(abs(view.ahead_seconds))} {way} {entry}", remedy)


def _none_reached() -> Finding:
    return skip("no collector is reached")
