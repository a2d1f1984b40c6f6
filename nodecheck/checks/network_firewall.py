"""The local firewall lets the schedd in: its rules are followed for one new connection."""

import ipaddress
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from nodecheck.checks.peers import interface_of, senders, startd_address
from nodecheck.condor.knobs import Config
from nodecheck.engine.check import Findings, check
from nodecheck.engine.probe import Attempt, Each
from nodecheck.probes.machine import Machine
from nodecheck.probes.network.firewall import Condition, Firewall, Rule, Table
from nodecheck.probes.network.names import Lookup
from nodecheck.probes.processes import Daemons
from nodecheck.report import ok, skip, warn
from nodecheck.text import advice, shell

_MAX_DEPTH = 16


class Packet(NamedTuple):
    source: str
    destination: str
    port: int
    interface: str


@check("network.firewall", needs_root=True)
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
    for name, (source, _, _, route) in peers:
        packet = Packet(source, route.source, port, interface_of(route.source, machine))
        for table, chain, rule in _fates(firewall, packet):
            if rule.verdict == "drop":
                summary = f"the firewall drops {name} on port {port}: {rule.text}"
                yield warn(summary, _opening(table, chain, port), table=table.name)
            elif rule.opaque:
                doubtful = rule.text
    if doubtful:
        yield skip(f"whether port {port} is open depends on the rule {doubtful}")
    else:
        yield ok(f"no rule here drops port {port}")


def _opening(table: Table, chain: str, port: int) -> str:
    if table.name == "inet firewalld":
        return f"firewall-cmd --permanent --add-port={port}/tcp\nfirewall-cmd --reload"
    if table.tool == "nft":
        command = shell(
            f"nft insert rule {{}} {{}} {{}} tcp dport {port} accept", *table.name.split(), chain
        )
    else:
        command = f"{table.tool} -I INPUT -p tcp --dport {port} -j ACCEPT"
    return advice("Open the port, and put the same in the firewall's saved rules", command)


def _fates(firewall: Firewall, packet: Packet) -> Iterator[tuple[Table, str, Rule]]:
    """Each chain at which the packet enters, with the rule that decides it there."""
    families = ("inet", "ip6" if ":" in packet.source else "ip")
    for table in (table for table in firewall.tables if table.name.split()[0] in families):
        for name, chain in table.chains.items():
            if chain.policy:
                policy = Rule(f"chain {name} has policy {chain.policy}", [], chain.policy)
                rule = next(_decisions(table, name, packet, 0), policy)
                if not (rule.opaque and _drops_nothing(table)):
                    yield table, name, rule


def _drops_nothing(table: Table) -> bool:
    chains = table.chains.values()
    return "drop" not in (
        word for c in chains for word in (c.policy, *(r.verdict for r in c.rules))
    )


def _decisions(table: Table, chain: str, packet: Packet, depth: int) -> Iterator[Rule]:
    """The rules that would settle the packet's fate, in order. Doubt counts for the packet."""
    if chain not in table.chains or depth > _MAX_DEPTH:
        return
    for rule in table.chains[chain].rules:
        if not all(_holds(condition, packet) for condition in rule.conditions):
            continue
        if rule.verdict == "accept" or (rule.verdict == "drop" and not rule.opaque):
            yield rule
        elif rule.verdict in ("jump", "goto"):
            for inner in _decisions(table, rule.target, packet, depth + 1):
                if inner.verdict == "accept" or not rule.opaque:
                    yield inner._replace(opaque=inner.opaque or rule.opaque)
        if rule.verdict in ("return", "goto") and (not rule.opaque or depth):
            return


def _holds(condition: Condition, packet: Packet) -> bool:
    field, values, negated = condition
    if field == "unrelated":
        return False
    if any(value.startswith("@") for value in values):  # a named set, which makes its rule opaque
        return True
    return any(_matches(field, value, packet) for value in values) != negated


def _matches(field: str, value: str, packet: Packet) -> bool:
    if field == "port":
        bounds = [int(bound) for bound in re.findall(r"[0-9]{1,5}", value)]
        return bool(bounds) and bounds[0] <= packet.port <= bounds[-1]
    if field in ("source", "destination"):
        return _is_within(getattr(packet, field), value)
    if field == "interface":
        return fnmatchcase(packet.interface.lower(), value.replace("+", "*"))
    return value in (("new",) if field == "state" else ("tcp", "6", "all"))


def _is_within(address: str, network_or_range: str) -> bool:
    try:
        bounds = [ipaddress.ip_network(end, strict=False) for end in network_or_range.split("-")]
        return int(bounds[0][0]) <= int(ipaddress.ip_address(address)) <= int(bounds[-1][-1])
    except ValueError:
        return False
