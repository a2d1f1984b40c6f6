"""Reads what `nft --json list ruleset` prints. The format is in libnftables-json(5)."""

import json
from collections.abc import Iterator
from typing import Any

from nodecheck.probes.network.rules import Chain, Condition, Rule, Table

_ARRIVAL_HOOKS = ("prerouting", "input")
_VERDICTS = {
    "reject": "drop",
    **{word: word for word in ("accept", "drop", "return", "jump", "goto")},
}
_HARMLESS = ("counter", "log", "continue", "mangle", "notrack")
_UNREADABLE_VERDICTS = {"vmap", "xt", "queue"}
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


def parse_nft(ruleset: str) -> list[Table]:
    """Raises ValueError if it is not JSON."""
    tables: dict[tuple[str, str], Table] = {}
    for entry in json.loads(ruleset, strict=False)["nftables"]:
        ((kind, item),) = entry.items()
        if kind == "table" and "dormant" not in item.get("flags", ()):
            tables[item["family"], item["name"]] = Table("nft", item["family"], item["name"], {})
        elif not (table := tables.get((item.get("family"), item.get("table")))):
            continue
        elif kind == "chain":
            filters = item.get("type") == "filter" and item.get("hook") in _ARRIVAL_HOOKS
            table.chains[item["name"]] = Chain([], item.get("policy", "accept") if filters else "")
        elif kind == "rule":
            table.chains[item["chain"]].rules.extend(_rules(item["expr"]))
    return list(tables.values())


def _rules(statements: list[dict[str, Any]]) -> Iterator[Rule]:
    """One, or one for each entry of a verdict map."""
    conditions: list[Condition] = []
    words: list[str] = []
    opaque = False
    for index, statement in enumerate(statements):
        ((kind, body),) = statement.items()
        if kind == "vmap" and isinstance(body["data"], dict):
            for key, verdict in body["data"]["set"]:
                match = {"match": {"op": "==", "left": body["key"], "right": key}}
                yield from _rules([*statements[:index], match, verdict])
            return
        if kind in _VERDICTS:
            target = body["target"] if kind in ("jump", "goto") else ""
            text = " ".join([*words, kind, target]).strip()
            yield Rule(text, conditions, _VERDICTS[kind], target, opaque)
            return
        if kind == "match":
            understood, is_whole = _conditions(body)
            conditions += understood
            opaque |= not is_whole
            operator = "" if body["op"] in ("==", "in") else f" {body['op']}"
            words.append(f"{_words(body['left'])}{operator} {_words(body['right'])}")
        elif kind not in _HARMLESS:
            opaque = True
            words.append(kind)
    if not _UNREADABLE_VERDICTS.isdisjoint(words):  # any of them may be to accept
        yield Rule(" ".join(words), conditions, "accept", opaque=True)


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
    """Much as nft itself would put it."""
    if isinstance(expression, list):
        return ",".join(map(_words, expression))
    if not isinstance(expression, dict):
        return str(expression)
    kind, body = next(iter(expression.items()))
    if kind == "elem":
        return _words(body["val"])
    if kind == "prefix":
        return f"{body['addr']}/{body['len']}"
    if isinstance(body, dict):
        return " ".join([kind] * (kind != "payload") + [_words(part) for part in body.values()])
    parts = map(_words, body if isinstance(body, list) else [body])
    if kind == "set":
        return f"{{ {', '.join(parts)} }}"
    return {"range": "-", "concat": " . "}.get(kind, f" {kind} ").join(parts)
