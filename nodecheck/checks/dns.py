"""The names that matter resolve, both ways. Nothing here blocks: DNS fails for a whole pool."""

import ipaddress
from collections.abc import Callable

from nodecheck.checks.peers import interface_of
from nodecheck.condor import hosts
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, Why, answered, known
from nodecheck.probes.machine import Machine
from nodecheck.probes.network.collectors import Admission, Connection
from nodecheck.probes.network.name_servers import SLOW_SECONDS, NameServer, NameServers, is_troubled
from nodecheck.probes.network.names import COLLECTOR, LEARNT, OWN, SCHEDULER, Host, Lookup
from nodecheck.report import Finding, fail, ok, skip, unknown, warn
from nodecheck.text import advice, duration, listing, shell


@check("dns.servers")
def name_servers_answer(lookups: Each[Lookup], servers: Attempt[NameServers]) -> Findings:
    """Each name server answers, quickly, and as the others do.

    Every HTCondor program looks up its own host when it starts. With the first server dead each
    takes 10 s, and with all dead they hang, so that a working startd looks broken. A bad server
    that delays nothing only warns.
    """
    if isinstance(servers, NoAnswer):
        quick = servers.why is Why.NOT_APPLICABLE
        yield ok("every lookup is answered quickly") if quick else unanswered(servers)
        return
    addresses = listing(server.address for server in servers.servers)
    yield ok(f"{addresses} answers") if addresses else skip("no name server is needed")
    troubled = listing(name for name, lookup in lookups.items() if is_troubled(lookup))
    yield from _bad_servers(servers.servers, troubled)
    for name in lookups:
        yield from _disagreement(name, servers.servers)


def _bad_servers(servers: list[NameServer], troubled: str) -> Findings:
    """`troubled` lists the names that the system's resolver was slow or failed to find."""
    edit = "${EDITOR:-vi} /etc/resolv.conf"
    bad = [server for server in servers if server.is_dead or server.seconds > SLOW_SECONDS]
    if bad:
        said = "; ".join(f"name server {server.address} {_trouble(server)}" for server in bad)
        effect = "every HTCondor program " + ("hangs" if bad == servers else "waits for it")
        remedy = advice("Mend the server or the path to it, or name another", edit)
        yield fail(f"{said}, so {effect}", remedy) if troubled else warn(said, remedy)
    elif troubled and not servers:
        yield fail("/etc/resolv.conf names no name server", advice("Name one", edit))
    elif troubled:
        partly = listing(f"{one.address} {one.complaint}" for one in servers if one.complaint)
        why = partly or "the servers answer; see the reverse zone and /etc/nsswitch.conf"
        yield warn(f"looking up {troubled} is slow or fails: {why}", advice("Mend that", edit))


def _disagreement(name: str, servers: list[NameServer]) -> Findings:
    answers = ((server.address, server.answers.get(name)) for server in servers)
    said = {who: listing(answer) or "no such name" for who, answer in answers if answer is not None}
    if len(set(said.values())) > 1:
        views = "; ".join(f"{who} says {what}" for who, what in said.items())
        yield warn(f"the name servers disagree on {name}: {views}", advice("Mend the stale one"))


def _trouble(server: NameServer) -> str:
    return server.complaint if server.is_dead else f"takes {duration(server.seconds)}"


@check("dns.own", behind=("dns.servers",))
def own_name_resolves(
    config: Config,
    lookups: Each[Lookup],
    machine: Machine,
    servers: Attempt[NameServers],
    admissions: Attempt[Each[Admission]],
) -> Findings:
    """This node's name gives its address, and its address gives its name.

    A pool that authorises by token does not need that, so it warns. It fails when a collector
    refuses the node, as one that authorises by a wildcard name will. The name mapping to 127.0.1.1
    is no fault: HTCondor takes its address from the interfaces.
    """
    name, address = hosts.own_name(config).lower(), config.text("IP_ADDRESS")
    by_name, by_address = lookups.get(name), lookups.get(address)
    if not isinstance(by_name, Lookup) or by_name.temporary or isinstance(by_address, NoAnswer):
        yield unknown(f"no name server answers for {name} or {address}")
        return
    problems = _forward_problems(name, by_name, machine, known(servers, NameServers([])))
    if config.text("TCP_FORWARDING_HOST"):  # then its name may well be another host's address
        problems = problems if by_name.error else []
    if by_address and by_address.hosts:
        problems += _reverse_problems(by_address.hosts[0], masked=name)
    if not problems:
        yield ok(f"{name} and {address} resolve to each other")
        return
    remedy = advice(f"In DNS, give {name} the address {address}, and a PTR record to match")
    pings = answered(admissions)
    if refusing := [entry for entry, one in pings.items() if one.identity and not one.authorised]:
        remedy += f"\n# Then run {RECONFIG} on the central manager, which remembers its refusal"
        yield fail(f"{problems[0]}, and the collector {refusing[0]} refuses this node", remedy)
    else:
        yield warn(problems[0], remedy)


