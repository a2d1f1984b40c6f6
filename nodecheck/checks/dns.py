"""The names that matter resolve, both ways. Nothing here blocks: DNS fails for a whole pool."""

import ipaddress

from nodecheck.condor import hosts
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, Why, answered
from nodecheck.probes.machine import Machine
from nodecheck.probes.network.collectors import Admission, Connection
from nodecheck.probes.network.name_servers import SLOW_SECONDS, NameServer, NameServers, is_troubled
from nodecheck.probes.network.names import COLLECTOR, LEARNT, OWN, SCHEDULER, Host, Lookup
from nodecheck.report import fail, ok, skip, unknown, warn
from nodecheck.text import advice, duration, listing, shell


@check("dns.servers")
def name_servers_answer(lookups: Each[Lookup], servers: Attempt[NameServers]) -> Findings:
    """Each name server answers, quickly, and as the others do.

    Every HTCondor program looks up its own host when it starts. With the first server dead each
    takes 10 s, and with all dead they hang, so that a working startd looks broken. A bad server
    that delays nothing only warns.
    """
    suffers = any(map(is_troubled, lookups.values()))
    if isinstance(servers, NoAnswer):
        quick = servers.why is Why.NOT_APPLICABLE
        yield ok("every lookup is answered quickly") if quick else unanswered(servers)
        return
    edit = "${EDITOR:-vi} /etc/resolv.conf"
    bad = [one for one in servers.servers if one.is_dead or one.seconds > SLOW_SECONDS]
    if bad:
        said = "; ".join(f"name server {one.address} {_trouble(one)}" for one in bad)
        effect = "hangs" if len(bad) == len(servers.servers) else "waits for it"
        remedy = advice("Mend the server or the path to it, or name another", edit)
        yield (
            fail(f"{said}, so every HTCondor program {effect}", remedy)
            if suffers
            else warn(said, remedy)
        )
    elif suffers and not servers.servers:
        yield fail("/etc/resolv.conf names no name server", advice("Name one", edit))
    elif suffers:
        partly = [f"{one.address} {one.complaint}" for one in servers.servers if one.complaint]
        slow = listing(name for name, lookup in lookups.items() if is_troubled(lookup))
        why = listing(partly) or "the servers answer; see the reverse zone and /etc/nsswitch.conf"
        yield warn(f"looking up {slow} is slow or fails: {why}", advice("Mend that", edit))
    for name in lookups:
        answers = {one.address: one.answers.get(name) for one in servers.servers}
        given = {server: answer for server, answer in answers.items() if answer is not None}
        if len({tuple(answer) for answer in given.values()}) > 1:
            views = "; ".join(f"{s} says {listing(a) or 'no such name'}" for s, a in given.items())
            yield warn(
                f"the name servers disagree on {name}: {views}", advice("Mend the stale one")
            )
    names = listing(one.address for one in servers.servers)
    yield ok(f"{names} answers") if names else skip("no name server is needed")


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
    if not isinstance(by_name, Lookup) or by_name.temporary:
        yield unknown(f"no name server answers for {name}")
        return
    local = {interface.address for interface in machine.interfaces}
    public = [one for one in by_name.addresses if not hosts.is_loopback(one)]
    if not public and not isinstance(servers, NoAnswer):  # /etc/hosts hides what others are told
        public = next(
            (one.answers[name] or [] for one in servers.servers if one.answers.get(name)), []
        )
    problems = []
    if not hosts.is_valid_name(name):
        problems.append(f"HTCondor will not look up {name}, for its characters")
    elif by_name.error:
        problems.append(f"{name} does not resolve")
    elif public and not local & set(public) and not config.text("TCP_FORWARDING_HOST"):
        problems.append(f"{name} resolves to {listing(public)}, which this node does not have")
    if isinstance(by_address, Lookup) and by_address.hosts and not hosts.is_loopback(address):
        problems += _reverse_problems(by_address.hosts[0], masked=name)
    if not problems:
        yield ok(f"{name} and {address} resolve to each other")
        return
    remedy = advice(f"In DNS, give {name} the address {address}, and a PTR record to match")
    pings = {} if isinstance(admissions, NoAnswer) else answered(admissions)
    if refusing := [entry for entry, one in pings.items() if one.identity and not one.authorised]:
        remedy += f"\n# Then run {RECONFIG} on the central manager, which remembers its refusal"
        yield fail(f"{problems[0]}, and the collector {refusing[0]} refuses this node", remedy)
    else:
        yield warn(problems[0], remedy)


