"""The memory that is there for HTCondor."""

from nodecheck.probes.host.machine import Machine, MemoryLimit


def usable_mib(machine: Machine, limit: MemoryLimit) -> int:
    return min(machine.memory_mib, limit.mib or machine.memory_mib)
