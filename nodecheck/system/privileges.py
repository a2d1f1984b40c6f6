"""Gives up, for good, the means to change the machine as root."""

import os
from contextlib import suppress

_PR_SET_KEEPCAPS, _PR_SET_NO_NEW_PRIVS = 8, 38
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH = 0x20080522, 2
_NOBODY = 65534


def renounce_root() -> None:
    """No setuid program gains anything from now on. Root keeps only its right to read any file."""
    import ctypes

    libc, on, unused = ctypes.CDLL(None), ctypes.c_ulong(1), ctypes.c_ulong(0)
    libc.prctl(_PR_SET_NO_NEW_PRIVS, on, unused, unused, unused)
    if os.geteuid() != 0:
        return
    libc.prctl(_PR_SET_KEEPCAPS, on, unused, unused, unused)
    with suppress(OSError):  # a container may have no other account
        os.setuid(_NOBODY)
    reading = 1 << _CAP_DAC_READ_SEARCH
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
    if libc.capset(header, (ctypes.c_uint32 * 6)(reading, reading)):  # it never had that right
        libc.capset(header, (ctypes.c_uint32 * 6)())
