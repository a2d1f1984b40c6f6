import ipaddress
import itertools
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from nodecheck.checks._peers import interface_of, senders, startd_address
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each
from nodecheck.model.finding import ok, skip, warn
from nodecheck.model.record import Record, replace
from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.host.machine import Machine
from nodecheck.probes.network.firewall import Firewall
from nodecheck.probes.network.names import Lookup
from nodecheck.probes.network.rules import UNREADABLE, Condition, Rule, Table

_MAX_DEPTH = 16
_PANIC_TABLE = "firewalld_policy_drop"
_USUAL_SOURCE_PORT = 50000  # within every system's range for outgoing connections
_CODES = {
    "drops": "Open the startd's port, and save the rule.",
    "panic": "End firewalld's panic mode, which drops every packet.",
}


class Packet(Record):
    source: str
    destination: str
    port: int
    interface: str
    source_port: int = _USUAL_SOURCE_PORT

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.source


@check("network.firewall", _CODES, needs_root=True)
def firewall_admits_the_schedd(
    firewall: Firewall,
    config: Config,
    daemons: Attempt[Daemons],
    machine: Machine,
    lookups: Attempt[Each[Lookup]],
) -> Findings:
    """No local firewall rule drops a connection from an access point to the startd.

    The rules of nftables and iptables are followed for a connection from each known access point,
    or else from the collector's host. If a rule that is not understood might admit it, the check
    is skipped. A firewall elsewhere cannot be seen from the node: use `nodecheck pool --reach`.
    """
    address, peers = startd_address(config, daemons), senders(lookups).hosts
    if config.text("CCB_ADDRESS") or not address or not peers:
        yield skip("the node connects outward, by CCB" if address and peers else "no peer is known")
        return
    port, doubtful = address.endpoint.port, ""
    for name, peer in peers:
        ours = peer.route.source
        packet = Packet(peer.address, ours, port, interface_of(ours, machine))
        for table, chain, rule in _obstacles(firewall, packet):
            if rule.opaque:
                doubtful = rule.text
            elif table.name == _PANIC_TABLE:
                summary = "firewalld is in panic mode, and drops every packet"
                yield warn("panic", summary, "firewall-cmd --panic-off")
            else:
                summary = f"the firewall drops {name} on port {port}: {rule.text}"
                finding = warn("drops", summary, _opening(table, chain, port))
                yield finding.about(name).noting(table=f"{table.family} {table.name}")
    if doubtful:
        yield skip(f"whether port {port} is open depends on the rule {doubtful}")
    else:
        yield ok(f"no rule here drops port {port}")


def _opening(table: Table, chain: str, port: int) -> str:
    if table.name == "firewalld":
        return f"firewall-cmd --permanent --add-port={port}/tcp\nfirewall-cmd --reload"
    if table.tool == "nft":
        command = shell(
            f"nft insert rule {{}} {{}} {{}} tcp dport {port} accept",
            table.family,
            table.name,
            chain,
        )
    else:
        command = f"{table.tool} -I INPUT -p tcp --dport {port} -j ACCEPT"
    return advice("Open the port, and put the same in the firewall's saved rules", command)


def _obstacles(firewall: Firewall, packet: Packet) -> Iterator[tuple[Table, str, Rule]]:
    """Each chain that may drop the packet, with the rule that does or an earlier one in doubt."""
    families = ("inet", "ip6" if packet.is_ipv6 else "ip")
    for table in (table for table in firewall.tables if table.family in families):
        for name, chain in table.chains.items():
            if chain.policy:
                policy = Rule(f"chain {name} has policy {chain.policy}", [], chain.policy)
                doubt = None
                for rule in itertools.chain(_decisions(table, name, packet, 0), [policy]):
                    if not rule.opaque or rule.verdict == UNREADABLE:
                        break
                    doubt = doubt or rule
                if rule.verdict != "accept":
                    yield table, name, doubt or rule


def _decisions(table: Table, chain: str, packet: Packet, depth: int) -> Iterator[Rule]:
    """The rules that would settle the packet's fate, in order. Doubt counts for the packet."""
    if chain not in table.chains or depth > _MAX_DEPTH:
        return
    for rule in table.chains[chain].rules:
        if not all(_holds(condition, packet) for condition in rule.conditions):
            continue
        if rule.verdict in ("accept", UNREADABLE) or (rule.verdict == "drop" and not rule.opaque):
            yield rule
        elif rule.verdict in ("jump", "goto"):
            for inner in _decisions(table, rule.target, packet, depth + 1):
                if inner.verdict != "drop" or not rule.opaque:
                    yield replace(inner, opaque=inner.opaque or rule.opaque)
        if rule.verdict in ("return", "goto") and (not rule.opaque or depth):
            return


def _holds(condition: Condition, packet: Packet) -> bool:
    matches = any(_matches(condition.field, value, packet) for value in condition.values)
    return matches != condition.negated


def _matches(field: str, value: str, packet: Packet) -> bool:
    if field in ("port", "source_port"):
        bounds = [int(bound) for bound in re.findall(r"[0-9]{1,5}", value)]
        return bool(bounds) and bounds[0] <= getattr(packet, field) <= bounds[-1]
    if field in ("source", "destination"):
        return _is_within(getattr(packet, field), value)
    if field == "interface":
        return fnmatchcase(packet.interface.lower(), value)
    if field == "family":
        return value == ("ipv6" if packet.is_ipv6 else "ipv4")
    return value in (("new",) if field == "state" else ("tcp", "6", "all"))


def _is_within(address: str, network_or_range: str) -> bool:
    try:
        bounds = [ipaddress.ip_network(end, strict=False) for end in network_or_range.split("-")]
        return int(bounds[0][0]) <= int(ipaddress.ip_address(address)) <= int(bounds[-1][-1])
    except ValueError:
        return False
