"""Whether an address leads back to its name."""

from nodecheck.condor import hosts
from nodecheck.probes.network.names import Host

REVERSE_CODES = {
    "no-reverse": "In DNS, give the address a PTR record.",
    "wrong-reverse": "In DNS, make the PTR record and the name's address agree.",
}


def reverse_problems(host: Host, masked: str = "") -> list[tuple[str, str]]:
    """Each as its code and its words."""
    if hosts.is_loopback(host.address) or host.confirmed or masked in host.names:
        return []
    if not host.names:
        return [("no-reverse", f"{host.address} has no reverse (PTR) record")]
    wrong = f"{host.address} has the reverse name {host.names[0]}, which does not resolve to it"
    return [("wrong-reverse", wrong)]
