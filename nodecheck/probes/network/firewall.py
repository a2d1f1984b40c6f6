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
    "other-port": r"udp dport",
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
    verdict: str  # accept, drop, return, jump or goto; empty for a rule that decides nothing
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
    tables, complaints = [], []
    programs = {name: find_program(name) for name in ("nft", "iptables-save", "ip6tables-save")}
    if not any(programs.values()):
        raise NotApplicable("neither nft nor iptables-save is installed")
    for name, program in programs.items():
        if (
            program
            and (said := run([program, "list", "ruleset"] if name == "nft" else [program])).status
        ):
            complaints.append(said.complaint)
        elif program:
            tables += parse_nft(said.stdout) if name == "nft" else parse_iptables(said.stdout, name)
    if len(complaints) == len(list(filter(None, programs.values()))):
        missing = (
            "not permitted" in complaints[0] or "not supported" in complaints[0]
        )  # a container
        raise (NotApplicable if missing else Unavailable)(f"cannot read the rules: {complaints[0]}")
    return Firewall(tables)


def parse_nft(ruleset: str) -> list[Table]:
    tables: list[Table] = []
    name = ""
    for line in (line.strip() for line in ruleset.split("\n")):
        if opened := re.fullmatch(r"table (\w+ \S+) \{.*", line):
            tables.append(Table("nft", opened[1], {}))
        elif tables and (opened := re.fullmatch(r"chain (\S+) \{.*", line)):
            tables[-1].chains[name := opened[1]] = Chain([])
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
        # A verdict that is not understood, such as a named map's, may be to accept.
        word = (
            verdict[1].replace("reject", "drop")
            if verdict
            else "accept" * ("vmap" in line or "xt " in line)
        )
        yield Rule(text, conditions, word, verdict[2] if verdict else "", bool(rest) or "@" in line)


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
