"""The user database, and changing account."""

import grp
import os
import pwd
from contextlib import suppress
from functools import cache
from typing import Optional

from nodecheck.model.probe import Account

_GROUP_SECONDS = 0.3
_PR_SET_KEEPCAPS, _PR_SET_NO_NEW_PRIVS = 8, 38
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH = 0x20080522, 2
_NOBODY = 65534


def account_named(name: str) -> Optional[Account]:
    try:
        entry = pwd.getpwnam(name)
    except (KeyError, ValueError):
        return None
    return Account(name, entry.pw_uid, entry.pw_gid, tuple(os.getgrouplist(name, entry.pw_gid)))


def account_with_id(uid: int) -> Account:
    return account_named(name_of_account(uid)) or Account(str(uid), uid, uid)


def name_of_account(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


@cache
def group_with_id(gid: int) -> Optional[grp.struct_group]:
    """None also if the group database is slow, which must not pass for a hung disk or driver."""
    import threading

    found = []

    def look_up() -> None:
        with suppress(KeyError):
            found.append(grp.getgrgid(gid))

    (lookup := threading.Thread(target=look_up, daemon=True)).start()
    lookup.join(_GROUP_SECONDS)
    return next(iter(found), None)


def become(account: Account) -> None:
    """Take on `account` for good."""
    if os.geteuid() != account.uid:
        os.setgroups(account.groups)
        os.setgid(account.gid)
        os.setuid(account.uid)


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
