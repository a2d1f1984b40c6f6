"""A packet filter's rules, in one form for nftables and iptables."""

from collections.abc import Iterable
from typing import Optional

from nodecheck.model.record import Record

UNREADABLE = "unreadable"  # a verdict that may be to accept or to drop


class Condition(Record):
    # One of: family, protocol, state, interface, source, destination, destination_type, port,
    # source_port, flags.
    field: str
    values: list[str]  # a range is `low-high`
    negated: bool = False


class Rule(Record):
    text: str
    conditions: list[Condition]
    verdict: str  # accept, drop, return, jump, goto or UNREADABLE; any other decides nothing
    target: str = ""
    opaque: bool = False  # it has a condition that is not understood here


def flags_condition(mask: Iterable[str], wanted: Iterable[str], negated: bool) -> Condition:
    """Whether the masked flags of a TCP packet are exactly those wanted."""
    return Condition("flags", [f"{'+'.join(mask)}/{'+'.join(wanted)}".lower()], negated)


class Chain(Record):
    rules: list[Rule]
    policy: str = ""  # of a chain that filters arriving packets
    # If it may see only some packets, those that it surely does.
    devices: Optional[list[str]] = None


class Table(Record):
    tool: str
    family: str
    name: str
    chains: dict[str, Chain]
