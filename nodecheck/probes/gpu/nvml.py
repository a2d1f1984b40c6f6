"""NVIDIA's management library: each card's identity and health. It makes no context."""

import time
from typing import Any, Optional

from msgspec.structs import asdict

from nodecheck.model.facts import NotApplicable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.probes.gpu.libraries import loaded_copy_of
from nodecheck.probes.gpu.survey import DRIVER_DEADLINE, GpuSurvey
from nodecheck.probes.host.accounts import Identities

LIBRARY = "libnvidia-ml.so.1"
NOT_SUPPORTED, NO_PERMISSION, NOT_LOADED, LIBRARY_NOT_FOUND = 3, 4, 9, 12
GPU_IS_LOST, RESET_REQUIRED, BLOCKED_BY_THE_SYSTEM, VERSION_MISMATCH = 15, 16, 17, 18
PROHIBITED, EXCLUSIVE = 2, (1, 3)  # compute modes
SLOWDOWNS = {
    0x8: "hardware slowdown",
    0x20: "its temperature limit",
    0x40: "overheating",
    0x80: "the power brake",
}
_UNSUPPORTED = (2, 3, 13, 25)  # bad argument, not supported, no such function, another struct
_GRAVE = (GPU_IS_LOST, RESET_REQUIRED)
_FABRIC_COMPLETED = 3
# Before the first, drivers had a flag for a reset, and one for draining and a reset.
_RECOVERY_ACTION_FIELD, _ACTION_OF_A_FLAG = 230, {226: 1, 227: 4}
_SLOWDOWN_SAMPLES, _SAMPLE_SECONDS = 4, 0.4


class Card(Record):
    """A reading is None where the card or the driver does not offer it."""

    index: int
    uuid: str = ""
    pci: str = ""
    error: int = 0  # the gravest one that was not "unsupported"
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
    fabric_status: int = 0  # an error, if the fabric manager has given up on it
    compute_mode: Optional[int] = None
    processes: Optional[list[int]] = None
    sram_is_worn: Optional[bool] = None
    is_unrepairable: Optional[bool] = None
    is_persistent: Optional[bool] = None

    @property
    def is_refused(self) -> bool:
        """To this account."""
        return self.error in (NO_PERMISSION, BLOCKED_BY_THE_SYSTEM) and not self.uuid

    @property
    def is_lost(self) -> bool:
        """One that is off the bus often gives only "unknown error", when asked who it is."""
        return self.error == GPU_IS_LOST or bool(self.error and not (self.uuid or self.is_refused))

    @property
    def is_in_distress(self) -> bool:
        """It shows something that a reset would clear."""
        return bool(self.error in _GRAVE or self.uncorrected_errors or self.recovery_action)

    @property
    def readings(self) -> tuple[str, ...]:
        """The names of those that it gave."""
        given = (name for name, value in asdict(self).items() if value is not None)
        return tuple(name for name in given if name != "instances")

    @property
    def names(self) -> list[str]:
        return [one for one in (self.uuid, *(self.instances or ())) if one]


class Nvml(Record):
    cards: list[Card] = []
    version: str = ""
    error: int = 0
    error_text: str = ""
    wake_seconds: float = 0
    library: str = ""  # the copy that gave the error

    @property
    def names(self) -> list[str]:
        return [one for card in self.cards for one in card.names]


def _as_condor(survey: GpuSurvey, identities: Identities) -> Target:
    if not (survey.wants_nvidia or survey.has_nvidia_nodes or survey.has_nvidia_libraries):
        raise NotApplicable("no NVIDIA card here")
    return survey.target(identities)


@probe(plan=_as_condor, deadline=DRIVER_DEADLINE, imports=("pynvml",), loads_drivers=True)
def read_nvml(survey: GpuSurvey) -> Nvml:
    """the NVIDIA driver"""
    import pynvml

    survey.restrain_drivers()
    began = time.monotonic()
    try:
        pynvml.nvmlInit()
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        library = loaded_copy_of(LIBRARY)
        return Nvml(error=error.value, error_text=_error_text(error), library=library)
    readers = [_Reader(pynvml, index) for index in range(count)]
    wake_seconds = time.monotonic() - began
    cards = [reader.card() for reader in readers]
    for _ in range(_SLOWDOWN_SAMPLES - 1):
        if any(card.slowdown for card in cards):  # it shows briefly in any change of clocks
            time.sleep(_SAMPLE_SECONDS)
            cards = [
                replace(card, slowdown=card.slowdown and card.slowdown & (reader.slowdown() or 0))
                for card, reader in zip(cards, readers)
            ]
    version = _Reader(pynvml, 0).call("SystemGetDriverVersion") or ""
    return Nvml(cards, version, wake_seconds=wake_seconds)


