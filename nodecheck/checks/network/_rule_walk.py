"""Follows a packet through a firewall's rules."""

import ipaddress
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Optional

from nodecheck.model.record import Record, replace
from nodecheck.probes.network.firewall import Firewall
from nodecheck.probes.network.rules import UNREADABLE, Chain, Condition, Rule, Table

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
    """Each chain that may drop the packet, with the rule that does; an opaque one, if in doubt."""
    families = ("inet", "netdev", "bridge", "ip6" if packet.is_ipv6 else "ip")
    for table in (table for table in firewall.tables if table.family in families):
        for name, chain in table.chains.items():
            if chain.policy and (rule := _obstacle(table, name, packet)):
                # The packet may come through another device first, such as a bond's or a bridge's.
                surely_passes = chain.devices is None or packet.interface in chain.devices
                yield table, name, rule if surely_passes else replace(rule, opaque=True)


def _obstacle(table: Table, chain: str, packet: Packet) -> Optional[Rule]:
    policy = table.chains[chain].policy
    by_policy = Rule(f"chain {chain} has policy {policy}", [], policy)
    met = list(_rules_met(table, chain, packet, 0))
    endings = [by_policy if rule.verdict == "return" else rule for rule in met if rule.verdict]
    verdicts = {rule.verdict for rule in endings}
    if verdicts == {"accept"}:
        return None
    if verdicts == {"drop"}:
        return replace(endings[-1], opaque=False)
    doubtful = [rule for rule in met if rule.opaque]
    return next((rule for rule in doubtful if rule.verdict != endings[-1].verdict), doubtful[0])


def _rules_met(table: Table, chain: str, packet: Packet, depth: int) -> Iterator[Rule]:
    """Each that may end the packet's way through the chain, however the opaque ones turn out.

    One with no verdict ends nothing, and is where the way forks.
    """
    if depth > _MAX_DEPTH:
        yield Rule(f"chain {chain} is nested too deeply", [], UNREADABLE, opaque=True)
        return
    for rule in table.chains.get(chain, Chain([])).rules:
        if not all(_holds(condition, packet) for condition in rule.conditions):
            continue
        goes_on = rule.opaque
        if rule.verdict in ("jump", "goto"):
            if rule.opaque:
                yield replace(rule, verdict="")
            for inner in _rules_met(table, rule.target, packet, depth + 1):
                comes_back = inner.verdict == "return" and rule.verdict == "jump"
                goes_on |= comes_back
                yield replace(inner, verdict="") if comes_back else inner
        elif rule.verdict == UNREADABLE:
            yield replace(rule, opaque=True)
        elif rule.verdict in ("accept", "drop", "return"):
            yield rule
        else:
            continue
        if not goes_on:
            return
    yield Rule("", [], "return")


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
    if field == "flags":  # a connection begins with SYN alone
        mask, wanted = (set(names.split("+")) for names in value.split("/"))
        is_tested = bool(mask & {"syn", "all"})
        return wanted - {"", "0", "none"} == ({"syn"} if is_tested else set())
    if field == "destination_type":
        return value == "local"
    if field == "family":
        return value == ("ipv6" if packet.is_ipv6 else "ipv4")
    return value in (("new",) if field == "state" else ("tcp", "6", "all"))


def _is_within(address: str, network_or_range: str) -> bool:
    try:
        bounds = [ipaddress.ip_network(end, strict=False) for end in network_or_range.split("-")]
        return int(bounds[0][0]) <= int(ipaddress.ip_address(address)) <= int(bounds[-1][-1])
    except ValueError:
        return False
