"""The route to a host, whether it carries large packets, and whether a daemon is at its end."""

import fcntl
import socket
import struct
import termios
import time
from contextlib import suppress

from nodecheck.condor.addresses import Endpoint, parse_address
from nodecheck.model.record import Record

_LARGER_THAN_A_PACKET = bytes(10_000)
_SHARED_PORT_CONNECT, _AUTHENTICATE = 75, 60010
_CONNECT_SECONDS, _WAIT_SECONDS = 2, 0.5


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


def dial(connection: socket.socket, endpoint: Endpoint, seconds: float) -> None:
    connection.settimeout(seconds)
    connection.connect((endpoint.host.encode(), endpoint.port))


def daemon_listens(literal: str) -> bool:
    """Whether one is behind an open port. The shared port daemon accepts for one that is gone."""
    if not (address := parse_address(literal)):
        return False
    # A daemon waits for the rest of a command that is begun. With none, the connection closes.
    words = struct.pack(">?Iq", True, 1000, _AUTHENTICATE)
    if name := address.parameters.get("sock"):
        wish = struct.pack(">q", _SHARED_PORT_CONNECT) + f"{name}\0nodecheck\0".encode()
        wish += struct.pack(">qq", -1, 0)  # no deadline, and no more arguments
        words = struct.pack(">?I", True, len(wish)) + wish + words
    with socket.socket(family_of(address.endpoint.host)) as connection:
        try:
            dial(connection, address.endpoint, _CONNECT_SECONDS)
            connection.sendall(words)
        except OSError:
            return False
        try:
            connection.settimeout(_WAIT_SECONDS)
            return bool(connection.recv(1))
        except OSError as error:
            return isinstance(error, socket.timeout)


def drops_large_packets(endpoint: Endpoint, seconds: float) -> bool:
    """The host's kernel acknowledges them even for a frozen daemon, so silence is the path's."""
    with suppress(OSError), socket.socket(family_of(endpoint.host)) as connection:
        dial(connection, endpoint, seconds)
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
