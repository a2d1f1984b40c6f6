"""The CUDA driver library, as each account sees it."""

import os
import re
from typing import Any

from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.probe import AlreadyKnown, Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import Mode, Request
from nodecheck.probes.gpu.libraries import can_load, loaded_copy_of
from nodecheck.probes.gpu.survey import DRIVER_DEADLINE, GpuSurvey
from nodecheck.probes.host.accounts import Identities, JobAccounts
from nodecheck.system.files import read_text
from nodecheck.system.permissions import Barrier, barrier

LIBRARY = "libcuda.so.1"
IS_A_STUB, NO_DEVICE, SYSTEM_NOT_READY = 34, 100, 802
OF_ANOTHER_VERSION = (803, 804)


class CudaView(Record):
    uuids: list[str] = []
    load_error: str = ""
    error: int = 0
    has_plain_name: bool = True  # libcuda.so, which is what HTCondor's discovery loads
    closed_nodes: list[Barrier] = []
    has_uvm: bool = True
    error_text: str = ""
    library: str = ""  # the copy that was loaded
    is_on_the_library_path: bool = False  # LD_LIBRARY_PATH leads to it


def as_each_account(
    survey: GpuSurvey, identities: Identities, jobs: Attempt[JobAccounts]
) -> list[Target]:
    """As condor and as the accounts that jobs get; accounts with the same groups see the same."""
    accounts = [] if isinstance(jobs, NoAnswer) or not identities.is_root else jobs.accounts
    if not identities.started_by_root:  # then jobs run as the daemons do
        accounts = [account for account in accounts if account.name != "nobody"]
    distinct = {
        frozenset(set(account.groups) - {account.gid}): account
        for account in reversed(accounts)
        if account.uid != 0
    }
    return [survey.target(identities, one) for one in (None, *distinct.values())]


def _unless_it_is_absent(
    request: Request, survey: GpuSurvey, who: Identities, jobs: Attempt[JobAccounts]
) -> list[Target]:
    if request.mode is Mode.CRON and survey.is_bare and not survey.environment:
        raise AlreadyKnown({who.acting.name: CudaView(load_error=f"the linker lists no {LIBRARY}")})
    return as_each_account(survey, who, jobs)


@probe(plan=_unless_it_is_absent, deadline=DRIVER_DEADLINE, imports=("ctypes",), loads_drivers=True)
def list_cuda_devices(survey: GpuSurvey) -> CudaView:
    """the CUDA driver"""
    import ctypes

    survey.restrain_drivers()
    closed = [found for node in survey.nodes if (found := barrier(node, os.R_OK | os.W_OK))]
    try:
        cuda = load_cuda()
    except OSError as error:
        return CudaView(load_error=str(error), closed_nodes=closed)
    count, device, uuid = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
    failure = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
    uuids = []
    for index in range(count.value):
        if not cuda.cuDeviceGet(ctypes.byref(device), index):
            known = hasattr(cuda, "cuDeviceGetUuid") and not cuda.cuDeviceGetUuid(uuid, device)
            uuids.append(as_uuid(uuid.raw) if known else f"CUDA{index}")
    library = loaded_copy_of(LIBRARY)
    return CudaView(
        uuids,
        error=failure,
        error_text=describe_error(cuda, failure) if failure else "",
        library=library,
        is_on_the_library_path=_is_on_the_library_path(library),
        has_plain_name=can_load("libcuda.so"),
        closed_nodes=closed,
        has_uvm=_has_uvm(),
    )


def load_cuda() -> Any:
    import ctypes

    # HTCondor reads these as a list of cards to offer, then gives each job its own.
    for name in ("CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"):
        os.environ.pop(name, None)
    return ctypes.CDLL(LIBRARY)


def describe_error(cuda: Any, code: int) -> str:
    import ctypes

    words = ctypes.c_char_p()
    cuda.cuGetErrorString(code, ctypes.byref(words))  # a stub has no words, even for its own error
    return f"{words.value.decode()} (error {code})" if words.value else f"error {code}"


def _has_uvm() -> bool:
    """The module's number can change when it is loaded again, which leaves the file dead."""
    number = re.search(r"(?m)^ *(\d+) nvidia-uvm$", read_text("/proc/devices"))
    try:
        device = os.stat("/dev/nvidia-uvm").st_rdev
    except OSError:
        return False
    return not number or os.major(device) == int(number[1])


def _is_on_the_library_path(library: str) -> bool:
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return any(os.path.realpath(f"{folder}/{LIBRARY}") == library for folder in folders)


def as_uuid(raw: bytes) -> str:
    groups = (raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:16])
    return "-".join(["GPU", *(group.hex() for group in groups)])
