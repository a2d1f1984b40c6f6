"""Reads the record of the cards that nodecheck has taken out."""

import os

from nodecheck.model.offline_gpus import OfflineGpus
from nodecheck.model.probe import probe
from nodecheck.model.record import replace
from nodecheck.store import OFFLINE_GPUS
from nodecheck.store.durable import Unreadable


@probe(deadline=5, quick=True)
def read_offline_gpus() -> OfflineGpus:
    """the list of the GPUs that were taken out"""
    try:
        return replace(
            OFFLINE_GPUS.read(OfflineGpus), disk_error=OFFLINE_GPUS.disk_error(OfflineGpus)
        )
    except Unreadable as error:
        is_told = error.is_damaged or os.geteuid() == 0
        return OfflineGpus(disk_error=str(error) if is_told else "", is_lost=error.is_damaged)
