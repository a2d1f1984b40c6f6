"""Daemon addresses, such as `<192.0.2.10:9618?alias=cm.example.org&sock=collector>`."""

import ipaddress
import re
from collections.abc import Mapping
from typing import Optional

from nodecheck.model.record import Record

SHARED_PORT = 9618
_HOST_AND_PORT = (
    re.compile(r"\[([0-9A-Fa-f:.]+)\](?::([0-9]{1,5}))?"),
    re.compile(r"([\w.-]+)(?::([0-9]{1,5}))?", re.ASCII),
    re.compile(r"([0-9A-Fa-f.]*:[0-9A-Fa-f:.]*:[0-9A-Fa-f:.]*)()"),  # bare IPv6 has no port
)


class Endpoint(Record):
    host: str  # a name or an IP address
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Address(Record):
    endpoint: Endpoint
    parameters: Mapping[str, str] = {}

    @property
    def alias(self) -> str:
        return self.parameters.get("alias", "")

    @property
    def brokered(self) -> bool:
        """Whether peers reach the daemon through CCB, so that it connects outward."""
        return bool(self.parameters.get("CCBID"))

    @property
    def endpoints(self) -> list[Endpoint]:
        """The main endpoint, then those of other protocols."""
        others = (item.replace("-", ":") for item in self.parameters.get("addrs", "").split("+"))
        parsed = (parse_address(item) for item in others)
        return list(dict.fromkeys([self.endpoint, *(one.endpoint for one in parsed if one)]))


def parse_address(text: str, default_port: int = SHARED_PORT) -> Optional[Address]:
    """Also reads the short forms of COLLECTOR_HOST: `host`, `host:port`, `[v6]:port`, bare IPv6."""
    place, _, query = text.strip().removeprefix("<").removesuffix(">").partition("?")
    found = next(filter(None, (form.fullmatch(place) for form in _HOST_AND_PORT)), None)
    if not found or (port := int(found[2] or default_port)) > 65535:
        return None
    # Not parse_qsl, which would take the + between addresses for a space.
    pairs = (item.partition("=") for item in re.split("[&;]", query) if item)
    return Address(Endpoint(found[1], port), {key: _unquoted(value) for key, _, value in pairs})


def _unquoted(value: str) -> str:
    if "%" not in value:  # as in most addresses, so the hook need not load urllib
        return value
    from urllib.parse import unquote

    return unquote(value)


def subnet_of(address: str) -> str:
    """Ads carry no netmask, so this is a guess. Raises ValueError."""
    return str(ipaddress.ip_network(f"{address}/{64 if ':' in address else 24}", strict=False))
