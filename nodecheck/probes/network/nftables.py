"""Reads what `nft --json list ruleset` prints. The format is in libnftables-json(5)."""

import json
import re
from collections.abc import Iterator
from typing import Any, Optional

from nodecheck.probes.network.rules import (
    UNREADABLE,
    Chain,
    Condition,
    Rule,
    Table,
    flags_condition,
)

_ARRIVAL_HOOKS = ("ingress", "prerouting", "input")
_VERDICTS = ("accept", "drop", "reject", "return", "jump", "goto")
_HARMLESS = ("counter", "log", "continue", "mangle", "notrack")
_MAY_DECIDE = ("vmap", "xt", "queue", "fwd", "synproxy", "tproxy")
_HARMLESS_TARGETS = ("LOG", "NFLOG", "MARK", "CONNMARK", "CT", "NOTRACK", "TCPMSS", "CHECKSUM")
_FLAG_NAMES = {"fin", "syn", "rst", "psh", "ack", "urg", "ecn", "cwr", "all", "0"}
_LISTED_RULE = r"(?m)^\t\t((?:.*\{\n(?:\t\t\t.*\n)*)?.*) # handle ([0-9]+)$"
_FIELDS = {
    **dict.fromkeys(("tcp dport", "th dport"), "port"),
    **dict.fromkeys(("tcp sport", "th sport"), "source_port"),
    **dict.fromkeys(("ip saddr", "ip6 saddr"), "source"),
    **dict.fromkeys(("ip daddr", "ip6 daddr"), "destination"),
    **dict.fromkeys(("meta iif", "meta iifname"), "interface"),
    **dict.fromkeys(("meta l4proto", "ip protocol", "ip6 nexthdr"), "protocol"),
    **dict.fromkeys(("ct state", "ct status"), "state"),
    "meta nfproto": "family",
    "fib type daddr": "destination_type",
}
_PROTOCOLS = ("udp", "udplite", "icmp", "icmpv6", "igmp", "sctp", "dccp", "esp", "ah", "gre")
# To look into a header is to require that the packet has it.
_HEADERS = {
    "ip": Condition("family", ["ipv4"]),
    "ip6": Condition("family", ["ipv6"]),
    **{name: Condition("protocol", [name]) for name in _PROTOCOLS},
}
# Each comparison of a port, as the range that it takes in or leaves out.
_COMPARISONS = {
    ">=": ("{}-65535", False),
    "<": ("{}-65535", True),
    "<=": ("0-{}", False),
    ">": ("0-{}", True),
}


def parse_nft(ruleset: str, listing: str) -> list[Table]:
    """`listing` has the same rules as text, to quote. Raises ValueError if `ruleset` is no JSON."""
    quotes = dict(_quotes(listing))
    tables: dict[str, Table] = {}
    for entry in json.loads(ruleset, strict=False)["nftables"]:
        ((kind, item),) = entry.items()
        place = f"{item.get('family')} {item.get('name' if kind == 'table' else 'table')}"
        if kind == "table" and "dormant" not in item.get("flags", ()):
            tables[place] = Table("nft", item["family"], item["name"], {})
        elif not (table := tables.get(place)):
            continue
        elif kind == "chain":
            table.chains[item["name"]] = _chain(item)
        elif kind == "rule":
            text = quotes.get((place, item["handle"]), f"handle {item['handle']}")
            table.chains[item["chain"]].rules.extend(_rules(item["expr"], text))
    return list(tables.values())


def _chain(item: dict[str, Any]) -> Chain:
    if item.get("type") != "filter" or item.get("hook") not in _ARRIVAL_HOOKS:
        return Chain([])
    is_of_devices = item["hook"] == "ingress" or item["family"] == "bridge"
    devices = _members(item.get("dev", [])) if is_of_devices else None
    return Chain([], item.get("policy", "accept"), devices)


def _quotes(listing: str) -> Iterator[tuple[tuple[str, int], str]]:
    """Each rule as the admin knows it, by its table and its handle."""
    for table in re.split(r"(?m)^table ", listing)[1:]:
        place = table.partition(" {")[0]
        for text, handle in re.findall(_LISTED_RULE, table):
            yield (place, int(handle)), " ".join(text.split())


