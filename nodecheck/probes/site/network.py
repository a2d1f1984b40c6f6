"""Kinds of declared check: network and InfiniBand links, and TCP ports."""

import os
import re
import socket
from functools import cache

from nodecheck.model.declared import Declared, Form, Measure, Unit
from nodecheck.model.facts import Unavailable
from nodecheck.model.patterns import finds
from nodecheck.probes.site.kind import Figure, Sight, Sights, kind
from nodecheck.system.files import names_in, read_text

_LINKS, _ADAPTERS = "/sys/class/net", "/sys/class/infiniband"
_SPEED = Measure(Unit.SPEED)


@kind({"link": Form.NAMES}, {"speed": _SPEED, "state": ("up", "any")})
def links(asked: Declared) -> Sights:
    for name in asked.words["link"]:
        if not os.path.isdir(folder := f"{_LINKS}/{name}"):
            yield Sight(f"there is no interface {name}", "missing", name, ("ip", "link"))
            continue
        state, speed = (read_text(f"{folder}/{file}").strip() for file in ("operstate", "speed"))
        # Loopback, tunnels and some drivers never say more than "unknown".
        is_fine = state in ("up", "unknown") or "any" in asked.words.get("state", ())
        look = ("ip", "link", "show", name)
        words = "on, as far as its driver tells" if state == "unknown" else state
        yield Sight(f"the link {name} is {words}", "" if is_fine else "not-working", name, look)
        if speed.isdecimal():
            yield Figure("speed", f"the speed of {name}", int(speed), subject=name)
        elif is_fine and "speed" in asked:
            raise Unavailable(f"the driver of {name} does not tell its speed")


@kind({"infiniband": Form.SOUGHT}, {"speed": _SPEED})
def infiniband(asked: Declared) -> Sights:
    """One active port is enough for each pattern, which names an adapter or ADAPTER:PORT."""
    bounds = asked.bounds.get("speed")
    most = bounds.most.number if bounds and bounds.most else float("inf")
    for pattern in asked.words["infiniband"]:
        named = (port for port in _ports() if finds(pattern, [port, port.partition(":")[0]]))
        ports = {port: _ports()[port] for port in named}
        if not any(ports.values()):
            words = f"no InfiniBand port {pattern} is {'active' if ports else 'there'}"
            yield Sight(words, "not-working" if ports else "missing", pattern, ("ibstat",))
            continue
        best = max(ports, key=lambda port: (0 < ports[port] <= most, ports[port]))
        yield Sight(f"the InfiniBand port {best} is active")
        yield Figure("speed", f"the speed of {best}", ports[best], subject=best)


@cache
def _ports() -> dict[str, float]:
    """The speed of each; 0 if it is not active."""
    ports = {}
    for adapter in names_in(_ADAPTERS):
        for port in names_in(folder := f"{_ADAPTERS}/{adapter}/ports"):
            is_active = read_text(f"{folder}/{port}/state").split()[-1:] == ["ACTIVE"]
            rate = re.match(r"[0-9.]+", read_text(f"{folder}/{port}/rate"))
            ports[f"{adapter}:{port}"] = 1000 * float(rate[0]) if is_active and rate else 0
    return ports


@kind({"port": Form.PORTS})
def listening_ports(asked: Declared) -> Sights:
    for port in asked.words["port"]:
        if int(port) in _listening():
            yield Sight(f"TCP port {port} is open")
        else:
            yield Sight(f"nothing listens on TCP port {port}", "missing", port, ("ss", "-ltnp"))


@cache
def _listening() -> set[int]:
    table = read_text("/proc/net/tcp") + read_text("/proc/net/tcp6")
    if not table:
        raise Unavailable("/proc/net/tcp cannot be read")
    return {int(port, 16) for port in re.findall(r":([0-9A-F]{4}) 0+:0000 0A ", table)}


@kind({"connect": Form.ENDPOINTS}, can_hang=True, is_slow=True)
def remote_ports(asked: Declared) -> Sights:
    for place in asked.words["connect"]:
        host, _, port = place.rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port))).close()
            yield Sight(f"{place} accepts connections")
        except OSError as error:
            yield Sight(f"cannot connect to {place}: {error.strerror}", "not-working", place)
