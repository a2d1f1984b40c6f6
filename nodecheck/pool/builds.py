"""What each node is made of, as its ad tells it. Most of that needs no nodecheck there."""

import re

from nodecheck.condor.ads import Ad
from nodecheck.condor.verdict_ad import items_of
from nodecheck.model.inventory import Inventory
from nodecheck.model.record import Record
from nodecheck.model.text import one_line

_OF_THE_MODEL = ("Arch", "CpuFamily", "CpuModelNumber")
_OF_THE_REST = """
    DetectedMemory GPUs_DeviceName GPUs_NvidiaDriver CondorVersion UtsnameRelease OpSysAndVer
    NodeCheckModel NodeCheckGpuDriver NodeCheckConfiguration
"""
BUILD = (*_OF_THE_MODEL, *_OF_THE_REST.split())


class Build(Record):
    traits: Inventory
    processor: str
    gpu_model: str = ""
    system: str = ""


def amount_in(ad: Ad, *attributes: str) -> float:
    """The first that is plausible."""
    return next((n for n in map(ad.number, attributes) if n is not None and 0 <= n < 1e12), 0)


def build_in(ad: Ad) -> Build:
    def text(name: str) -> str:
        return one_line(ad.text(name), 100)

    version = re.search(r"[0-9]+(\.[0-9]+)+", text("CondorVersion"))
    digests = (item.rpartition(":")[::2] for item in items_of(ad, "NodeCheckConfiguration"))
    traits = Inventory(
        model=text("NodeCheckModel"),
        cpus=int(amount_in(ad, "DetectedCpus", "TotalCpus")),
        memory_mib=int(amount_in(ad, "DetectedMemory", "TotalMemory")),
        gpus=int(amount_in(ad, "TotalGPUs")),
        gpu_driver=text("NodeCheckGpuDriver") or text("GPUs_NvidiaDriver"),
        kernel=text("UtsnameRelease"),
        htcondor=version[0] if version else "",
        configuration=dict(digests),
    )
    processor = " ".join(ad.expression(name)[:40] for name in _OF_THE_MODEL)
    return Build(traits, processor, text("GPUs_DeviceName"), text("OpSysAndVer"))
