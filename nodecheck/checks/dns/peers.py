import ipaddress
from collections.abc import Callable

from nodecheck.condor import hosts
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each, NoAnswer, answered
from nodecheck.model.finding import Finding, fail, ok, skip, unknown, warn
from nodecheck.model.text import advice, listing, shell
from nodecheck.probes.host.machine import Machine
from nodecheck.probes.network.names import COLLECTOR, LEARNT, SCHEDULER, Host, Lookup

REVERSE_CODES = {
    "no-reverse": "In DNS, give the address a PTR record.",
    "wrong-reverse": "In DNS, make the PTR record and the name's address agree.",
}
_CODES = {
    "invalid-name": "Use a name of letters, digits, dashes and inner dots.",
    "no-address": "Correct the name, or add it to DNS.",
    "no-route": "Add a route to that host.",
    **REVERSE_CODES,
}


@check("dns.peers", _CODES, behind=("dns.servers", "dns.hosts"))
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
    spare_roles = [LEARNT, SCHEDULER]
    if any(lookup.role == COLLECTOR for lookup in resolved.values()):
        spare_roles.append(COLLECTOR)
    for name, lookup in peers.items():
        if isinstance(lookup, NoAnswer) or lookup.temporary:
            yield unknown("unavailable", f"no name server answers for {name}").about(name)
        else:
            verdict = warn if lookup.role in spare_roles else fail
            problems = _peer_problems(config, name, lookup, verdict)
            yield from (problem.about(name) for problem in problems)


def _peer_problems(
    config: Config, name: str, lookup: Lookup, verdict: Callable[[str, str, str], Finding]
) -> Findings:
    peer = f"{name} ({lookup.role})"
    routed = [host for host in lookup.hosts if host.route.source]
    if not hosts.is_valid_name(name) and not hosts.is_ip(name):
        remedy = advice("Use a name of letters, digits, dashes and inner dots")
        yield verdict("invalid-name", f"HTCondor will not look up {peer}", remedy)
    elif lookup.error:
        remedy = advice("Correct the name, or add it to DNS", shell("getent ahosts {}", name))
        yield verdict("no-address", f"{peer} does not resolve: {lookup.error}", remedy)
    elif not routed and lookup.role != COLLECTOR:  # network.collector tells that
        remedy = advice("Add a route", shell("ip route get {}", lookup.addresses[0]))
        summary = f"there is no route to {peer} at {listing(lookup.addresses)}"
        yield verdict("no-route", summary, remedy)
    goes_by_name = hosts.runs_jobs_as_owners(config) and not config.flag("TRUST_UID_DOMAIN")
    effect = ", so its jobs run as user nobody" if goes_by_name else ""
    for host in routed:
        remedy = advice(f"In DNS, give {host.address} a PTR record for {name}")
        for code, what in reverse_problems(host):
            yield warn(code, f"{peer}: {what}{effect}", remedy)


def _way_to(host: Host, machine: Machine) -> str:
    own = next((one for one in machine.interfaces if one.address == host.route.source), None)
    if not own:
        return f"{host.address}, {host.route.error or 'no route'}"
    subnet = ipaddress.ip_network(f"{own.address}/{own.prefix}", strict=False)
    place = "on" if ipaddress.ip_address(host.address) in subnet else "through a router, outside"
    return f"{host.address}, {place} this node's subnet {subnet}, from {own.address} on {own.name}"


def reverse_problems(host: Host, masked: str = "") -> list[tuple[str, str]]:
    """Each as its code and its words."""
    if hosts.is_loopback(host.address) or host.confirmed or masked in host.names:
        return []
    if not host.names:
        return [("no-reverse", f"{host.address} has no reverse (PTR) record")]
    wrong = f"{host.address} has the reverse name {host.names[0]}, which does not resolve to it"
    return [("wrong-reverse", wrong)]
