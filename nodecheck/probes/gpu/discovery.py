"""Runs HTCondor's own GPU discovery, as the startd would if it started now."""

import os
import re

from nodecheck.condor.gpus import discovered_ids, discovery_command
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, NotApplicable, known
from nodecheck.model.probe import AlreadyKnown, Target, probe
from nodecheck.model.record import Record
from nodecheck.probes.gpu.opencl import LastOpenclView
from nodecheck.probes.gpu.survey import DRIVER_DEADLINE, GpuSurvey
from nodecheck.probes.host.accounts import Identities
from nodecheck.system.programs import run
from nodecheck.system.temp_home import temp_home

_ALLOW_LISTS = (
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
)


class Discovery(Record):
    ids: list[str]  # with the repeats of -repeat and -divide
    arguments: list[str] = []
    error: str = ""
    restricted: bool = False  # told to offer only some cards


def _as_the_startd(
    config: Config, survey: GpuSurvey, identities: Identities, last: Attempt[LastOpenclView]
) -> Target:
    command = discovery_command(config)
    if not command:
        raise NotApplicable("HTCondor is not configured to discover GPUs")
    if os.path.basename(command[0]) != "condor_gpu_discovery":
        raise NotApplicable(f"the site's own {command[0]} may not be safe to run again")
    if known(last, LastOpenclView()).holds_for(survey):  # it would load the same, and find none
        raise AlreadyKnown(Discovery([], command[1:]))
    return survey.target(identities)


@probe(plan=_as_the_startd, deadline=DRIVER_DEADLINE, imports=("ctypes", "tempfile"))
def discover_gpus(config: Config, survey: GpuSurvey) -> Discovery:
    """condor_gpu_discovery"""
    survey.restrain_drivers()
    program, *arguments = discovery_command(config)
    restricted = "-device" in arguments or any(name in os.environ for name in _ALLOW_LISTS)
    try:
        with temp_home():
            said = run([program, *arguments])
    except OSError as error:
        return Discovery([], arguments, f"{program}: {error.strerror}")
    complaint = re.search(r'condor_gpu_discovery_error = "(.*)"', said.stdout)
    problem = complaint[1] if complaint else said.complaint if said.status else ""
    return Discovery(discovered_ids(said.stdout), arguments, problem, restricted)
