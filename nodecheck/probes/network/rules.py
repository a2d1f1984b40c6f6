"""A packet filter's rules, in one form for nftables and iptables."""

from nodecheck.model.record import Record

UNREADABLE = "unreadable"  # a verdict that may be to accept or to drop


class Condition(Record):
    # One of: family, protocol, state, interface, source, destination, port, source_port.
    field: str
    values: list[str]  # a range is `low-high`
    negated: bool = False


class Rule(Record):
    text: str
    conditions: list[Condition]
    verdict: str  # accept, drop, return, jump, goto or UNREADABLE; any other decides nothing
    target: str = ""
    opaque: bool = False  # it has a condition that is not understood here


class Chain(Record):
    rules: list[Rule]
    policy: str = ""  # of a chain that filters arriving packets


class Table(Record):
    tool: str
    family: str
    name: str
    chains: dict[str, Chain]