def _reverse_problems(host: Host, masked: str = "") -> list[str]:
    if not host.names:
        return [f"{host.address} has no reverse (PTR) record"]
    if not host.confirmed and masked not in host.names:
        return [
            f"{host.address} has the reverse name {host.names[0]}, which does not resolve to it"
        ]
    return []


@check("dns.peers", behind=("dns.servers", "dns.hosts"))
def peers_resolve(config: Config, lookups: Each[Lookup], machine: Machine) -> Findings:
    """The collectors, CCB brokers, access points and `dns.peers` resolve, both ways.

    A missing reverse record warns: without one for the access point, jobs run as nobody unless
    TRUST_UID_DOMAIN is true. The evidence shows each peer's subnet and route.
    """
    peers = {n: one for n, one in lookups.items() if isinstance(one, NoAnswer) or one.role != OWN}
    resolved = {name: one for name, one in answered(peers).items() if one.hosts}
    routes = [
        f"{name} ({one.role}): {_way_to(host, machine)}"
        for name, one in resolved.items()
        for host in one.hosts
    ]
    yield (
        ok(f"{listing(resolved)} resolves", routes=routes) if resolved else skip("no peer is known")
    )
    has_collector = any(one.role == COLLECTOR for one in resolved.values())
    for name, lookup in peers.items():
        if isinstance(lookup, NoAnswer) or lookup.temporary:
            yield unknown(f"no name server answers for {name}")
            continue
        spare = lookup.role in (LEARNT, SCHEDULER) or (lookup.role == COLLECTOR and has_collector)
        verdict = warn if spare else fail
        if not hosts.is_valid_name(name) and not hosts.is_ip(name):
            remedy = advice("Use a name of letters, digits, dashes and inner dots")
            yield fail(f"HTCondor will not look up {name} ({lookup.role})", remedy)
        elif lookup.error:
            remedy = advice("Correct the name, or add it to DNS", shell("getent ahosts {}", name))
            yield verdict(f"{name} ({lookup.role}) does not resolve: {lookup.error}", remedy)
        elif not any(host.route.source for host in lookup.hosts) and lookup.role != COLLECTOR:
            remedy = advice("Add a route", shell("ip route get {}", lookup.addresses[0]))
            yield verdict(f"there is no route to {name} ({listing(lookup.addresses)})", remedy)
        for host in (host for host in lookup.hosts if host.route.source):
            for problem in [] if hosts.is_loopback(host.address) else _reverse_problems(host):
                trusts = config.flag("TRUST_UID_DOMAIN") or not config.is_set("UID_DOMAIN")
                effect = "" if trusts else ", so its jobs run as nobody"
                remedy = advice(f"In DNS, give {host.address} a PTR record for {name}")
                yield warn(f"{name} ({lookup.role}): {problem}{effect}", remedy)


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
    listed = {
        n: one for n, one in answered(lookups).items() if one.in_hosts_file and one.role != OWN
    }
    yield ok("/etc/hosts agrees with DNS" if listed else "/etc/hosts overrides no peer")
    by_address = {one.endpoint.host: one for one in answered(connections).values()}
    for name, lookup in listed.items():
        if isinstance(servers, NoAnswer):
            yield unanswered(servers)
            continue
        in_dns = [address for one in servers.servers for address in one.answers.get(name) or ()]
        tried = [by_address[one] for one in lookup.in_hosts_file if one in by_address]
        if not in_dns or set(in_dns) & set(lookup.in_hosts_file) or any(not t.error for t in tried):
            continue
        summary = (
            f"/etc/hosts gives {name} as {listing(lookup.in_hosts_file)}, and DNS as {in_dns[0]}"
        )
        drop = shell("sed -i.old {} /etc/hosts", rf"/\s{name.replace('.', '[.]')}\(\s\|$\)/Id")
        yield (fail if tried else warn)(summary, advice("Remove the line", drop, RECONFIG))
