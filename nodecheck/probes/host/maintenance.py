"""Reads what an admin has closed or silenced."""

import os
import time

from nodecheck.model.facts import NeedsRoot
from nodecheck.model.maintenance import Maintenance
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.store import MAINTENANCE
from nodecheck.store.durable import Unreadable
from nodecheck.store.format import DISK_FOLDER

# There while the record holds a closure: an account that may not read the record still sees it.
CLOSED_SIGN = f"{DISK_FOLDER}/closed"


class MaintenanceOnDisk(Record, rename={"error": "flaw"}):
    error: str = ""


@probe(deadline=5, quick=True)
def read_maintenance() -> Maintenance:
    """the record of maintenance"""
    try:
        return MAINTENANCE.read(Maintenance).at(time.time())
    except Unreadable as error:
        if error.is_damaged or os.path.lexists(CLOSED_SIGN):
            return Maintenance.in_place_of_a_lost_closure(str(error))
        if os.geteuid() != 0:
            raise NeedsRoot(f"needs root: {error}") from None
        return Maintenance(disk_error=str(error))


@probe(deadline=5, quick=True)
def compare_with_the_disk() -> MaintenanceOnDisk:
    """the record of maintenance on disk"""
    return MaintenanceOnDisk(MAINTENANCE.disk_error(Maintenance))
