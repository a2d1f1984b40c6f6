"""The tests of --deep: real work, on idle devices only."""

import os
from typing import Any

from nodecheck.condor.gpus import is_among
from nodecheck.model.facts import Attempt, Each, NoAnswer, NotApplicable, answered, known
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import Request
from nodecheck.probes.gpu.cuda import CudaView, as_uuid, describe_error, load_cuda
from nodecheck.probes.gpu.nvml import PROHIBITED, Card, Nvml
from nodecheck.probes.gpu.opencl import OpenclView
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.host.accounts import Identities
from nodecheck.system.temp_home import temp_home

_KERNEL = "kernel void affine(global int *x) { int i = get_global_id(0); x[i] = 3 * x[i] + 1; }"


class Trial(Record):
    device: str
    error: str = ""
    left_alone: bool = False
    is_a_gpu: bool = True


class Contexts(Record):
    trials: list[Trial]


class Kernels(Record):
    trials: list[Trial]


def _require_deep(request: Request) -> None:
    if request.mode.periodic:
        raise NotApplicable("a periodic run makes no GPU context")
    if not request.deep:
        raise NotApplicable("needs --deep")


def _with_cuda(
    request: Request, survey: GpuSurvey, who: Identities, cuda: Each[CudaView]
) -> Target:
    _require_deep(request)
    own = answered(cuda).get(who.acting.name)
    if not own or not own.uuids:
        raise NotApplicable("CUDA shows no device")
    return survey.target(who)


def _with_opencl(
    request: Request, survey: GpuSurvey, who: Identities, opencl: Each[OpenclView]
) -> Target:
    _require_deep(request)
    own = answered(opencl).get(who.acting.name)
    if not own or not own.devices:
        raise NotApplicable("OpenCL shows no device")
    return survey.target(who)


@probe(plan=_with_cuda, deadline=15, imports=("ctypes",), loads_drivers=True)
def make_contexts(survey: GpuSurvey, nvml: Attempt[Nvml]) -> Contexts:
    """a new CUDA context"""
    import ctypes

    cuda = load_cuda()
    count, device, context = ctypes.c_int(), ctypes.c_int(), ctypes.c_void_p()
    raw_uuid = ctypes.create_string_buffer(16)
    cuda.cuInit(0)
    cuda.cuDeviceGetCount(ctypes.byref(count))
    trials = []
    for index in range(count.value):
        cuda.cuDeviceGet(ctypes.byref(device), index)
        cuda.cuDeviceGetUuid(raw_uuid, device)
        uuid = as_uuid(raw_uuid.raw)
        if not is_idle(uuid, survey, nvml):
            trials.append(Trial(uuid, left_alone=True))
        elif failure := cuda.cuCtxCreate_v2(ctypes.byref(context), 0, device):
            trials.append(Trial(uuid, describe_error(cuda, failure)))
        else:
            cuda.cuCtxDestroy_v2(context)
            trials.append(Trial(uuid))
    return Contexts(trials)


@probe(plan=_with_opencl, deadline=15, imports=("pyopencl", "tempfile"), loads_drivers=True)
def run_kernels(survey: GpuSurvey, nvml: Attempt[Nvml]) -> Kernels:
    """an OpenCL kernel"""
    import pyopencl as cl

    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    trials = []
    with temp_home():
        for device in (one for platform in cl.get_platforms() for one in platform.get_devices()):
            uuid, is_a_gpu = nvidia_uuid(device, nvml), bool(device.type & cl.device_type.GPU)
            if is_a_gpu and not is_idle(uuid, survey, nvml):
                trials.append(Trial(uuid or device.name, left_alone=True))
            else:
                error = _run_kernel(cl, device)
                trials.append(Trial(uuid or device.name, error, is_a_gpu=is_a_gpu))
    return Kernels(trials)


def _run_kernel(cl: Any, device: Any) -> str:
    import numpy

    given: Any = numpy.arange(4096, dtype=numpy.int32)
    result = numpy.zeros_like(given)
    try:
        context = cl.Context([device])
        queue = cl.CommandQueue(context)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=given)
        program = cl.Program(context, _KERNEL).build(cache_dir=False)
        program.affine(queue, given.shape, None, buffer)
        cl.enqueue_copy(queue, result, buffer)
    except cl.Error as error:
        return str(error).partition("\n")[0]
    wrong = int((result != 3 * given + 1).sum())
    return f"{wrong} of {len(given)} results were wrong" if wrong else ""


def nvidia_uuid(device: Any, nvml: Attempt[Nvml]) -> str:
    if isinstance(nvml, NoAnswer) or "cl_nv_device_attribute_query" not in device.extensions:
        return ""
    on_bus = [card for card in nvml.cards if card.pci[5:7] == f"{device.pci_bus_id_nv:02x}"]
    if len(on_bus) > 1:  # as in a virtual machine
        domain, slot = f"{device.pci_domain_id_nv:04x}", device.pci_slot_id_nv
        # Some drivers put the function's number in the slot's lowest three bits.
        slots = (f"{slot:02x}", f"{slot >> 3:02x}") if slot % 8 == 0 else (f"{slot:02x}",)
        on_bus = [card for card in on_bus if card.pci[:4] == domain and card.pci[8:] in slots]
    return on_bus[0].uuid if len(on_bus) == 1 else ""


def is_idle(uuid: str, survey: GpuSurvey, nvml: Attempt[Nvml]) -> bool:
    """A device that cannot be told from the others is idle only if they all are."""
    cards = known(nvml, Nvml()).cards
    same = [card for card in cards if card.uuid == uuid]
    claimed = survey.offer.claimed if survey.offer else []
    if not same:
        return not claimed and not any(_is_taken(card, survey) for card in cards)
    names = (uuid, f"CUDA{same[0].index}", *(same[0].instances or ()))
    unmatched = any(one.startswith(("OCL", "CUDA")) for one in claimed)
    return not (unmatched or _is_taken(same[0], survey) or any(is_among(n, claimed) for n in names))


def _is_taken(card: Card, survey: GpuSurvey) -> bool:
    # In exclusive mode, a job that started during the test would be refused its context.
    might_refuse_a_job = card.compute_mode and survey.offer is not None
    offline = survey.offer and is_among(card.uuid, survey.offer.offline)
    return bool(card.processes or might_refuse_a_job or offline or card.compute_mode == PROHIBITED)
