"""What the guard keeps on disk, and the orders that an admin leaves for it."""

import os
from collections.abc import Mapping

from nodecheck.model.record import Record
from nodecheck.pool.guard.guard import GuardState
from nodecheck.store import GUARD_STATE, READMISSIONS
from nodecheck.system.private import write_private

_ORDER_SECONDS = 86400


class Readmissions(Record):
    hosts: Mapping[str, int] = {}  # with when each was ordered


def load_state(folder: str) -> GuardState:
    """Empty if there is none of use, and then no node is out."""
    copy = GUARD_STATE.copy_in(folder, os.geteuid(), GuardState)
    return copy[1] if copy else GuardState()


def save_state(folder: str, state: GuardState) -> None:
    """Raises OSError."""
    write_private(folder, GUARD_STATE.file, GUARD_STATE.encode(state))


def load_readmissions() -> Readmissions:
    """Root's, and those of the guard's own account."""
    copies = (READMISSIONS.load(Readmissions, uid).hosts for uid in {0, os.geteuid()})
    orders = sorted((time, host) for hosts in copies for host, time in hosts.items())
    return Readmissions({host: time for time, host in orders})


def order_readmission(hosts: list[str], now: int) -> bool:
    """False if it could not be written."""
    earlier = READMISSIONS.load(Readmissions).hosts.items()
    kept = {host: time for host, time in earlier if time > now - _ORDER_SECONDS}
    return READMISSIONS.save(Readmissions(kept | dict.fromkeys(hosts, now)))
