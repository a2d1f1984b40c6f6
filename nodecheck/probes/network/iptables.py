"""Reads what iptables-save prints. It has no other form."""

import re

from nodecheck.probes.network.rules import (
    UNREADABLE,
    Chain,
    Condition,
    Rule,
    Table,
    flags_condition,
)

_FIELDS = {
    "port": "--dports?",
    "source_port": "--sports?",
    "destination_type": "--dst-type",
    "source": "-s",
    "destination": "-d",
    "interface": "-i",
    "protocol": "-p",
    "state": "--(?:ct)?state",
}
_NOISE = r'--comment ("[^"]*"|\S+)|-m (tcp|udp|multiport|conntrack|state|comment|addrtype)'
_FLAGS = r"(?P<no>! )?--tcp-flags (?P<mask>\S+) (?P<set>\S+)"
# The chains that a packet for this host passes, in each table that may drop it.
_ARRIVALS = {
    "filter": ("INPUT",),
    "raw": ("PREROUTING",),
    "mangle": ("PREROUTING", "INPUT"),
    "security": ("INPUT",),
}
_VERDICTS = {
    **dict.fromkeys(("REJECT", "TARPIT"), "drop"),
    **dict.fromkeys(("QUEUE", "NFQUEUE", "SYNPROXY", "TPROXY"), UNREADABLE),
}


def parse_iptables(saved: str, tool: str) -> list[Table]:
    family, tool = "ip6" if "6" in tool else "ip", tool.removesuffix("-save")
    return [Table(tool, family, name, _chains(saved, name)) for name in _ARRIVALS]


def _chains(saved: str, table: str) -> dict[str, Chain]:
    section = saved.partition(f"*{table}\n")[2].partition("\nCOMMIT")[0]
    chains = {
        name: Chain([], policy.lower() if name in _ARRIVALS[table] else "")
        for name, policy in re.findall(r"^:(\S+) (\S+)", section, re.MULTILINE)
    }
    for name, text in re.findall(r"^-A (\S+) (.*)", section, re.MULTILINE):
        rest = re.sub(_NOISE, "", text)
        if name in chains and (action := re.search(r"(?<!\S)-([jg]) (\S+).*", rest)):
            conditions, rest = _conditions(rest[: action.start()])
            onward = ("jump" if action[1] == "j" else "goto") if action[2] in chains else ""
            verdict = onward or _VERDICTS.get(action[2], action[2].lower())
            rule = Rule(f"-A {name} {text}", conditions, verdict, action[2], bool(rest))
            chains[name].rules.append(rule)
    return chains


def _conditions(text: str) -> tuple[list[Condition], str]:
    """Those that are understood, and what is left of the text."""
    conditions = [
        flags_condition(found["mask"].split(","), found["set"].split(","), bool(found["no"]))
        for found in re.finditer(_FLAGS, text)
    ]
    text = re.sub(_FLAGS, "", text)
    for field, option in _FIELDS.items():
        pattern = rf"(?P<no>! )?(?<!\S){option} (?P<value>\S+)"
        for found in re.finditer(pattern, text):
            values = found["value"].lower().replace("+", "*").split(",")
            conditions.append(Condition(field, values, bool(found["no"])))
        text = re.sub(pattern, "", text)
    return conditions, text.strip()
