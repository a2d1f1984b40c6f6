"""What a node is made of, to compare with its siblings and with its past. Stored: never rename."""

import zlib
from collections.abc import Iterator, Mapping

from nodecheck.model.record import Record
from nodecheck.model.text import listing, size

_MOST_MEMORY_DRIFT_MIB = 2048


class Inventory(Record, omit_defaults=True):
    """Empty where not known."""

    boot: str = ""  # the kernel's id for it
    model: str = ""
    cpus: int = 0
    memory_mib: int = 0
    gpus: int = 0
    gpu_driver: str = ""
    kernel: str = ""
    htcondor: str = ""
    configuration: Mapping[str, str] = {}  # a digest of each file, by its name


NAMES = {
    "cpus": "the number of CPUs",
    "memory_mib": "memory",
    "gpus": "the number of GPUs",
    "gpu_driver": "the GPU driver",
    "kernel": "the kernel",
    "htcondor": "HTCondor",
}


def digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')) >> 8:06x}"


def is_the_same_memory(one_mib: float, other_mib: float) -> bool:
    """What the kernel and the firmware keep for themselves differs from boot to boot."""
    return abs(one_mib - other_mib) <= min(0.05 * max(one_mib, other_mib), _MOST_MEMORY_DRIFT_MIB)


def differences(old: Inventory, new: Inventory) -> Iterator[tuple[str, str]]:
    """The name of each trait that both have and that has changed, with the change in words."""
    if old.boot and new.boot and old.boot != new.boot:
        yield "boot", "the node was rebooted"
    for trait, name in NAMES.items():
        was, now = getattr(old, trait), getattr(new, trait)
        if not was or not now or was == now:
            continue
        if trait != "memory_mib":
            yield trait, f"{name} went from {was} to {now}"
        elif not is_the_same_memory(was, now):
            yield trait, f"{name} went from {size(was)} to {size(now)}"
    if old.configuration and new.configuration:
        files = {name for name, _ in old.configuration.items() ^ new.configuration.items()}
        if files:
            yield "configuration", f"the configuration changed: {listing(sorted(files))}"
