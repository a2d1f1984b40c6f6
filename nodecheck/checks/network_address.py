"""Access points can address the startd, and are let in."""

import ipaddress
import re
from typing import Optional

from nodecheck.checks.peers import interface_of, senders, startd_address
from nodecheck.condor import hosts
from nodecheck.condor.addresses import parse_address
from nodecheck.condor.knobs import RESTART_CONDOR, Config
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, answered, known
from nodecheck.probes.logs import DaemonLogs
from nodecheck.probes.machine import Machine
from nodecheck.probes.network.collectors import Connection
from nodecheck.probes.network.names import Lookup
from nodecheck.probes.processes import Daemons
from nodecheck.probes.startd import Slots
from nodecheck.report import ALL, NOTHING, Finding, fail, ok, skip, unknown, warn
from nodecheck.text import listing

_HOST_ONLY = r"(docker|virbr|br-[0-9a-f]{12}|cni|podman|lx[cd]br|incusbr|flannel|vboxnet|vmnet).*"
_PHYSICAL = r"(en|eth|em|ib|bond|team|p\d).*"
_NO_CONTACT = ("dns.servers", "dns.hosts", "dns.peers", "network.collector")
_NOT_PROVED = "whether connections get in shows only from outside: nodecheck pool --reach"


@check("network.address", blocks=ALL)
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
        return unknown("HTCondor has chosen no address")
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
    return _off_the_route(config, host, interface, next(iter(sources), None))


def _is_here(address: str, machine: Machine) -> bool:
    return hosts.is_loopback(address) or bool(interface_of(address, machine))


def _through_ccb(config: Config, slots: Slots) -> Finding:
    published = parse_address(slots.machine.text("MyAddress"))
    if not published:
        return skip("CCB is configured, and no startd tells whether it works")
    if published.brokered:
        return ok("peers reach the startd through CCB, so its address need not be routable")
    summary = f"the startd has not registered with the broker in {config.cite('CCB_ADDRESS')}"
    remedy = config.advise_edit(
        "CCB_ADDRESS", "Unless it has only just started, mend the broker or this"
    )
    return warn(summary, remedy).explained_by(*_NO_CONTACT, "network.credentials")


def _off_the_route(config: Config, host: str, interface: str, source: Optional[str]) -> Finding:
    chosen = config.is_set("NETWORK_INTERFACE")
    says = f"the startd advertises {host}"
    if chosen:
        says += f", by {config.cite('NETWORK_INTERFACE')}"
    note = "Name the address that reaches the pool. The restart ends running jobs"
    remedy = config.advise_setting(f"NETWORK_INTERFACE = {source or '*'}", note, RESTART_CONDOR)
    is_public = hosts.is_ip(host) and ipaddress.ip_address(host).is_global
    if not interface and chosen and is_public:  # perhaps a cloud's floating address
        return warn(f"{says}, which only NAT could bring to this node", remedy)
    if not interface:
        return fail(f"{says}, which this node does not have", remedy).blocking(NOTHING)
    if not source:
        return unknown(f"no route to the pool to compare {host} with").explained_by(*_NO_CONTACT)
    if interface == "lo" or re.fullmatch(_HOST_ONLY, interface):
        return fail(f"{says}, on {interface}, which no other host can reach", remedy)
    meant = (chosen and re.fullmatch(_PHYSICAL, interface)) or config.is_set("PRIVATE_NETWORK_NAME")
    summary = f"{says} on {interface}, but the route to the pool leaves from {source}"
    return (warn if is_public or meant else fail)(summary, remedy).blocking(NOTHING)


@check("network.allow")
def access_points_are_allowed(
    config: Config, lookups: Attempt[Each[Lookup]], logs: Attempt[DaemonLogs]
) -> Findings:
    """ALLOW_DAEMON and DENY_DAEMON do not shut out an access point.

    Match passwords, which are on by default, bypass both lists. So this reports a list only when
    they are off here, or when the startd's log shows that it refused a claim.
    """
    allow, deny = _list_knob(config, "ALLOW"), _list_knob(config, "DENY")
    last_change = int(max(config.changed.values(), default=0))
    for when, address in known(logs, DaemonLogs([])).refused_claims:
        if when >= last_change:
            summary = f"the startd refused a claim from {address}: see {config.cite(allow)}"
            yield fail(summary, _letting_in(config, address))
    if config.flag("SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION", True):
        all_well = ok("match passwords are on here, and no claim has been refused")
        yield unanswered(logs) if isinstance(logs, NoAnswer) else all_well
        return
    peers = senders(lookups)
    admitted = listing(name for name, _ in peers.hosts)
    yield ok(f"{allow} admits {admitted}") if admitted else skip("no peer is known")
    denied_hosts = [entry for entry in config.words(deny) if "@" not in entry]
    for name, host in peers.hosts:
        names = [name, *host.confirmed]
        denied = hosts.covers(denied_hosts, host.address, names)
        if denied or not hosts.covers(config.words(allow), host.address, names):
            culprit = config.cite(deny if denied else allow)
            summary = f"match passwords are off, and {culprit} shuts out {name}"
            yield (fail if peers.certain else warn)(summary, _letting_in(config, host.address))


def _letting_in(config: Config, address: str) -> str:
    allow, deny = _list_knob(config, "ALLOW"), _list_knob(config, "DENY")
    if hosts.covers(config.words(deny), address, ()):
        return config.advise_edit(deny, f"Take {address} out of {deny}")
    note = "Let it in, or turn on SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION on both sides"
    return config.advise_setting(f"{allow} = $({allow}) condor@*/{address}", note)


def _list_knob(config: Config, kind: str) -> str:
    """The first that is defined is the one that the startd uses."""
    legacy = ["WRITE"] if config.flag("LEGACY_ALLOW_SEMANTICS") else []
    levels = ("DAEMON", *legacy, "DEFAULT")
    choices = (f"{kind}_{level}{own}" for level in levels for own in ("_STARTD", ""))
    return next(filter(config.text, choices), f"{kind}_DAEMON")
