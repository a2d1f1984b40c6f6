"""What NVIDIA's driver has written in the kernel's log."""

import math
import os
import re
from contextlib import suppress

from nodecheck.model.facts import NeedsRoot, Unavailable
from nodecheck.model.record import Record
from nodecheck.probes.gpu.nvml import pci_address
from nodecheck.system.files import MAX_FILE_BYTES
from nodecheck.system.programs import find_program, run

# The second has no Xid of its own.
FELL_OFF_THE_BUS, FAILED_TO_START = 79, 0
# Neither time nor a new load of the driver mends them.
LASTING = FELL_OFF_THE_BUS, FAILED_TO_START
UNREADABLE = "needs root: this account may not read the kernel's log"
_NEW_RECOVERY_ACTION = 154
_OF_NVLINK = range(144, 151)
_STAMP = r"(?a)\d+,\d+,(\d{1,18}),[^;]*;|\[\s*(\d{1,12}\.\d+)\]"
_XID = r"(?a)NVRM: Xid \((?:PCI:)?([0-9A-Fa-f:.]+)[^)]*\): (\d{1,4})\b"
_ACTION = r"(?a)recovery action changed.* to 0x([0-9a-f]{1,4})\b"
_FELL = r"NVRM: (?:The NVIDIA )?GPU (?:at )?([0-9A-Fa-f:.]{7,}).*fallen off the bus"
_NO_START = r"NVRM: GPU ([0-9A-Fa-f:.]{7,}) RmInitAdapter failed"


class XidEvent(Record):
    pci: str
    code: int
    uptime: float
    action: int = 0  # the recovery that the driver now asks for
    is_fatal: bool = False  # an error of NVLink, which the driver has marked so


class DriverLog(Record):
    events: list[XidEvent] = []  # that none of the next three has ended
    loaded: float = -1  # when the driver last was
    recovered: dict[str, float] = {}  # when each card last ceased to need recovery
    cleared_until: float = -1  # by dmesg --clear

    def has_ended(self, event: XidEvent) -> bool:
        is_reloaded = event.uptime <= self.loaded and event.code not in LASTING
        forgiven_until = max(self.cleared_until, self.recovered.get(event.pci, -1))
        return is_reloaded or event.uptime <= forgiven_until


def read_driver_log(uptime: float) -> DriverLog:
    try:
        device = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        dmesg = isinstance(error, FileNotFoundError) and find_program("dmesg")
        if dmesg and (said := run([dmesg])).status == 0:
            return parse_driver_log(said.stdout, uptime)
        raise NeedsRoot(UNREADABLE) from None
    log = _read_records(device, os.SEEK_DATA, MAX_FILE_BYTES)
    if len(log) >= MAX_FILE_BYTES:
        raise Unavailable(f"the kernel's log is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    # What was cleared can still be read. What was overwritten cannot, and so is not forgiven.
    was_cleared = _read_records(device, os.SEEK_SET, 1) not in log
    return parse_driver_log(log.decode(errors="replace"), uptime, was_cleared)


def _read_records(device: int, start: int, enough: int) -> bytearray:
    with suppress(OSError):
        os.lseek(device, 0, start)
    log = bytearray()
    with suppress(BlockingIOError):
        while len(log) < enough:
            with suppress(BrokenPipeError):  # a record was overwritten as we read
                if not (record := os.read(device, 8192)):
                    break
                log += record
    return log


def parse_driver_log(log: str, uptime: float, was_cleared: bool = False) -> DriverLog:
    """Reads the form of /dev/kmsg and that of dmesg."""
    events: list[XidEvent] = []
    loaded, recovered = -1.0, {}
    for line in (line for line in log.split("\n") if "NVRM" in line):
        logged = _stamp(line, uptime)
        if "NVRM: loading NVIDIA" in line:
            events, loaded = [event for event in events if event.code in LASTING], logged
        elif (xid := re.search(_XID, line)) and int(xid[2]) != _NEW_RECOVERY_ACTION:
            pci = pci_address(xid[1])
            events.append(XidEvent(pci, int(xid[2]), logged, is_fatal=_is_fatal(xid)))
        elif xid and (new := re.search(_ACTION, line)):
            pci = pci_address(xid[1])
            if action := int(new[1], 16):
                events.append(XidEvent(pci, _NEW_RECOVERY_ACTION, logged, action))
            else:
                recovered[pci] = logged
                events = [event for event in events if event.pci != pci]
        elif fell := re.search(_FELL, line):
            events.append(XidEvent(pci_address(fell[1].rstrip(":")), FELL_OFF_THE_BUS, logged))
        elif failed := re.search(_NO_START, line):
            events.append(XidEvent(pci_address(failed[1].rstrip(":")), FAILED_TO_START, logged))
    cleared_until = math.nextafter(_stamp(log, uptime), -1) if was_cleared else -1
    return DriverLog(events, loaded, recovered, cleared_until)


def _is_fatal(xid: re.Match[str]) -> bool:
    """The mark comes last, after the name of a process, which its owner chooses."""
    marks = re.findall(r"\b(?:Non-?[Ff]|F)atal\b", xid.string)
    return int(xid[2]) in _OF_NVLINK and marks[-1:] == ["Fatal"]


def _stamp(record: str, otherwise: float) -> float:
    stamp = re.match(_STAMP, record)
    return (int(stamp[1]) / 1e6 if stamp[1] else float(stamp[2])) if stamp else otherwise
