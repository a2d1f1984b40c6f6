"""The node can reach its pool, and advertises an address that the pool can use."""

import ipaddress
import re

from nodecheck.checks.peers import interface_of, senders, startd_address
from nodecheck.condor import hosts
from nodecheck.condor.knobs import Config
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, answered
from nodecheck.probes.logs import DaemonLogs
from nodecheck.probes.machine import Machine
from nodecheck.probes.network.collectors import Admission, CollectorView, Connection
from nodecheck.probes.network.names import Lookup
from nodecheck.probes.processes import Daemons
from nodecheck.report import ALL, NOTHING, Finding, fail, ok, skip, unknown, warn
from nodecheck.text import advice, duration, listing, shell

_RESTART = "systemctl restart condor"
_HOST_ONLY = r"(docker|virbr|br-[0-9a-f]{12}|cni|podman|lx[cd]br|incusbr|flannel|vboxnet|vmnet).*"
_NAMES = ("dns.servers", "dns.hosts", "dns.peers")
_CONTACT = (*_NAMES, "network.collector", "network.credentials")
_NOT_PROVED = "whether connections get in shows only from outside: nodecheck pool --reach"


@check("network.address", blocks=ALL)
def address_is_routable(
    config: Config,
    daemons: Attempt[Daemons],
    machine: Machine,
    connections: Each[Connection],
    lookups: Attempt[Each[Lookup]],
) -> Finding:
    """The advertised address is one that peers can route to.

    HTCondor picks it without looking at routes, so a container bridge can win. The node is then
    matched in every cycle, never runs the job, and logs nothing. Only loopback and host-only
    bridges block jobs, since another interface may have a route that cannot be seen from here.
    """
    if not (address := startd_address(config, daemons)):
        return unknown("HTCondor has chosen no address")
    if address.brokered:
        return ok("peers reach the startd through CCB, so its address need not be routable")
    if forwarder := config.text("TCP_FORWARDING_HOST"):
        return skip(f"peers connect to {forwarder}; {_NOT_PROVED}")
    host, interface = address.endpoint.host, interface_of(address.endpoint.host, machine)
    routes = [one.route for one in answered(connections).values()]
    sources = [r.source for r in routes + [h.route for _, h in senders(lookups)[0]] if r.source]
    advertised = {endpoint.host for endpoint in address.endpoints}
    local_pool = all(
        one.endpoint.host == one.route.source or hosts.is_loopback(one.endpoint.host)
        for one in answered(connections).values()
    )
    if interface and (advertised & set(sources) or (sources and local_pool)):
        return ok(f"{address.endpoint} on {interface} is routed to the pool; {_NOT_PROVED}")
    chosen = config.is_set("NETWORK_INTERFACE")
    says = f"the startd advertises {host}" + f", by {config.cite('NETWORK_INTERFACE')}" * chosen
    line = f"NETWORK_INTERFACE = {sources[0] if sources else '*'}"
    remedy = config.advise_setting(line, "Name the address that reaches the pool", _RESTART)
    if not interface and not hosts.is_loopback(host):
        if chosen and ipaddress.ip_address(host).is_global:  # perhaps a cloud's floating address
            return warn(f"{says}, which only NAT could bring to this node", remedy)
        return fail(f"{says}, which this node does not have", remedy).blocking(NOTHING)
    if not sources:
        return unknown(f"no route to the pool to compare {host} with").explained_by(
            *_NAMES, "network.collector"
        )
    if hosts.is_loopback(host) or re.fullmatch(_HOST_ONLY, interface):
        return fail(f"{says}, on {interface or 'lo'}, which no other host can reach", remedy)
    if interface in (interface_of(source, machine) for source in sources):
        return ok(f"{address.endpoint} is on {interface}, which leads to the pool; {_NOT_PROVED}")
    summary = f"{says} on {interface}, but the route to the pool leaves from {sources[0]}"
    verdict = warn if config.is_set("PRIVATE_NETWORK_NAME") else fail
    return verdict(summary, remedy).blocking(NOTHING)


