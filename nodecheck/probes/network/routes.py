"""The route to a host, and whether it carries large packets."""

import fcntl
import socket
import struct
import termios
import time
from contextlib import suppress

from nodecheck.condor.addresses import Endpoint
from nodecheck.model.record import Record

_LARGER_THAN_A_PACKET = bytes(10_000)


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


def drops_large_packets(endpoint: Endpoint, seconds: float) -> bool:
    """The host's kernel acknowledges them even for a frozen daemon, so silence is the path's."""
    with suppress(OSError), socket.socket(family_of(endpoint.host)) as connection:
        connection.settimeout(seconds)
        connection.connect((endpoint.host.encode(), endpoint.port))
        sent, end = connection.send(_LARGER_THAN_A_PACKET), time.monotonic() + seconds
        while _unacknowledged(connection) >= sent:
            if connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                return False
            if time.monotonic() > end:
                return True
            time.sleep(0.01)
    return False


def _unacknowledged(connection: socket.socket) -> int:
    return int(struct.unpack("i", fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4)))[0])