def _flag(reading: Optional[int]) -> Optional[bool]:
    return None if reading is None else bool(reading)


def _error_text(error: Any) -> str:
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
            if error.value in _GRAVE or not (optional or error.value in _UNSUPPORTED):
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
        fabric_ready, fabric_status = self._fabric()
        card = Card(
            self.index,
            self.get("UUID") or "",
            pci_address(pci.busId) if pci else "",
            instances=self._instances(),
            uncorrected_errors=self.get("TotalEccErrors", 1, 0),
            remap_failed=_flag(failed),
            remap_pending=_flag(pending),
            remapped_rows=rows,
            retired_pages=None if None in pages else sum(map(len, pages)),
            recovery_action=self._recovery_action(),
            slowdown=self.slowdown(),
            fabric_ready=fabric_ready,
            fabric_status=fabric_status,
            compute_mode=self.get("ComputeMode", optional=True),
            processes=None if processes is None else [one.pid for one in processes],
            sram_is_worn=self._sram_is_worn(),
            is_unrepairable=_flag(self.get("UnrepairableMemoryFlag_v1", optional=True)),
            is_persistent=_flag(self.get("PersistenceMode", optional=True)),
        )
        if not self.errors:
            return card
        error = max(self.errors, key=lambda one: (one.value == GPU_IS_LOST, one.value in _GRAVE))
        return replace(card, error=error.value, error_text=_error_text(error))

    def slowdown(self) -> Optional[int]:
        reasons = self.get("CurrentClocksEventReasons", optional=True)
        if reasons is None:
            reasons = self.get("CurrentClocksThrottleReasons", optional=True)
        return None if reasons is None else reasons & sum(SLOWDOWNS)

    def _instances(self) -> Optional[list[str]]:
        mode = self.get("MigMode", optional=True)
        slots = range(self.get("MaxMigDeviceCount", optional=True) or 0)
        handles = (self.get("MigDeviceHandleByIndex", one, optional=True) for one in slots)
        uuids = [self.call("DeviceGetUUID", handle) or "" for handle in handles if handle]
        return uuids if uuids or (mode and mode[0]) else None

    def _recovery_action(self) -> Optional[int]:
        asked = [_RECOVERY_ACTION_FIELD, *_ACTION_OF_A_FLAG]
        fields = self.get("FieldValues", asked, optional=True) or ()
        told = {id_: one.value.uiVal for id_, one in zip(asked, fields) if one.nvmlReturn == 0}
        by_flags = (act if told[f] else 0 for f, act in _ACTION_OF_A_FLAG.items() if f in told)
        return told.get(_RECOVERY_ACTION_FIELD, max(by_flags, default=None))

    def _fabric(self) -> tuple[Optional[bool], int]:
        info = self._get_struct("GpuFabricInfo", "c_nvmlGpuFabricInfo_t")
        if not info or not info.state:
            return None, 0
        return (not info.status, info.status) if info.state == _FABRIC_COMPLETED else (False, 0)

    def _sram_is_worn(self) -> Optional[bool]:
        status = self._get_struct("SramEccErrorStatus", "c_nvmlEccSramErrorStatus_v1_t")
        return bool(status.bThresholdExceeded) if status else None

    def _get_struct(self, name: str, structure: str) -> Any:
        """For the calls that leave it to us to make their result."""
        import ctypes

        if not hasattr(self.nvml, structure):
            return None
        result = getattr(self.nvml, structure)()
        self.get(name, ctypes.byref(result), optional=True)
        return result


def pci_address(text: Any) -> str:
    """`0000:3b:00`, from the several ways that drivers and the kernel write it."""
    text = text.decode() if isinstance(text, bytes) else text
    return str(text.lower().partition(".")[0][-10:])
