"""The kernel's choice of route. Connecting a datagram socket sends nothing."""

import socket

from nodecheck.model.record import Record


class Route(Record):
    source: str = ""  # the address that this node would send from; empty if there is no route
    error: str = ""


def family_of(address: str) -> int:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def route_to(address: str) -> Route:
    try:
        with socket.socket(family_of(address), socket.SOCK_DGRAM) as unsent:
            unsent.connect((address.encode(), 9))
            return Route(unsent.getsockname()[0].partition("%")[0])
    except OSError as error:
        return Route(error=error.strerror or "")
