"""Reads what iptables-save prints. It has no other form."""

import re

from nodecheck.probes.network.rules import Chain, Condition, Rule, Table

_FIELDS = {
    "port": "--dports?",
    "source": "-s",
    "destination": "-d",
    "interface": "-i",
    "protocol": "-p",
    "state": "--(?:ct)?state",
}
_NOISE = r'--comment ("[^"]*"|\S+)|-m (tcp|udp|multiport|conntrack|state|comment)'


def parse_iptables(saved: str, tool: str) -> list[Table]:
    section = saved.partition("*filter\n")[2].partition("\nCOMMIT")[0]
    chains = {
        name: Chain([], policy.lower() if name == "INPUT" else "")
        for name, policy in re.findall(r"^:(\S+) (\S+)", section, re.MULTILINE)
    }
    patterns = {f: rf"(?P<no>! )?(?<!\S){w} (?P<value>\S+)" for f, w in _FIELDS.items()}
    for name, text in re.findall(r"^-A (\S+) (.*)", section, re.MULTILINE):
        rest = re.sub(_NOISE, "", text)
        if name in chains and (action := re.search(r"(?<!\S)-([jg]) (\S+).*", rest)):
            conditions, rest = _conditions(rest[: action.start()], patterns)
            onward = ("jump" if action[1] == "j" else "goto") if action[2] in chains else ""
            verdict = onward or action[2].lower().replace("reject", "drop")
            chains[name].rules.append(
                Rule(f"-A {name} {text}", conditions, verdict, action[2], bool(rest))
            )
    return [Table(tool.removesuffix("-save"), "ip6" if "6" in tool else "ip", "filter", chains)]


def _conditions(text: str, patterns: dict[str, str]) -> tuple[list[Condition], str]:
    """Those that are understood, and what is left of the text."""
    conditions = []
    for field, pattern in patterns.items():
        for found in re.finditer(pattern, text):
            values = found["value"].lower().replace("+", "*").split(",")
            conditions.append(Condition(field, values, bool(found["no"])))
        text = re.sub(pattern, "", text)
    return conditions, text.strip()
