"""The memory that a new job could get, and what holds the rest."""

import os
import re

from nodecheck.model.facts import NotApplicable
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.probes.condor.startd import Slots
from nodecheck.system.files import names_in, read_text

_ZFS = "/proc/spl/kstat/zfs/arcstats"


class MemoryHolder(Record):
    mib: int
    name: str


class FreeMemory(Record):
    available_mib: int
    promised_mib: int  # by the slots that wait for a job, less any overcommit
    total_mib: int
    largest: list[MemoryHolder] = []  # sought only where memory is short


@probe(deadline=5, quick=True)
def read_free_memory(slots: Slots) -> FreeMemory:
    """the kernel's count of free memory"""
    pairs = re.findall(r"(\w+): +(\d+) kB", read_text("/proc/meminfo"))
    mib = {name: int(kib) // 1024 for name, kib in pairs}
    if "MemAvailable" not in mib:
        raise NotApplicable("the kernel does not say how much memory is available")
    # ZFS gives its cache back when asked, and the kernel does not count on that.
    caches = re.findall(r"(?m)^size +\d+ +(\d+)", read_text(_ZFS))
    available, total = mib["MemAvailable"] + sum(map(int, caches)) // 2**20, mib["MemTotal"]
    promised = int(_idle_mib(slots) * total / max(total, slots.total("TotalSlotMemory")))
    if 2 * available >= promised:
        return FreeMemory(available, promised, total)
    of_the_kernel = {"huge pages": "Hugetlb", "files in tmpfs": "Shmem", "the kernel": "SUnreclaim"}
    holders = [MemoryHolder(mib.get(key, 0), name) for name, key in of_the_kernel.items()]
    holders += map(_as_holder, filter(str.isdecimal, names_in("/proc")))
    return FreeMemory(available, promised, total, sorted(holders, key=lambda one: -one.mib)[:3])


def _idle_mib(slots: Slots) -> float:
    """Backfill jobs use what the other slots offer, until it is wanted."""
    idle = (ad for ad in slots.whole if ad.text("State") == "Unclaimed")
    lent = (ad for ad in slots.busy if ad.flag("BackfillSlot"))
    offered, borrowed = (sum(ad.number("Memory") or 0 for ad in ads) for ads in (idle, lent))
    return max(0, offered - borrowed)


def _as_holder(pid: str) -> MemoryHolder:
    pages = sum(map(int, read_text(f"/proc/{pid}/statm").split()[1:2]))
    name = read_text(f"/proc/{pid}/comm").strip()
    return MemoryHolder(pages * os.sysconf("SC_PAGE_SIZE") // 2**20, f"process {pid} ({name})")