@check("network.collector", behind=_NAMES)
def collector_is_reached(config: Config, connections: Each[Connection]) -> Findings:
    """Each collector accepts a connection.

    A central outage must not close the pool, so this blocks nothing. One of several being away
    only warns.
    """
    if not config.words("COLLECTOR_HOST") or config.text("COLLECTOR_HOST").startswith(":"):
        remedy = config.advise_edit(
            "CONDOR_HOST", "Set CONDOR_HOST to the central manager", _RESTART
        )
        yield fail("COLLECTOR_HOST and CONDOR_HOST name no collector", remedy)
    reached = [entry for entry, one in answered(connections).items() if not one.error]
    yield (
        ok(f"{listing(reached)} accepts connections") if reached else skip("its port is not fixed")
    )
    for entry, connection in connections.items():
        if isinstance(connection, NoAnswer):
            if not reached:
                yield unanswered(connection)
        elif connection.error:
            what, remedy = _why_not_reached(connection)
            yield (warn if reached else fail)(
                f"the collector {entry} ({connection.endpoint}) {what}", remedy
            )


def _why_not_reached(connection: Connection) -> tuple[str, str]:
    host, port = connection.endpoint
    if connection.error == "ECONNREFUSED":
        note = f"On the central manager, start HTCondor and open port {port}"
        return "refused the connection: the host is up, and nothing listens", advice(note)
    route = shell("ip route get {}", host)
    if connection.error in ("ENETUNREACH", "EHOSTUNREACH"):
        return "has no route to it, or is down", advice("Mend the route, or start the host", route)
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
    running = not isinstance(daemons, NoAnswer) and daemons.startd
    settled = running and not isinstance(logs, NoAnswer) and not logs.updates_fail
    for entry, admission in admissions.items():
        if isinstance(admission, NoAnswer):
            yield unanswered(admission)
        elif admission.authorised:
            yield ok(f"{entry} accepts this node as {admission.identity}")
        elif admission.identity:
            note = "On the central manager, make ALLOW_ADVERTISE_STARTD cover that name from here"
            yield fail(
                f"{entry} knows this node as {admission.identity}, and it is not authorised",
                advice(note),
            )
        else:
            note = "In /etc/condor, put a token in tokens.d or the pool's key in passwords.d"
            summary = f"{entry} cannot authenticate this node: it has no token or key that works"
            if settled:
                yield warn(f"{summary}; the startd will drop out when it restarts", advice(note))
            else:
                yield fail(summary, advice(note, _RESTART), said=admission.complaint)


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
    young = daemons.time - daemons.startd.started < grace_seconds + (
        config.number("UPDATE_OFFSET") or 0
    )
    remedy = advice(
        "The startd's log says what becomes of its updates",
        shell("tail {}", config.text("STARTD_LOG")),
    )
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


@check("network.allow")
def access_points_are_allowed(
    config: Config, lookups: Attempt[Each[Lookup]], logs: Attempt[DaemonLogs]
) -> Findings:
    """ALLOW_DAEMON and DENY_DAEMON do not shut out an access point.

    Match passwords, which are on by default, bypass both lists. So this reports a list only when
    they are off here, or when the startd's log shows that it refused a claim.
    """
    allow, deny = (_list_knob(config, kind) for kind in ("ALLOW", "DENY"))

    def opening(address: str) -> str:
        if hosts.covers(config.words(deny), address, ()):
            return config.advise_edit(deny, f"Take {address} out of {deny}")
        note = "Let it in, or turn on SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION on both sides"
        return config.advise_setting(f"{allow} = $({allow}) */{address}", note)

    last_change = max(config.changed.values(), default=0)
    for claim in () if isinstance(logs, NoAnswer) else logs.refused_claims:
        if claim.time >= int(last_change):
            summary = f"the startd refused a claim from {claim.message}: see {config.cite(allow)}"
            yield fail(summary, opening(claim.message))
    if config.flag("SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION", True):
        yield ok("match passwords are on here, and no claim has been refused")
        return
    peers, known = senders(lookups)
    yield (
        ok(f"{allow} admits {listing(n for n, _ in peers)}") if peers else skip("no peer is known")
    )
    for name, host in peers:
        names = [name, *host.confirmed]
        denied = hosts.covers(
            (one for one in config.words(deny) if "@" not in one), host.address, names
        )
        if denied or not hosts.covers(config.words(allow), host.address, names):
            culprit = config.cite(deny if denied else allow)
            summary = f"match passwords are off, and {culprit} shuts out {name}"
            yield (fail if known else warn)(summary, opening(host.address))


def _list_knob(config: Config, kind: str) -> str:
    choices = (
        f"{kind}_DAEMON_STARTD",
        f"{kind}_DAEMON",
        f"{kind}_DEFAULT_STARTD",
        f"{kind}_DEFAULT",
    )
    return next(filter(config.text, choices), f"{kind}_DAEMON")


def _none_reached() -> Finding:
    return skip("no collector is reached")
