"""Whether a daemon is behind an open port. The shared port daemon accepts for one that is gone."""

import socket
import struct

from nodecheck.condor.addresses import parse_address
from nodecheck.probes.network.routes import family_of

_SHARED_PORT_CONNECT, _AUTHENTICATE = 75, 60010
_CONNECT_SECONDS, _WAIT_SECONDS = 2, 0.5


def daemon_listens(literal: str) -> bool:
    """A daemon waits for the rest of a command that is begun. With none, the connection closes."""
    if not (address := parse_address(literal)):
        return False
    words = struct.pack(">?Iq", True, 1000, _AUTHENTICATE)
    if name := address.parameters.get("sock"):
        wish = struct.pack(">q", _SHARED_PORT_CONNECT) + f"{name}\0nodecheck\0".encode()
        wish += struct.pack(">qq", -1, 0)  # no deadline, and no more arguments
        words = struct.pack(">?I", True, len(wish)) + wish + words
    with socket.socket(family_of(address.endpoint.host)) as connection:
        try:
            connection.settimeout(_CONNECT_SECONDS)
            connection.connect((address.endpoint.host.encode(), address.endpoint.port))
            connection.sendall(words)
        except OSError:
            return False
        try:
            connection.settimeout(_WAIT_SECONDS)
            return bool(connection.recv(1))
        except OSError as error:
            return isinstance(error, socket.timeout)
