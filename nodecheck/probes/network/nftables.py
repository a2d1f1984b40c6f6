"""Reads what `nft --json list ruleset` prints. The format is in libnftables-json(5)."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nodecheck.probes.network.rules import UNREADABLE, Chain, Condition, Rule, Table

_ARRIVAL_HOOKS = ("prerouting", "input")
_VERDICTS = {
    "reject": "drop",
    **{word: word for word in ("accept", "drop", "return", "jump", "goto")},
}
_HARMLESS = ("counter", "log", "continue", "mangle", "notrack")
_MAY_ACCEPT = ("vmap", "xt", "queue", "")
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
}
# To look into a header is to require that the packet has it.
_HEADERS = {
    "ip": Condition("family", ["ipv4"]),
    "ip6": Condition("family", ["ipv6"]),
    **{
        name: Condition("protocol", [name])
        for name in ("udp", "udplite", "icmp", "icmpv6", "igmp", "sctp", "dccp", "esp", "ah", "gre")
    },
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
            filters = item.get("type") == "filter" and item.get("hook") in _ARRIVAL_HOOKS
            table.chains[item["name"]] = Chain([], item.get("policy", "accept") if filters else "")
        elif kind == "rule":
            text = quotes.get((place, item["handle"]), f"handle {item['handle']}")
            table.chains[item["chain"]].rules.extend(_rules(item["expr"], text))
    return list(tables.values())


def _quotes(listing: str) -> Iterator[tuple[tuple[str, int], str]]:
    """Each rule as the admin knows it, by its table and its handle."""
    for table in re.split(r"(?m)^table ", listing)[1:]:
        place = table.partition(" {")[0]
        for text, handle in re.findall(_LISTED_RULE, table):
            yield (place, int(handle)), " ".join(text.split())


def _rules(statements: list[Any], text: str) -> Iterator[Rule]:
    """One, or one for each entry of a verdict map."""
    conditions: list[Condition] = []
    opaque = may_accept = False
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
            yield Rule(text, conditions, _VERDICTS[kind], target, opaque)
            return
        if kind == "match":
            understood, is_whole = _conditions(body)
            conditions += understood
            opaque |= not is_whole
        elif kind not in _HARMLESS:
            opaque = True
            may_accept |= kind in _MAY_ACCEPT
    if may_accept:
        yield Rule(text, conditions, "accept", opaque=True)


def _conditions(match: dict[str, Any]) -> tuple[list[Condition], bool]:
    """Those that are understood, and whether they say it all."""
    left, operator, right = _words(match["left"]), match["op"], match["right"]
    implied = [_HEADERS[header]] if (header := left.partition(" ")[0]) in _HEADERS else []
    field = _FIELDS.get(left, "")
    members = right.get("set", [right]) if isinstance(right, dict) else right
    values = [_words(one).lower() for one in (members if isinstance(members, list) else [members])]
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
        return " ".join([kind] * (kind != "payload") + [_words(part) for part in body.values()])
    return f"{kind} {body}"
