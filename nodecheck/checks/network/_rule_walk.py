"""Follows a packet through a firewall's rules."""

import ipaddress
import itertools
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from nodecheck.model.record import Record, replace
from nodecheck.probes.network.firewall import Firewall
from nodecheck.probes.network.rules import UNREADABLE, Condition, Rule, Table

_MAX_DEPTH = 16
_USUAL_SOURCE_PORT = 50000  # within every system's range for outgoing connections


class Packet(Record):
    source: str
    destination: str
    port: int
    interface: str
    source_port: int = _USUAL_SOURCE_PORT

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.source


def zone_of(packet: Packet, table: Table) -> str:
    """That of firewalld, whose chains send each packet to one. Zones by source come first."""
    for name in sorted((name for name in table.chains if "INPUT_ZONES" in name), reverse=True):
        for rule in table.chains[name].rules:
            zone = re.fullmatch(r"(?:filter_)?IN_([\w-]+)", rule.target)
            if zone and all(_holds(condition, packet) for condition in rule.conditions):
                return zone[1]
    return ""


def obstacles(firewall: Firewall, packet: Packet) -> Iterator[tuple[Table, str, Rule]]:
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
