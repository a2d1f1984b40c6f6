"""Root's view of the GPUs. It is taken last, and only to explain what another account lacks.

It has root's environment and root's right to read, and none to change anything.
"""

import os

from nodecheck.model.facts import Each, NotApplicable, answered
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import Request
from nodecheck.probes.gpu.cuda import CudaView, list_cuda_devices
from nodecheck.probes.gpu.libraries import loaded_libraries
from nodecheck.probes.gpu.opencl import OpenclView, list_opencl_devices
from nodecheck.probes.gpu.survey import DRIVER_VARIABLES, GpuSurvey
from nodecheck.probes.host.accounts import Identities
from nodecheck.system.accounts import renounce_root
from nodecheck.system.permissions import Barrier, barrier_to_others


class RootView(Record):
    cuda_devices: int = 0
    opencl_devices: int = 0
    closed_libraries: list[Barrier] = []  # that root loaded and others may not
    login_variables: dict[str, str] = {}  # that root's shell sets and the startd lacks


def _if_others_lack_something(
    request: Request,
    survey: GpuSurvey,
    identities: Identities,
    cuda: Each[CudaView],
    opencl: Each[OpenclView],
) -> Target:
    cuda_views, opencl_views = answered(cuda).values(), answered(opencl).values()
    if not identities.is_root or request.mode.periodic:
        raise NotApplicable("only a manual run by root compares")
    if len(cuda_views) < len(cuda) or len(opencl_views) < len(opencl):
        raise NotApplicable("a driver hangs")
    lacks_cuda = survey.has_nvidia_nodes and not all(view.uuids for view in cuda_views)
    lacks_opencl = any(
        not view.platforms or any(vendor.is_broken for vendor in view.vendors)
        for view in opencl_views
    )
    if not lacks_cuda and not lacks_opencl and not (survey.wants_nvidia and not survey.nodes):
        raise NotApplicable("there is nothing to explain")
    return Target()


@probe(plan=_if_others_lack_something, imports=("ctypes", "tempfile"))
def look_as_root(survey: GpuSurvey) -> RootView:
    """the GPU drivers, as root"""
    own = {
        name: value
        for name, value in os.environ.items()
        if DRIVER_VARIABLES.fullmatch(name) and survey.environment.get(name) != value
    }
    renounce_root()
    before = loaded_libraries()
    cuda, opencl = list_cuda_devices(survey), list_opencl_devices()
    barriers = map(barrier_to_others, sorted(loaded_libraries() - before))
    return RootView(len(cuda.uuids), opencl.devices, [one for one in barriers if one], own)
