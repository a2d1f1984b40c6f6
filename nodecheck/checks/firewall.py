"""The local firewall lets the schedd in: its rules are followed for one new connection."""

import ipaddress
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple, Optional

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
    or else from the collector's host. A rule that is not understood is taken to admit it. A
    firewall elsewhere cannot be seen from the node: use `nodecheck pool --reach`.
    """
    address = startd_address(config, daemons)
    if not address or address.brokered:
        yield skip("the node connects outward, through CCB" if address else "no address is known")
        return
    peers, _ = senders(lookups)
    yield (
        ok(f"no rule here drops port {address.endpoint.port}")
        if peers
        else skip("no peer is known")
    )
    for name, host in peers:
        interface = interface_of(host.route.source, machine)
        packet = Packet(host.address, host.route.source, address.endpoint.port, interface)
        for table in firewall.tables:
            if dropped := _dropped_by(table, packet):
                chain, rule = dropped
                summary = f"the firewall drops {name} on port {packet.port}: {rule}"
                yield warn(summary, _opening(table, chain, packet.port), table=table.name)


def _opening(table: Table, chain: str, port: int) -> str:
    if table.name == "inet firewalld":
        return f"firewall-cmd --permanent --add-port={port}/tcp\nfirewall-cmd --reload"
    if table.tool == "nft":
        command = shell("nft insert rule {} {} {}", *table.name.split(), chain)
        command += f" tcp dport {port} accept"
    else:
        command = f"{table.tool} -I INPUT -p tcp --dport {port} -j ACCEPT"
    return advice("Open the port, and put the same in the firewall's saved rules", command)


def _dropped_by(table: Table, packet: Packet) -> Optional[tuple[str, str]]:
    """The chain at which the packet enters, and the rule that drops it."""
    if table.name.split()[0] not in ("inet", "ip6" if ":" in packet.source else "ip"):
        return None
    for name, chain in table.chains.items():
        if chain.policy:
            rule = next(_decisions(table, name, packet, 0), None)
            if rule and rule.verdict == "drop":
                return name, rule.text
            if not rule and chain.policy == "drop":
                return name, f"chain {name} has policy drop, and no rule accepts it"
    return None


def _decisions(table: Table, chain: str, packet: Packet, depth: int) -> Iterator[Rule]:
    """The rules that would settle the packet's fate, in order. Doubt counts for the packet."""
    for rule in table.chains[chain].rules if chain in table.chains and depth < _MAX_DEPTH else ():
        if not all(
            _holds(condition, packet) for condition in rule.conditions if not _is_named(condition)
        ):
            continue
        if rule.verdict == "accept" or (rule.verdict == "drop" and not rule.opaque):
            yield rule
        elif rule.verdict in ("jump", "goto"):
            inner = _decisions(table, rule.target, packet, depth + 1)
            yield from (one for one in inner if one.verdict == "accept" or not rule.opaque)
        if rule.verdict in ("return", "goto") and (not rule.opaque or depth):
            return


def _is_named(condition: Condition) -> bool:
    return any(value.startswith("@") for value in condition.values)


def _holds(condition: Condition, packet: Packet) -> bool:
    if condition.field == "other-port":
        return False
    return any(_matches(condition.field, v, packet) for v in condition.values) != condition.negated


def _matches(field: str, value: str, packet: Packet) -> bool:
    if field == "port":
        bounds = [int(bound) for bound in re.findall(r"[0-9]{1,5}", value)]
        return bool(bounds) and bounds[0] <= packet.port <= bounds[-1]
    if field in ("source", "destination"):
        with suppress(ValueError, TypeError):
            address = ipaddress.ip_address(getattr(packet, field))
            first, dash, last = value.partition("-")
            if dash:
                return (
                    int(ipaddress.ip_address(first))
                    <= int(address)
                    <= int(ipaddress.ip_address(last))
                )
            return address in ipaddress.ip_network(value, strict=False)
        return False
    if field == "interface":
        return fnmatchcase(packet.interface.lower(), value.replace("+", "*"))
    return value in (("new",) if field == "state" else ("tcp", "6", "all"))
