"""Reads the packet filter's rules, from nftables and from iptables."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from nodecheck.engine.probe import NotApplicable, Target, Unavailable, probe
from nodecheck.probes.programs import find_program, run

_VALUE = r'(?P<no>!= )?(?P<value>\{[^}]*\}|"[^"]*"|\S+)'
_NFT_FIELDS = {
    "port": r"(?:tcp|th) dport",
    "unrelated": r"udp [sd]port|tcp sport|icmp(?:v6)? type|ct status(?= dnat)",
    "source": r"ip6? saddr",
    "destination": r"ip6? daddr",
    "interface": r"(?:meta )?iif(?:name)?",
    "protocol": r"meta l4proto|ip protocol|ip6 nexthdr",
    "state": r"ct state",
}
_NFT_NOISE = r'comment "[^"]*"|counter( packets \d+ bytes \d+)?|log( prefix "[^"]*")?( level \w+)?'
_NFT_VERDICT = r"(?<!\S)(accept|drop|reject|return|jump|goto)\b ?(\S*).*"
_IPTABLES_FIELDS = {
    "port": "--dports?",
    "source": "-s",
    "destination": "-d",
    "interface": "-i",
    "protocol": "-p",
    "state": "--(?:ct)?state",
}
_IPTABLES_NOISE = r'--comment ("[^"]*"|\S+)|-m (tcp|udp|multiport|conntrack|state|comment)'


class Condition(NamedTuple):
    field: str
    values: list[str]
    negated: bool = False


class Rule(NamedTuple):
    text: str
    conditions: list[Condition]
    verdict: str  # accept, drop, return, jump or goto; any other decides nothing
    target: str = ""
    opaque: bool = False  # it has a condition that is not understood here


class Chain(NamedTuple):
    rules: list[Rule]
    policy: str = ""  # of a chain that filters arriving packets


class Table(NamedTuple):
    tool: str
    name: str  # such as "inet filter"
    chains: dict[str, Chain]


class Firewall(NamedTuple):
    tables: list[Table]


def _if_root() -> Target:
    if os.geteuid() != 0:
        raise NotApplicable("needs root: only root can read the firewall's rules")
    return Target()


@probe(plan=_if_root, deadline=5)
def read_firewall() -> Firewall:
    """the firewall"""
    commands = (["nft", "list", "ruleset"], ["iptables-save"], ["ip6tables-save"])
    said = {name: run([path, *rest]) for name, *rest in commands if (path := find_program(name))}
    if not said:
        raise NotApplicable("neither nft nor iptables-save is installed")
    rules = {name: output.stdout for name, output in said.items() if output.status == 0}
    if not rules:
        complaint = next(iter(said.values())).complaint
        in_container = "not permitted" in complaint or "not supported" in complaint
        raise (NotApplicable if in_container else Unavailable)(
            f"cannot read the rules: {complaint}"
        )
    native = parse_nft(rules.pop("nft", ""))
    tables = [table for name, saved in rules.items() for table in parse_iptables(saved, name)]
    # nft also lists the tables of iptables-nft, less well.
    told = {table.name for table in tables if table.chains}
    return Firewall(tables + [t for t in native if t.name not in told or "INPUT" not in t.chains])


def parse_nft(ruleset: str) -> list[Table]:
    tables: list[Table] = []
    name = ""
    for line in (line.strip() for line in ruleset.split("\n")):
        if opened := re.fullmatch(r"table (\w+ \S+) \{.*", line):
            tables.append(Table("nft", opened[1], {}))
        elif tables and (opened := re.fullmatch(r"chain (\S+) \{.*", line)):
            name = opened[1]
            tables[-1].chains[name] = Chain([])
        elif line == "}" or not tables or name not in tables[-1].chains:
            name = ""
        elif line.startswith("type "):
            policy = "drop" if "policy drop" in line else "accept"
            tables[-1].chains[name] = Chain([], policy if "filter hook input" in line else "")
        elif line:
            tables[-1].chains[name].rules.extend(_nft_rules(line))
    return tables


def _nft_rules(text: str) -> Iterator[Rule]:
    mapped = re.fullmatch(r"(.*) vmap \{ (.*) \}", text)
    entries = (entry.partition(" : ") for entry in mapped[2].split(", ")) if mapped else ()
    for line in [f"{mapped[1]} {key} {then}" for key, _, then in entries] if mapped else [text]:
        rest = re.sub(_NFT_NOISE, "", line)
        verdict = re.search(_NFT_VERDICT, rest)
        patterns = {field: rf"(?:{words}) {_VALUE}" for field, words in _NFT_FIELDS.items()}
        conditions, rest = _conditions(rest[: verdict.start()] if verdict else rest, patterns)
        if verdict:
            opaque = bool(rest) or "@" in line
            yield Rule(text, conditions, verdict[1].replace("reject", "drop"), verdict[2], opaque)
        elif "vmap" in line or "xt " in line:  # a verdict that cannot be read may be to accept
            yield Rule(text, conditions, "accept", opaque=True)


def parse_iptables(saved: str, tool: str) -> list[Table]:
    section = saved.partition("*filter\n")[2].partition("\nCOMMIT")[0]
    chains = {
        name: Chain([], policy.lower() if name == "INPUT" else "")
        for name, policy in re.findall(r"^:(\S+) (\S+)", section, re.MULTILINE)
    }
    patterns = {f: rf"(?P<no>! )?(?<!\S){w} (?P<value>\S+)" for f, w in _IPTABLES_FIELDS.items()}
    for name, text in re.findall(r"^-A (\S+) (.*)", section, re.MULTILINE):
        rest = re.sub(_IPTABLES_NOISE, "", text)
        if name in chains and (action := re.search(r"(?<!\S)-([jg]) (\S+).*", rest)):
            conditions, rest = _conditions(rest[: action.start()], patterns)
            onward = ("jump" if action[1] == "j" else "goto") if action[2] in chains else ""
            verdict = onward or action[2].lower().replace("reject", "drop")
            chains[name].rules.append(
                Rule(f"-A {name} {text}", conditions, verdict, action[2], bool(rest))
            )
    return [Table(tool.removesuffix("-save"), "ip6 filter" if "6" in tool else "ip filter", chains)]


def _conditions(text: str, patterns: dict[str, str]) -> tuple[list[Condition], str]:
    """Those that are understood, and what is left of the text."""
    conditions = []
    for field, pattern in patterns.items():
        for found in re.finditer(pattern, text):
            values = re.findall(r'[^\s,{}"]+', found["value"].lower())
            conditions.append(Condition(field, values, bool(found["no"])))
        text = re.sub(pattern, "", text)
    return conditions, text.strip()
