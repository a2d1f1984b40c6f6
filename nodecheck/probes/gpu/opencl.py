"""The system's OpenCL loader, which jobs use. pyopencl's own sees devices that they cannot."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Optional

from nodecheck.model.facts import Attempt, known
from nodecheck.model.probe import AlreadyKnown, Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import Mode, Request
from nodecheck.probes.gpu.cuda import as_each_account
from nodecheck.probes.gpu.libraries import can_load, loaded_libraries
from nodecheck.probes.gpu.survey import DRIVER_DEADLINE, VENDORS_FOLDER, GpuSurvey
from nodecheck.probes.host.accounts import Identities, JobAccounts
from nodecheck.store import OPENCL_VIEW
from nodecheck.system.files import read_head, stamps_of
from nodecheck.system.permissions import Barrier, barrier
from nodecheck.system.temp_home import temp_home

_GPU, _ANY_DEVICE, _PLATFORM_NAME = 4, 0xFFFFFFFF, 0x0902
_MAX_PLATFORMS = 32
_SYSTEMS_PATHS = ("/etc/ld.so.cache", "/etc/alternatives", "/dev/dri")
_KEPT_SECONDS = 6 * 3600


class Platform(Record):
    name: str
    devices: int
    gpus: int


class Vendor(Record):
    file: str
    library: str = ""
    closed: Optional[Barrier] = None
    load_error: str = ""

    @property
    def is_broken(self) -> bool:
        return bool(self.closed or self.load_error)


class OpenclView(Record):
    platforms: list[Platform] = []
    vendors: list[Vendor] = []
    load_error: str = ""
    error: int = 0
    has_plain_name: bool = True  # libOpenCL.so, which is what HTCondor's discovery loads

    @property
    def devices(self) -> int:
        return sum(platform.devices for platform in self.platforms)

    @property
    def gpus(self) -> int:
        return sum(platform.gpus for platform in self.platforms)


class LastOpenclView(Record):
    """The hook's, of a node whose only devices are CPUs. To load their compiler is costly."""

    view: Optional[OpenclView] = None
    environment: dict[str, str] = {}
    stamps: dict[str, str] = {}  # of each file that it rests on
    time: float = 0

    def holds_for(self, survey: GpuSurvey) -> bool:
        return bool(self.view) and survey.is_bare and survey.environment == self.environment


def _if_it_is_kept(request: Request) -> Target:
    if request.mode is not Mode.CRON:
        raise AlreadyKnown(LastOpenclView())
    return Target()


@probe(plan=_if_it_is_kept, quick=True)
def recall_opencl_view() -> LastOpenclView:
    """OpenCL's files"""
    last = OPENCL_VIEW.load(LastOpenclView)
    holds = 0 <= time.time() - last.time < _KEPT_SECONDS and last.stamps == stamps_of(last.stamps)
    return last if holds else LastOpenclView()


def _unless_nothing_has_changed(
    survey: GpuSurvey, who: Identities, jobs: Attempt[JobAccounts], last: Attempt[LastOpenclView]
) -> list[Target]:
    targets, kept = as_each_account(survey, who, jobs), known(last, LastOpenclView())
    if kept.holds_for(survey) and not who.is_root:
        raise AlreadyKnown({targets[0].key: kept.view})
    return targets


@probe(
    plan=_unless_nothing_has_changed,
    deadline=DRIVER_DEADLINE,
    imports=("ctypes", "tempfile"),
    loads_drivers=True,
)
def view_opencl(request: Request, survey: GpuSurvey, who: Identities) -> OpenclView:
    """OpenCL"""
    survey.restrain_drivers()
    began, view = time.time(), list_opencl_devices()
    is_plain = not (view.gpus or any(vendor.is_broken for vendor in view.vendors))
    if is_plain and survey.is_bare and request.mode is Mode.CRON and not who.is_root:
        stamps = stamps_of(_paths_behind(view))
        OPENCL_VIEW.save(LastOpenclView(view, survey.environment, stamps, began))
    return view


def _paths_behind(view: OpenclView) -> set[str]:
    """Each library as it was loaded, and the names and folders that lead to it, through links."""
    named = (path for vendor in view.vendors for path in (vendor.file, vendor.library))
    searched = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    files = {path for path in (*loaded_libraries(), *named, *searched) if path.startswith("/")}
    return {*files, *map(os.path.dirname, files), _vendors_folder(), *_SYSTEMS_PATHS}


def list_opencl_devices() -> OpenclView:
    import ctypes

    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    with temp_home():
        try:
            loader = ctypes.CDLL("libOpenCL.so.1")
        except OSError as error:
            return OpenclView(vendors=list(_vendors()), load_error=str(error))
        handles, count = (ctypes.c_void_p * _MAX_PLATFORMS)(), ctypes.c_uint()
        failure = loader.clGetPlatformIDs(_MAX_PLATFORMS, handles, ctypes.byref(count))
        platforms = [_platform(loader, handle) for handle in handles[: count.value]]
        return OpenclView(platforms, list(_vendors()), "", failure, can_load("libOpenCL.so"))


def _platform(loader: Any, handle: Optional[int]) -> Platform:
    import ctypes

    platform, name = ctypes.c_void_p(handle), ctypes.create_string_buffer(256)
    loader.clGetPlatformInfo(platform, _PLATFORM_NAME, ctypes.c_size_t(255), name, None)
    counts = ctypes.c_uint(), ctypes.c_uint()
    for kind, count in zip((_ANY_DEVICE, _GPU), counts):
        loader.clGetDeviceIDs(platform, ctypes.c_uint64(kind), 0, None, ctypes.byref(count))
    return Platform(name.value.decode(errors="replace"), counts[0].value, counts[1].value)


def _vendors_folder() -> str:
    chosen = os.environ.get("OCL_ICD_VENDORS") or os.environ.get("OPENCL_VENDOR_PATH", "")
    return chosen if os.path.isdir(chosen) else VENDORS_FOLDER


def _vendors() -> Iterator[Vendor]:
    """The loader passes over a vendor in silence, so try each one as it would."""
    folder = _vendors_folder()
    if closed := barrier(folder, os.R_OK | os.X_OK):
        yield Vendor(folder, closed=closed)
        return
    with suppress(OSError):
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".icd")):
            yield _vendor(os.path.join(folder, name))


def _vendor(file: str) -> Vendor:
    import ctypes

    library = read_head(file, 4096).strip().partition("\n")[0]
    if closed := barrier(file) or (barrier(library) if "/" in library else None):
        return Vendor(file, library, closed)
    try:
        ctypes.CDLL(library or "(no library is named)")
    except (OSError, ValueError) as error:
        return Vendor(file, library, load_error=str(error))
    return Vendor(file, library)