def _rules(statements: list[Any], text: str) -> Iterator[Rule]:
    """One, or one for each entry of a verdict map."""
    conditions: list[Condition] = []
    opaque = may_accept = may_decide = False
    for index, statement in enumerate(statements):
        # What nft has no JSON for, such as a chain within a rule, it gives as text.
        ((kind, body),) = statement.items() if isinstance(statement, dict) else [("", statement)]
        if not kind and re.search(r"\b(drop|reject|goto)\b|\bjump \w", body):
            yield Rule(text, conditions, UNREADABLE, opaque=True)
            return
        if kind == "vmap" and isinstance(body["data"], dict):
            for key, verdict in body["data"]["set"]:
                match = {"match": {"op": "==", "left": body["key"], "right": key}}
                yield from _rules([*statements[:index], match, verdict], text)
            return
        if kind in _VERDICTS:
            target = body["target"] if kind in ("jump", "goto") else ""
            yield Rule(text, conditions, "drop" if kind == "reject" else kind, target, opaque)
            return
        if kind == "match":
            understood, is_whole = _conditions(body)
            conditions += understood
            opaque |= not is_whole
        elif kind not in _HARMLESS:
            opaque = True
            may_accept |= not kind
            may_decide |= kind in _MAY_DECIDE and not _is_a_harmless_extension(kind, body)
    if may_decide:
        yield Rule(text, conditions, UNREADABLE, opaque=True)
    elif may_accept:
        yield Rule(text, conditions, "accept", opaque=True)


def _is_a_harmless_extension(kind: str, body: Any) -> bool:
    """Of iptables. An older nft does not say which it is."""
    is_named = kind == "xt" and isinstance(body, dict)
    return is_named and (body.get("type") == "match" or body.get("name") in _HARMLESS_TARGETS)


def _members(expression: Any) -> list[Any]:
    members = expression.get("set", [expression]) if isinstance(expression, dict) else expression
    return members if isinstance(members, list) else [members]


def _flags(match: dict[str, Any]) -> Optional[Condition]:
    """Of `tcp flags [& MASK] OP FLAGS`. Releases of nft differ in how they nest the names."""
    left, operator, right = match["left"], match["op"], match["right"]
    masked = left.get("&") if isinstance(left, dict) else None
    if _words(masked[0] if masked else left) != "tcp flags":
        return None
    mask, wanted = _flag_names(masked[1]) if masked else ["all"], _flag_names(right)
    if not {*mask, *wanted} <= _FLAG_NAMES:
        return None
    if operator in ("in", "!") and not masked:  # any of them, and none
        return flags_condition(wanted, [], operator == "in")
    return flags_condition(mask, wanted, operator == "!=") if operator in ("==", "!=") else None


def _flag_names(expression: Any) -> list[str]:
    return re.findall(r"[^\s\[\]{}\"|:,]+", json.dumps(expression))


def _conditions(match: dict[str, Any]) -> tuple[list[Condition], bool]:
    """Those that are understood, and whether they say it all."""
    if flags := _flags(match):
        return [flags], True
    left, operator, right = _words(match["left"]), match["op"], match["right"]
    implied = [_HEADERS[header]] if (header := left.partition(" ")[0]) in _HEADERS else []
    field = _FIELDS.get(left, "")
    values = [_words(one).lower() for one in _members(right)]
    # The members of a named set are not listed, and `*` is whatever no other entry of a map is.
    if not field or not values or any(one.startswith(("@", "*")) for one in values):
        return implied, False
    if operator in ("==", "in", "!="):
        return [*implied, Condition(field, values, operator == "!=")], True
    if operator in _COMPARISONS and field.endswith("port"):
        span, negated = _COMPARISONS[operator]
        return [*implied, Condition(field, [span.format(*values)], negated)], True
    return implied, False


def _words(expression: Any) -> str:
    """A field or a value. What is neither comes out as something that no table here holds."""
    if isinstance(expression, list):
        return " ".join(map(_words, expression))
    if not isinstance(expression, dict):
        return str(expression)
    kind, body = next(iter(expression.items()))
    if kind == "elem":
        return _words(body["val"])
    if kind == "prefix":
        return f"{body['addr']}/{body['len']}"
    if kind == "range":
        return "-".join(map(_words, body))
    if isinstance(body, dict):
        parts = [_words(part) for part in body.values()]
        return " ".join(parts if kind == "payload" else [kind, *parts])
    return f"{kind} {body}"
