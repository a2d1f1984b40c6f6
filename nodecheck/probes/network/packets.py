"""Whether full-sized packets get to a host. A path can pass a handshake, and drop those."""

import fcntl
import socket
import struct
import termios
import time
from contextlib import suppress

from nodecheck.condor.addresses import Endpoint
from nodecheck.probes.network.routes import family_of

_LARGER_THAN_A_PACKET = bytes(10_000)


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
