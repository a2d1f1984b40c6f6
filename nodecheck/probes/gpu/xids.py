"""NVIDIA's error reports (Xids) in the kernel's log."""

import os
import re
import time
from contextlib import suppress

from nodecheck.model.facts import NeedsRoot, NotApplicable, Unavailable
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.probes.gpu.nvml import pci_address
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.system.files import MAX_FILE_BYTES
from nodecheck.system.programs import find_program, run

FELL_OFF_THE_BUS = 79
_STAMP = r"(?a)\d+,\d+,(\d{1,18}),[^;]*;|\[\s*(\d{1,12}\.\d+)\]"
_XID = r"(?a)NVRM: Xid \((?:PCI:)?([0-9A-Fa-f:.]+)[^)]*\): (\d{1,4})\b"
_FELL = r"NVRM: (?:The NVIDIA )?GPU (?:at )?([0-9A-Fa-f:.]{7,}).*fallen off the bus"


class Xid(Record):
    pci: str
    code: int
    age: float  # seconds


class Xids(Record):
    events: list[Xid]  # since the driver was last loaded


@probe(deadline=5)
def read_xids(survey: GpuSurvey) -> Xids:
    """the kernel's log"""
    if not (survey.wants_nvidia or survey.has_nvidia_nodes):
        raise NotApplicable("no NVIDIA card here")
    return Xids(parse_xids(_kernel_log(), time.monotonic()))


def _kernel_log() -> str:
    try:
        device = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        dmesg = isinstance(error, FileNotFoundError) and find_program("dmesg")
        if dmesg and (said := run([dmesg])).status == 0:
            return said.stdout
        raise NeedsRoot("needs root: this account may not read the kernel's log") from None
    with suppress(OSError):
        os.lseek(device, 0, os.SEEK_DATA)  # honour `dmesg --clear`
    log = bytearray()
    with suppress(BlockingIOError):
        while len(log) < MAX_FILE_BYTES:
            with suppress(BrokenPipeError):  # a record was overwritten as we read
                if not (record := os.read(device, 8192)):
                    break
                log += record
    if len(log) >= MAX_FILE_BYTES:
        raise Unavailable(f"the kernel's log is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    return log.decode(errors="replace")


def parse_xids(log: str, uptime: float) -> list[Xid]:
    """Reads the form of /dev/kmsg and that of dmesg."""
    events: list[Xid] = []
    for line in (line for line in log.split("\n") if "NVRM" in line):
        stamp = re.match(_STAMP, line)
        logged = (int(stamp[1]) / 1e6 if stamp[1] else float(stamp[2])) if stamp else uptime
        age = max(0, uptime - logged)
        if "NVRM: loading NVIDIA" in line:
            events.clear()
        elif xid := re.search(_XID, line):
            events.append(Xid(pci_address(xid[1]), int(xid[2]), age))
        elif fell := re.search(_FELL, line):
            events.append(Xid(pci_address(fell[1].rstrip(":")), FELL_OFF_THE_BUS, age))
    return events