def _forward_problems(name: str, found: Lookup, machine: Machine, dns: NameServers) -> list[str]:
    if not hosts.is_valid_name(name):
        return [f"HTCondor will not look up {name}, for its characters"]
    if found.error:
        return [f"{name} does not resolve"]
    public = [address for address in found.addresses if not hosts.is_loopback(address)]
    public = public or dns.addresses_of(name)  # /etc/hosts can hide what others are told
    if public and not any(interface_of(address, machine) for address in public):
        return [f"{name} resolves to {listing(public)}, which this node does not have"]
    return []


def _reverse_problems(host: Host, masked: str = "") -> list[str]:
    if hosts.is_loopback(host.address) or host.confirmed or masked in host.names:
        return []
    if not host.names:
        return [f"{host.address} has no reverse (PTR) record"]
    return [f"{host.address} has the reverse name {host.names[0]}, which does not resolve to it"]


@check("dns.peers", behind=("dns.servers", "dns.hosts"))
def peers_resolve(config: Config, lookups: Each[Lookup], machine: Machine) -> Findings:
    """The collectors, CCB brokers, access points and `dns.peers` resolve, both ways.

    A missing reverse record warns: without one for the access point, jobs run as nobody unless
    TRUST_UID_DOMAIN is true. The evidence shows each peer's subnet and route.
    """
    own = (hosts.own_name(config).lower(), config.text("IP_ADDRESS"))
    peers = {name: lookup for name, lookup in lookups.items() if name not in own}
    resolved = {name: lookup for name, lookup in answered(peers).items() if lookup.hosts}
    routes = [
        f"{name} ({lookup.role}): {_way_to(host, machine)}"
        for name, lookup in resolved.items()
        for host in lookup.hosts
    ]
    yield ok(f"{listing(resolved)} resolves", routes=routes) if routes else skip("no peer is known")
    has_collector = any(lookup.role == COLLECTOR for lookup in resolved.values())
    for name, lookup in peers.items():
        if isinstance(lookup, NoAnswer) or lookup.temporary:
            yield unknown(f"no name server answers for {name}")
        else:
            spare = lookup.role in (LEARNT, SCHEDULER) or (
                lookup.role == COLLECTOR and has_collector
            )
            yield from _peer_problems(config, name, lookup, warn if spare else fail)


def _peer_problems(
    config: Config, name: str, lookup: Lookup, verdict: Callable[[str, str], Finding]
) -> Findings:
    peer = f"{name} ({lookup.role})"
    routed = [host for host in lookup.hosts if host.route.source]
    if not hosts.is_valid_name(name) and not hosts.is_ip(name):
        remedy = advice("Use a name of letters, digits, dashes and inner dots")
        yield verdict(f"HTCondor will not look up {peer}", remedy)
    elif lookup.error:
        remedy = advice("Correct the name, or add it to DNS", shell("getent ahosts {}", name))
        yield verdict(f"{peer} does not resolve: {lookup.error}", remedy)
    elif not routed and lookup.role != COLLECTOR:  # network.collector tells that
        remedy = advice("Add a route", shell("ip route get {}", lookup.addresses[0]))
        yield verdict(f"there is no route to {peer} at {listing(lookup.addresses)}", remedy)
    goes_by_name = hosts.runs_jobs_as_owners(config) and not config.flag("TRUST_UID_DOMAIN")
    effect = ", so its jobs run as nobody" if goes_by_name else ""
    for host in routed:
        remedy = advice(f"In DNS, give {host.address} a PTR record for {name}")
        yield from (warn(f"{peer}: {one}{effect}", remedy) for one in _reverse_problems(host))


def _way_to(host: Host, machine: Machine) -> str:
    own = next((one for one in machine.interfaces if one.address == host.route.source), None)
    if not own:
        return f"{host.address}, {host.route.error or 'no route'}"
    subnet = ipaddress.ip_network(f"{own.address}/{own.prefix}", strict=False)
    place = "on" if ipaddress.ip_address(host.address) in subnet else "through a router, outside"
    return f"{host.address}, {place} this node's subnet {subnet}, from {own.address} on {own.name}"


@check("dns.hosts", behind=("dns.servers",))
def hosts_file_agrees(
    lookups: Each[Lookup], servers: Attempt[NameServers], connections: Each[Connection]
) -> Findings:
    """/etc/hosts does not contradict DNS.

    The file wins. A collector that answers at the file's address is no fault; one that does not
    fails.
    """
    peers = {name: one for name, one in answered(lookups).items() if one.role != OWN}
    listed = {name: one.in_hosts_file for name, one in peers.items() if one.in_hosts_file}
    yield ok("/etc/hosts agrees with DNS" if listed else "/etc/hosts overrides no peer")
    if isinstance(servers, NoAnswer):
        yield from [unanswered(servers)] if listed else ()
        return
    errors = {one.endpoint.host: one.error for one in answered(connections).values()}
    for name, in_file in listed.items():
        in_dns = servers.addresses_of(name)
        tried = [errors[address] for address in in_file if address in errors]
        if in_dns and set(in_dns).isdisjoint(in_file) and all(tried):
            summary = f"/etc/hosts gives {name} as {listing(in_file)}, and DNS as {in_dns[0]}"
            word = rf"s/\s{name.replace('.', '[.]')}(\s|$)/\1/I"
            remedy = advice("Take the name out", shell("sed -Ei.old {} /etc/hosts", word), RECONFIG)
            yield (fail if tried else warn)(summary, remedy)
