"""Looks up the names that matter, through the system's resolver, as HTCondor does."""

import socket
import time
from collections.abc import Iterable
from contextlib import suppress

from nodecheck.condor import hosts
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, NotApplicable, known
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Request
from nodecheck.probes.condor.starters import Starters
from nodecheck.probes.network.routes import Route, route_to

OWN, COLLECTOR, LEARNT = "this node", "collector", "recent access point"
PEER, SCHEDULER = "peer", "dedicated scheduler"
_MAX_ADDRESSES = 8


class Host(Record):
    address: str
    names: list[str] = []  # by reverse lookup; the first is the main one
    confirmed: list[str] = []  # those that resolve back to the address
    route: Route = Route()


class Lookup(Record):
    role: str
    hosts: list[Host] = []
    error: str = ""
    temporary: bool = False  # no name server gave an answer, not even "no such name"
    seconds: float = 0
    in_hosts_file: list[str] = []  # the addresses that /etc/hosts gives
    sends_jobs: bool = False  # whatever its first role

    @property
    def addresses(self) -> list[str]:
        return [host.address for host in self.hosts]


def roles(request: Request, config: Config, starters: Attempt[Starters]) -> dict[str, list[str]]:
    """Each name or address that matters, with the parts that it plays."""

    def listed(knob: str) -> Iterable[str]:
        return (one.endpoint.host for one in hosts.addresses_in(config, knob).values())

    groups: dict[str, Iterable[str]] = {
        OWN: [hosts.own_name(config), config.text("IP_ADDRESS")],
        COLLECTOR: listed("COLLECTOR_HOST"),
        "CCB broker": listed("CCB_ADDRESS"),
        PEER: request.settings.dns.peers,
        SCHEDULER: [hosts.dedicated_schedd(config).rpartition("@")[2]],
        LEARNT: known(starters, Starters([])).access_points,
    }
    found: dict[str, list[str]] = {}
    for role, names in groups.items():
        for name in filter(None, names):
            found.setdefault(name.lower(), []).append(role)
    return found


def _each_name(request: Request, config: Config, starters: Attempt[Starters]) -> list[Target]:
    if config.flag("NO_DNS"):
        raise NotApplicable("NO_DNS is true")
    return [Target(name) for name in roles(request, config, starters)]


# The resolver waits 5 s for a dead server, so no answer by then says as much as any.
@probe(plan=_each_name, deadline=4, stretches=False, quick=True)
def look_up(
    target: Target, request: Request, config: Config, starters: Attempt[Starters]
) -> Lookup:
    """the resolver, asked for {}"""
    started = time.monotonic()
    parts = roles(request, config, starters)[target.key]
    sends_jobs = not {PEER, SCHEDULER, LEARNT}.isdisjoint(parts)
    lookup = Lookup(parts[0], in_hosts_file=_in_hosts_file(target.key), sends_jobs=sends_jobs)
    try:
        found = [_host(address, target.key) for address in forward(target.key)[:_MAX_ADDRESSES]]
        lookup = replace(lookup, hosts=found)
    except socket.gaierror as error:
        temporary = error.errno == socket.EAI_AGAIN
        lookup = replace(lookup, error=error.strerror or "", temporary=temporary)
    return replace(lookup, seconds=time.monotonic() - started)


def forward(name: str) -> list[str]:
    """IPv4 first, as HTCondor prefers. Bytes spare us Python's IDNA codec."""
    answers = socket.getaddrinfo(name.encode(errors="replace"), None, type=socket.SOCK_STREAM)
    addresses = dict.fromkeys(str(answer[4][0]).partition("%")[0] for answer in answers)
    return sorted(addresses, key=lambda address: ":" in address)


def _host(address: str, asked: str) -> Host:
    names: list[str] = []
    with suppress(OSError):  # given text, it would load the slow codec of international names
        main, aliases, _ = socket.gethostbyaddr(address.encode())  # type: ignore[arg-type]
        names = [name.lower() for name in (main, *aliases)]
    confirmed = [name for name in names if name == asked or _resolves_to(name, address)]
    return Host(address, names, confirmed, route_to(address))


def _resolves_to(name: str, address: str) -> bool:
    with suppress(OSError):
        return address in forward(name)
    return False


def _in_hosts_file(name: str) -> list[str]:
    """Line by line, since a list of blocked hosts can make the file very long."""
    with suppress(OSError), open("/etc/hosts", errors="replace") as file:
        lines = (line for line in map(str.lower, file) if name in line)
        entries = (line.partition("#")[0].split() for line in lines)
        return [entry[0] for entry in entries if name in entry[1:]]
    return []
