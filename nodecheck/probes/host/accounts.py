"""The accounts that HTCondor and its jobs run as. A directory service can make this hang."""

import os
import re
from contextlib import suppress
from typing import Optional

from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, known
from nodecheck.model.probe import Account, Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Mode, Request
from nodecheck.probes.condor.processes import Daemons
from nodecheck.system.accounts import account_named, account_with_id, name_of_account
from nodecheck.system.programs import SYSTEM_PATH

SLOT_USER_KNOBS = r"SLOT\d+(_\d+)?_USER|NOBODY_SLOT_USER"


class Identities(Record):
    me: Account
    condor: Account  # whoever runs HTCondor's daemons; `me` if there is no such account
    started_by_root: bool = True

    @property
    def is_root(self) -> bool:
        return self.me.uid == 0

    @property
    def acting(self) -> Account:
        """Who takes the tests that are meant for condor."""
        return self.condor if self.is_root else self.me

    @property
    def can_act_as_a_job(self) -> bool:
        """Whether a test job runs under such an account as real ones do."""
        return self.is_root or not self.started_by_root

    def can_become(self, account: Account) -> bool:
        return self.me.uid in (0, account.uid)

    def target(self, key: str = "", account: Optional[Account] = None) -> Target:
        """A run as that account (by default condor), or as ourselves if we cannot change."""
        account = account or self.condor
        if not self.is_root:
            return Target(key)
        return Target(key, account, {"PATH": SYSTEM_PATH})  # a daemon has no login environment


def as_condor(identities: Identities) -> Target:
    """The plan of a probe that runs once, as that account."""
    return identities.target()


class JobAccounts(Record):
    accounts: list[Account]  # the one named by --user, then the slot users or else nobody
    unknown: list[str] = []  # of those names, the ones that are no account


@probe(deadline=5, quick=True)
def find_identities(
    request: Request, config: Attempt[Config], daemons: Attempt[Daemons]
) -> Identities:
    """the user database"""
    me = Account(name_of_account(os.geteuid()), os.geteuid(), os.getegid(), tuple(os.getgroups()))
    master = known(daemons, Daemons(0)).master
    if master and master.uid != 0:
        return Identities(me, account_with_id(master.uid), started_by_root=False)
    if request.mode is Mode.CRON and me.uid != 0 and "CONDOR_INHERIT" in os.environ:
        return Identities(me, me)
    knobs = known(config, Config({}))
    ids = re.fullmatch(r"(\d+)\.(\d+)", os.environ.get("CONDOR_IDS", knobs.text("CONDOR_IDS")))
    if not master and _is_personal(knobs, me, int(ids[1]) if ids else None):
        return Identities(me, me, started_by_root=False)
    if ids:
        return Identities(me, replace(account_with_id(int(ids[1])), gid=int(ids[2])))
    condor = account_named("condor")
    return Identities(me, condor or me, started_by_root=bool(condor))


def _is_personal(config: Config, me: Account, named_uid: Optional[int]) -> bool:
    """Whether this is a user's own HTCondor, which she will start herself."""
    if me.uid == 0 or me.name == "condor" or named_uid not in (None, me.uid):
        return False
    if named_uid is None:
        return _is_owned(config.main_file, me)
    setter = "" if "CONDOR_IDS" in os.environ else config.file_of("CONDOR_IDS")
    return not setter or _is_owned(setter, me)  # root's file would name a service's account


def _is_owned(path: str, account: Account) -> bool:
    with suppress(OSError):
        return os.stat(path).st_uid == account.uid
    return False


@probe(deadline=5, quick=True)
def find_job_accounts(request: Request, config: Attempt[Config]) -> JobAccounts:
    """the user database"""
    knobs = known(config, Config({}))
    names = [knobs.text(knob) for knob in knobs.matching(SLOT_USER_KNOBS)]
    if all(name == "root" for name in names):
        names.append("nobody")
    found = {name: account_named(name) for name in (request.user, *names) if name}
    accounts = [account for account in found.values() if account]
    return JobAccounts(accounts, [name for name, account in found.items() if not account])
