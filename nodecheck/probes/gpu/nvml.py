"""NVIDIA's management library: each card's identity and health. It makes no context."""

import time
from typing import Any, Optional

from nodecheck.model.facts import NotApplicable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.host.accounts import Identities

NO_PERMISSION, LIBRARY_NOT_FOUND, GPU_IS_LOST, VERSION_MISMATCH = 4, 12, 15, 18
HARDWARE_SLOWDOWN = {0x8: "hardware slowdown", 0x40: "overheating", 0x80: "the power brake"}
_UNSUPPORTED = (2, 3, 13, 25)  # bad argument, not supported, no such function, another struct
_RECOVERY_ACTION_FIELD = 230
_SLOWDOWN_SAMPLES, _SAMPLE_SECONDS = 4, 0.4


class Card(Record):
    """A reading is None where the card or the driver does not offer it."""

    index: int
    uuid: str = ""
    pci: str = ""
    error: int = 0  # the first one that was not "unsupported"
    error_text: str = ""
    instances: Optional[list[str]] = None  # the UUIDs of its MIG instances, if it is in MIG mode
    uncorrected_errors: Optional[int] = None  # since the driver was loaded
    remap_failed: Optional[bool] = None
    remap_pending: Optional[bool] = None
    remapped_rows: Optional[int] = None  # for uncorrectable errors
    retired_pages: Optional[int] = None
    recovery_action: Optional[int] = None
    slowdown: Optional[int] = None  # the reasons present in every sample
    fabric_ready: Optional[bool] = None
    compute_mode: Optional[int] = None
    processes: Optional[int] = None


class Nvml(Record):
    cards: list[Card] = []
    version: str = ""
    error: int = 0
    error_text: str = ""


def _as_condor(survey: GpuSurvey, identities: Identities) -> Target:
    if not (survey.wants_nvidia or survey.has_nvidia_nodes or survey.has_nvidia_libraries):
        raise NotApplicable("no NVIDIA card here")
    return survey.target(identities)


# Without persistence mode, each card takes up to 3 s to wake.
@probe(plan=_as_condor, deadline=12, imports=("pynvml",), loads_drivers=True)
def read_nvml() -> Nvml:
    """the NVIDIA driver"""
    import pynvml

    try:
        pynvml.nvmlInit()
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        return Nvml(error=error.value, error_text=_wording(error))
    readers = [_Reader(pynvml, index) for index in range(count)]
    cards = [reader.card() for reader in readers]
    for _ in range(_SLOWDOWN_SAMPLES - 1):
        if any(card.slowdown for card in cards):  # it shows briefly in any change of clocks
            time.sleep(_SAMPLE_SECONDS)
            cards = [
                replace(card, slowdown=card.slowdown and card.slowdown & (reader.slowdown() or 0))
                for card, reader in zip(cards, readers)
            ]
    return Nvml(cards, _Reader(pynvml, 0).call("SystemGetDriverVersion") or "")


def _wording(error: Any) -> str:
    try:
        return str(error)
    except Exception:  # pynvml asks the library for the words
        return f"error {error.value}"


class _Reader:
    def __init__(self, nvml: Any, index: int) -> None:
        self.nvml, self.index = nvml, index
        self.errors: list[Any] = []
        self.handle = self.call("DeviceGetHandleByIndex", index)

    def call(self, name: str, *arguments: object, optional: bool = False) -> Any:
        try:
            return getattr(self.nvml, f"nvml{name}")(*arguments)
        except (AttributeError, self.nvml.NVMLLibraryMismatchError):  # one is older than the other
            return None
        except self.nvml.NVMLError as error:
            if error.value == GPU_IS_LOST or not (optional or error.value in _UNSUPPORTED):
                self.errors.append(error)
            return None

    def get(self, name: str, *arguments: object, optional: bool = False) -> Any:
        if self.handle is None:
            return None
        return self.call(f"DeviceGet{name}", self.handle, *arguments, optional=optional)

    def card(self) -> Card:
        pci = self.get("PciInfo")
        _, rows, pending, failed = self.get("RemappedRows") or (None,) * 4
        pages = [self.get("RetiredPages", cause, optional=True) for cause in (0, 1)]
        if pending is None:
            pending = self.get("RetiredPagesPendingStatus", optional=True)
        processes = self.get("ComputeRunningProcesses", optional=True)
        card = Card(
            self.index,
            self.get("UUID") or "",
            pci_address(pci.busId) if pci else "",
            instances=self._instances(),
            uncorrected_errors=self.get("TotalEccErrors", 1, 0),
            remap_failed=None if failed is None else bool(failed),
            remap_pending=None if pending is None else bool(pending),
            remapped_rows=rows,
            retired_pages=None if None in pages else sum(map(len, pages)),
            recovery_action=self._recovery_action(),
            slowdown=self.slowdown(),
            fabric_ready=self._fabric_ready(),
            compute_mode=self.get("ComputeMode", optional=True),
            processes=None if processes is None else len(processes),
        )
        if not self.errors:
            return card
        error = next((one for one in self.errors if one.value == GPU_IS_LOST), self.errors[0])
        return replace(card, error=error.value, error_text=_wording(error))

    def slowdown(self) -> Optional[int]:
        reasons = self.get("CurrentClocksEventReasons", optional=True)
        if reasons is None:
            reasons = self.get("CurrentClocksThrottleReasons", optional=True)
        return None if reasons is None else reasons & sum(HARDWARE_SLOWDOWN)

    def _instances(self) -> Optional[list[str]]:
        mode = self.get("MigMode", optional=True)
        slots = range(self.get("MaxMigDeviceCount", optional=True) or 0)
        handles = (self.get("MigDeviceHandleByIndex", one, optional=True) for one in slots)
        uuids = [self.call("DeviceGetUUID", handle) or "" for handle in handles if handle]
        return uuids if uuids or (mode and mode[0]) else None

    def _recovery_action(self) -> Optional[int]:
        fields = self.get("FieldValues", [_RECOVERY_ACTION_FIELD], optional=True)
        return fields[0].value.uiVal if fields and fields[0].nvmlReturn == 0 else None

    def _fabric_ready(self) -> Optional[bool]:
        import ctypes

        info = self.nvml.c_nvmlGpuFabricInfo_t()
        self.get("GpuFabricInfo", ctypes.byref(info), optional=True)
        completed = 3
        return info.state == completed and info.status == 0 if info.state else None


def pci_address(text: Any) -> str:
    """`0000:3b:00`, from the several ways that drivers and the kernel write it."""
    text = text.decode() if isinstance(text, bytes) else text
    return str(text.lower().partition(".")[0][-10:])
