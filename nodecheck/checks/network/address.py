import ipaddress
import re
from typing import Optional

from nodecheck.checks._peers import interface_of, senders, startd_address
from nodecheck.condor import hosts
from nodecheck.condor.addresses import parse_address
from nodecheck.condor.knobs import RESTART_CONDOR, Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, Each, answered, known
from nodecheck.model.finding import Finding, fail, ok, skip, unknown, warn
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.machine import Machine
from nodecheck.probes.network.collectors import Connection
from nodecheck.probes.network.names import Lookup

_HOST_ONLY = r"(docker|virbr|br-[0-9a-f]{12}|podman|lx[cd]br|incusbr|vboxnet|vmnet).*"
_PHYSICAL = r"(en|eth|em|ib|bond|team|p\d).*"
_NO_CONTACT = ("dns.servers", "dns.hosts", "dns.peers", "network.collector")
_NOT_PROVED = "whether connections get in shows only from outside: nodecheck pool --reach"
_CODES = {
    "host-only": "Set NETWORK_INTERFACE to an address that the pool reaches. Restart HTCondor.",
    "off-route": "Unless it is meant, set NETWORK_INTERFACE to the address that reaches the pool.",
    "not-ours": "Set NETWORK_INTERFACE to an address of this node, and restart HTCondor.",
    "needs-nat": "Unless NAT brings that address here, set NETWORK_INTERFACE to a local one.",
    "ccb-unregistered": "Mend the broker, or CCB_ADDRESS.",
}


@check("network.address", _CODES, blocks=ALL)
def address_is_routable(
    config: Config,
    daemons: Attempt[Daemons],
    slots: Attempt[Slots],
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
        return unknown("unavailable", "HTCondor has chosen no address")
    if config.text("CCB_ADDRESS"):
        return _through_ccb(config, known(slots, Slots([])))
    if forwarder := config.text("TCP_FORWARDING_HOST"):
        return skip(f"peers connect to {forwarder}; {_NOT_PROVED}")
    ways = {one.endpoint.host: one.route.source for one in answered(connections).values()}
    ways.update((host.address, host.route.source) for _, host in senders(lookups).hosts)
    sources = [source for peer, source in ways.items() if source and not _is_here(peer, machine)]
    host = address.endpoint.host
    interface = interface_of(host, machine) or ("lo" if hosts.is_loopback(host) else "")
    if interface and ways and all(_is_here(peer, machine) for peer in ways):
        return ok(f"the pool is on this host, where {host} works; {_NOT_PROVED}")
    advertised = {interface_of(endpoint.host, machine) for endpoint in address.endpoints} - {""}
    if advertised & {interface_of(source, machine) for source in sources}:
        return ok(f"{address.endpoint} on {interface} is routed to the pool; {_NOT_PROVED}")
    finding = _off_the_route(config, host, interface, next(iter(sources), None))
    # A bridge is known by its name alone, and a claim shows that someone does reach it.
    return finding.blocking(NOTHING) if known(slots, Slots([])).busy else finding


def _is_here(address: str, machine: Machine) -> bool:
    return hosts.is_loopback(address) or bool(interface_of(address, machine))


def _through_ccb(config: Config, slots: Slots) -> Finding:
    published = parse_address(slots.machine.text("MyAddress"))
    if not published:
        return skip("CCB is configured, and no startd tells whether it works")
    if published.brokered:
        return ok("peers reach the startd through CCB, so its address need not be routable")
    summary = f"the startd has not registered with the broker in {config.cite('CCB_ADDRESS')}"
    note = "Unless it has only just started, mend the broker or this"
    remedy = config.advise_edit("CCB_ADDRESS", note)
    finding = warn("ccb-unregistered", summary, remedy)
    return finding.explained_by(*_NO_CONTACT, "network.credentials")


def _off_the_route(config: Config, host: str, interface: str, source: Optional[str]) -> Finding:
    chosen = config.is_set("NETWORK_INTERFACE")
    says = f"the startd advertises {host}"
    if chosen:
        says += f", by {config.cite('NETWORK_INTERFACE')}"
    note = "Name the address that reaches the pool. The restart ends running jobs"
    remedy = config.advise_setting(f"NETWORK_INTERFACE = {source or '*'}", note, RESTART_CONDOR)
    is_public = hosts.is_ip(host) and ipaddress.ip_address(host).is_global
    if not interface and chosen and is_public:  # perhaps a cloud's floating address
        summary = f"{says}, which only NAT could bring to this node"
        return warn("needs-nat", summary, remedy).about(host)
    if not interface:
        summary = f"{says}, which this node does not have"
        return fail("not-ours", summary, remedy).about(host).blocking(NOTHING)
    if not source:
        summary = f"no route to the pool to compare {host} with"
        return unknown("unavailable", summary).explained_by(*_NO_CONTACT)
    if interface == "lo" or re.fullmatch(_HOST_ONLY, interface):
        summary = f"{says}, on {interface}, which no other host can reach"
        return fail("host-only", summary, remedy).about(host)
    meant = (chosen and re.fullmatch(_PHYSICAL, interface)) or config.is_set("PRIVATE_NETWORK_NAME")
    summary = f"{says} on {interface}, but the route to the pool leaves from {source}"
    verdict = warn if is_public or meant else fail
    return verdict("off-route", summary, remedy).about(host).blocking(NOTHING)
