"""Runs a program where it sees the node, but can change nothing and reach nobody.

util-linux gives it namespaces of its own. Their first process is `_serve`, which makes the files
throwaway, starts the program, and tells on stderr what the containment did.
"""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from typing import NoReturn

from nodecheck.model import wire
from nodecheck.model.facts import Unavailable
from nodecheck.model.record import Record, replace
from nodecheck.model.text import last_words
from nodecheck.system.files import read_text
from nodecheck.system.overlay import View
from nodecheck.system.programs import Output, find_program, require_safe_for_root

_NAMESPACES = ("--mount", "--net", "--ipc", "--uts", "--pid", "--fork", "--kill-child")
# A job's volume that the node unmounts meanwhile must not stay in use here.
_FOLLOWING_THE_NODE = "--propagation=slave"
_AS_A_USER = ("--user", "--map-current-user", "--keep-caps")
_WITHOUT_PRIVILEGES = ("--no-new-privs", "--inh-caps=-all", "--ambient-caps=-all")
_BEGAN, _USED_THE_NETWORK = "@contained\n", "@contained: network\n"
_FAILED_PACKETS = ("OutNoRoutes", "AttemptFails", "NoPorts", "Ip6OutNoRoutes", "Udp6NoPorts")
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_POLL_SECONDS = 0.1


class CannotContain(Exception):
    """The message says why."""


class Contained(Record):
    said: Output
    used_the_network: bool  # or tried to


def contained_command(command: Sequence[str], view: View) -> list[str]:
    """Raises CannotContain."""
    unshare, setpriv = find_program("unshare"), find_program("setpriv")
    if not (unshare and setpriv):
        raise CannotContain("unshare or setpriv, of util-linux, is not installed")
    try:
        for program in (unshare, setpriv):
            require_safe_for_root(program)
    except Unavailable as refusal:
        raise CannotContain(str(refusal)) from None
    serve = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as c; c._serve()"
    isolating = [unshare, *_NAMESPACES, _FOLLOWING_THE_NODE, *(_AS_A_USER if os.geteuid() else ())]
    serving = [sys.executable, "-I", "-B", "-c", serve, wire.encode(view).decode()]
    return [*isolating, *serving, setpriv, *_WITHOUT_PRIVILEGES, *command]


def read_contained(said: Output) -> Contained:
    """From what that command printed. Raises CannotContain if the program was never started."""
    _, began, errors = said.stderr.partition(_BEGAN)
    if not began:
        raise CannotContain(last_words(said.stderr) or "a file system did not answer")
    own = replace(said, stderr=errors.replace(_USED_THE_NETWORK, ""))
    return Contained(own, _USED_THE_NETWORK in errors)


def _serve() -> NoReturn:
    """When it ends, the kernel ends every other process in here."""
    import signal

    view, *command = sys.argv[1:]
    try:
        wire.decode(View, view.encode()).enter()
        _raise_the_loopback()
    except OSError as error:
        sys.exit(f"{error.filename or 'the network'}: {error.strerror}")
    os.write(2, _BEGAN.encode())
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    program = subprocess.Popen(command, start_new_session=True, close_fds=False)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    has_told = False
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if not has_told and _has_a_packet_failed():
            has_told = bool(os.write(2, _USED_THE_NETWORK.encode()))
        if ended == program.pid:
            code = os.waitstatus_to_exitcode(status)
            os._exit(code if code >= 0 else 128 - code)
        if not ended:
            signal.sigtimedwait([signal.SIGCHLD], _POLL_SECONDS)


def _raise_the_loopback() -> None:
    """HTCondor's programs need an address, even to talk to nobody."""
    import fcntl
    import socket
    import struct

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _has_a_packet_failed() -> bool:
    """By the kernel's counters, which are this network's own."""
    counters = dict(re.findall(r"(\w+)\s+(\d+)", read_text("/proc/self/net/snmp6")))
    lines = read_text("/proc/self/net/snmp").splitlines()
    for names, values in zip(lines[::2], lines[1::2]):
        counters.update(zip(names.split(), values.split()))
    return any(counters.get(name, "0") != "0" for name in _FAILED_PACKETS)
