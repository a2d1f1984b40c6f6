"""The user database, and changing account."""

import os
import pwd
from typing import Optional

from nodecheck.model.probe import Account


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


def become(account: Account) -> None:
    """Take on `account` for good."""
    if os.geteuid() != account.uid:
        os.setgroups(account.groups)
        os.setgid(account.gid)
        os.setuid(account.uid)
