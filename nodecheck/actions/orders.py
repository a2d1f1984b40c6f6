"""Records what an admin closes or silences, and wakes the hook to see it.

An order goes to memory and then to disk, each in a child of its own, so that a disk that hangs
neither stops an order nor hides it from the hook.
"""

import os
import signal
import time
from contextlib import suppress
from typing import Optional

from nodecheck.model.facts import Done, Unavailable
from nodecheck.model.maintenance import CLOSED_BY, MOST_SILENCES, Maintenance, Notice
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.host.maintenance import CLOSED_SIGN, read_maintenance
from nodecheck.store import MAINTENANCE
from nodecheck.store.durable import Unreadable
from nodecheck.store.format import DISK_FOLDER, RUN_FOLDER
from nodecheck.system.private import locked, write_private

WAKE_SIGNAL = signal.SIGCONT  # it harms no process that gets it by mistake


class Amendment(Record):
    what: str  # a check's id, or CLOSED_BY for the node
    notice: Optional[Notice]  # None lifts it


class Amended(Done): ...


class Mirrored(Done): ...


@probe(deadline=10)
def amend(amendment: Amendment) -> Amended:
    """the record of maintenance, being written"""
    try:
        with locked(RUN_FOLDER, MAINTENANCE.name):
            record = _apply(read_maintenance(), amendment)
            MAINTENANCE.write_copy(RUN_FOLDER, replace(record, disk_error=""))
    except OSError as error:
        raise Unavailable(f"cannot write in {RUN_FOLDER}: {error.strerror or error}") from None
    return Amended()


def _apply(record: Maintenance, amendment: Amendment) -> Maintenance:
    if amendment.what == CLOSED_BY:
        return replace(record, closed=amendment.notice)
    if record.is_a_lost_closure:
        raise Unavailable(f"{record.disk_error}. First run nodecheck open, or nodecheck close")
    notices = {**record.silenced, amendment.what: amendment.notice}
    if len(silenced := {id_: one for id_, one in notices.items() if one}) > MOST_SILENCES:
        raise Unavailable(f"no more than {MOST_SILENCES} checks can be silenced at once")
    return replace(record, silenced=silenced)


@probe(deadline=8, stretches=False)
def mirror_orders() -> Mirrored:
    """the disk that keeps the record of maintenance"""
    try:
        if _copy_in(RUN_FOLDER) is not None:
            _copy_to_disk()
        elif (on_disk := _copy_in(DISK_FOLDER)) is not None:
            _copy_to_memory(on_disk)
    except OSError as error:
        reason = error.strerror or error
        raise Unavailable(f"cannot write {DISK_FOLDER}/{MAINTENANCE.file}: {reason}") from None
    return Mirrored()


def _copy_in(folder: str) -> Optional[Maintenance]:
    with suppress(Unreadable):
        return MAINTENANCE.read_copy(folder, Maintenance)
    return None


def _copy_to_disk() -> None:
    with locked(RUN_FOLDER, "maintenance-on-disk"):
        record = MAINTENANCE.read(Maintenance)
        if record != _copy_in(DISK_FOLDER):
            MAINTENANCE.write_copy(DISK_FOLDER, record)
        is_closed = bool(record.at(time.time()).closed)
        if is_closed and not os.path.lexists(CLOSED_SIGN):
            write_private(*os.path.split(CLOSED_SIGN), b"", durably=True)
        elif not is_closed and os.path.lexists(CLOSED_SIGN):
            os.unlink(CLOSED_SIGN)


def _copy_to_memory(record: Maintenance) -> None:
    """After a reboot, for a hook that may not read the disk's."""
    with suppress(OSError), locked(RUN_FOLDER, MAINTENANCE.name):
        if _copy_in(RUN_FOLDER) is None:  # else an order has just come
            MAINTENANCE.write_copy(RUN_FOLDER, record)


class HookWoken(Done): ...


@probe(deadline=3)
def wake_the_hook(daemons: Daemons) -> HookWoken:
    """the hook"""
    import psutil

    os.utime(MAINTENANCE.path)  # without the signal, the hook sees this within seconds
    for child in psutil.Process(daemons.startd.pid).children() if daemons.startd else ():
        with suppress(psutil.Error):
            if {"cron", "--watch"} <= set(child.cmdline()):
                child.send_signal(WAKE_SIGNAL)
    return HookWoken()
