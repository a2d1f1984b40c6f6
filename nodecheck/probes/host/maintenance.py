"""The record of what an admin has closed or silenced.

An order goes to memory and then to disk, each by a probe of its own, so that a disk that hangs
neither stops an order nor hides it from the hook.
"""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Optional

from nodecheck.model.facts import NeedsRoot, Unavailable
from nodecheck.model.maintenance import CLOSED_BY, MOST_SILENCES, Maintenance, Notice
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.system import lasting, state
from nodecheck.system.private import locked, write_private

_FILE = "maintenance.json"
# On disk while the record holds a closure: an account that may not read the record still sees it.
_SIGN = "closed"
MAINTENANCE_FILE = f"{state.RUN_FOLDER}/{_FILE}"


class Amendment(Record):
    what: str  # a check's id, or CLOSED_BY for the node
    notice: Optional[Notice]  # None lifts it


class Amended(Record):
    done: bool = True


class MaintenanceOnDisk(Record):
    flaw: str = ""


class Mirrored(Record):
    done: bool = True


@probe(deadline=5, quick=True)
def read_maintenance() -> Maintenance:
    """the record of maintenance"""
    try:
        return lasting.read(_FILE, Maintenance).at(time.time())
    except lasting.Unreadable as trouble:
        if trouble.is_damaged or os.path.lexists(f"{lasting.FOLDER}/{_SIGN}"):
            return Maintenance.in_place_of_a_lost_closure(str(trouble))
        if os.geteuid() != 0:
            raise NeedsRoot(f"needs root: {trouble}") from None
        return Maintenance(flaw=str(trouble))


@probe(deadline=5, quick=True)
def compare_with_the_disk() -> MaintenanceOnDisk:
    """the record of maintenance on disk"""
    return MaintenanceOnDisk(lasting.flaw_of(_FILE, Maintenance))


@probe(deadline=10)
def amend(amendment: Amendment) -> Amended:
    """the record of maintenance, being written"""
    try:
        with locked(state.RUN_FOLDER, "maintenance"):
            record = _with(read_maintenance(), amendment)
            lasting.write_copy(state.RUN_FOLDER, _FILE, replace(record, flaw=""))
    except OSError as error:
        reason = error.strerror or error
        raise Unavailable(f"cannot write in {state.RUN_FOLDER}: {reason}") from None
    return Amended()


def _with(record: Maintenance, amendment: Amendment) -> Maintenance:
    if amendment.what == CLOSED_BY:
        return replace(record, closed=amendment.notice)
    if record.is_a_lost_closure:
        raise Unavailable(f"{record.flaw}. First run nodecheck open, or nodecheck close")
    notices: Mapping[str, Optional[Notice]] = {**record.silenced, amendment.what: amendment.notice}
    if len(silenced := {id_: one for id_, one in notices.items() if one}) > MOST_SILENCES:
        raise Unavailable(f"no more than {MOST_SILENCES} checks can be silenced at once")
    return replace(record, silenced=silenced)


@probe(deadline=8, stretches=False)
def mirror() -> Mirrored:
    """the disk that keeps the record of maintenance"""
    try:
        if _copy_in(state.RUN_FOLDER) is not None:
            _copy_to_disk()
        elif (on_disk := _copy_in(lasting.FOLDER)) is not None:
            _copy_to_memory(on_disk)
    except OSError as error:
        reason = error.strerror or error
        raise Unavailable(f"cannot write {lasting.FOLDER}/{_FILE}: {reason}") from None
    return Mirrored()


def _copy_in(folder: str) -> Optional[Maintenance]:
    with suppress(lasting.Unreadable):
        return lasting.read_copy(folder, _FILE, Maintenance)
    return None


def _copy_to_disk() -> None:
    with locked(state.RUN_FOLDER, "maintenance-on-disk"):
        record, sign = lasting.load(_FILE, Maintenance), f"{lasting.FOLDER}/{_SIGN}"
        if record != _copy_in(lasting.FOLDER):
            lasting.write_copy(lasting.FOLDER, _FILE, record)
        is_closed = bool(record.at(time.time()).closed)
        if is_closed and not os.path.lexists(sign):
            write_private(lasting.FOLDER, _SIGN, b"", durably=True)
        elif not is_closed and os.path.lexists(sign):
            os.unlink(sign)


def _copy_to_memory(record: Maintenance) -> None:
    """After a reboot, for a hook that may not read the disk's."""
    with suppress(OSError), locked(state.RUN_FOLDER, "maintenance"):
        if _copy_in(state.RUN_FOLDER) is None:  # else an order has just come
            lasting.write_copy(state.RUN_FOLDER, _FILE, record)
