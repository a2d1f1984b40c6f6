"""The hardware, counted the way HTCondor counts it, and the network interfaces."""

import os
import re
import socket
import stat
from typing import Optional

from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.probes.condor.processes import Daemons, cgroup_folder
from nodecheck.system.files import read_text
from nodecheck.system.mounts import mount_of

MIB = 1024 * 1024
_PROCESSOR = re.compile(r"^processor\s*:", re.MULTILINE)
_MODEL, _BOOT = "/sys/class/dmi/id/product_name", "/proc/sys/kernel/random/boot_id"


class Interface(Record):
    name: str
    address: str
    prefix: int


class Machine(Record):
    cpus: int
    memory_mib: int
    interfaces: list[Interface] = []  # one for each address
    links: list[str] = []  # every interface, with an address or not
    null_mode: int = stat.S_IFCHR | 0o666  # of /dev/null; 0 if it is missing
    model: str = ""
    kernel: str = ""
    boot: str = ""


class MemoryLimit(Record):
    mib: Optional[int] = None
    file: str = ""


@probe(deadline=5, quick=True)
def read_machine() -> Machine:
    """the kernel's hardware tables"""
    import psutil

    memory = psutil.virtual_memory().total
    if "lxcfs" in mount_of("/proc/meminfo").type:  # it shows a share; HTCondor asks the kernel
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    listed = _PROCESSOR.findall(read_text("/proc/cpuinfo"))
    interfaces = [
        Interface(name, one.address.partition("%")[0], _prefix(one.family, one.netmask))
        for name, addresses in psutil.net_if_addrs().items()
        for one in addresses
        if one.family in (socket.AF_INET, socket.AF_INET6)
    ]
    links = [name for _, name in socket.if_nameindex()]
    null_mode = os.stat(os.devnull).st_mode if os.path.exists(os.devnull) else 0
    cpus = len(listed) or psutil.cpu_count() or 0
    model, boot = (read_text(path).strip() for path in (_MODEL, _BOOT))
    kernel = os.uname().release
    return Machine(cpus, memory // MIB, interfaces, links, null_mode, model, kernel, boot)


def _prefix(family: int, netmask: Optional[str]) -> int:
    mask = socket.inet_pton(family, netmask) if netmask else b""
    return bin(int.from_bytes(mask, "big")).count("1")


@probe(deadline=5, quick=True)
def read_memory_limit(daemons: Attempt[Daemons]) -> MemoryLimit:
    """the startd's cgroup"""
    if isinstance(daemons, NoAnswer) or not daemons.startd:
        return MemoryLimit()  # our own cgroup says nothing about the startd's
    own = cgroup_folder(daemons.startd.pid, "memory")
    folders = (own, os.path.dirname(own))
    unified = (f"{folder}/memory.{name}" for folder in folders for name in ("high", "max"))
    for path in (f"{own}/memory.limit_in_bytes", *unified):
        if (value := read_text(path).strip()).isdecimal():
            return MemoryLimit(int(value) // MIB, path)
    return MemoryLimit()
