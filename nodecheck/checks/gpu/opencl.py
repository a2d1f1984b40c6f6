from typing import Optional

from nodecheck.checks.gpu._access import (
    LIBRARY_CODES,
    Obstruction,
    difference_from_root,
    spare_if_stand_in,
    unreadable,
)
from nodecheck.checks.gpu._driver import HARDWARE, SILENT_DRIVER_CODES, silent_driver
from nodecheck.condor.knobs import RESTART_STARTD
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, answered, known
from nodecheck.model.finding import Finding, fail, ok, skip, warn
from nodecheck.model.kinds import GPU, NOTHING
from nodecheck.model.text import advice, count, listing, shell
from nodecheck.probes.gpu.as_root import RootView
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.opencl import OpenclView, Platform
from nodecheck.probes.gpu.survey import GpuSurvey

_NO_LOADER = "libOpenCL.so.1: cannot open shared object file: No such file"
_CODES = {
    **LIBRARY_CODES,
    "loader-broken": "Reinstall the OpenCL loader.",
    "vendor-broken": "Reinstall that vendor's driver, or set its left-over .icd file aside.",
    "too-few": "Reinstall the vendor's driver, and restart the startd.",
    **SILENT_DRIVER_CODES,
}


@check("gpu.opencl", _CODES, blocks=GPU, behind=(*HARDWARE, "gpu.cuda", "gpu.amd"), needs_root=True)
def opencl_shows_its_devices(
    survey: GpuSurvey, views: Each[OpenclView], cuda: Each[CudaView], root: Attempt[RootView]
) -> Findings:
    """Each installed OpenCL vendor loads, for condor and for the accounts that jobs get.

    The test uses the system's loader, as jobs do. Error -1001 means that it found no vendor that
    works; that is harmless where a vendor loads and has no card. Where the cards are offered
    through CUDA or HIP, a failure blocks nothing.
    """
    advertised = sum(one.startswith("OCL") for one in survey.advertised)
    works_otherwise = survey.advertised or any(view.uuids for view in answered(cuda).values())
    for account, view in views.items():
        if isinstance(view, NoAnswer):
            finding = silent_driver(view, True, survey)
        else:
            finding = _judge_opencl(account, view, advertised, known(root, RootView()))
        finding = spare_if_stand_in(finding.noting(tested_as=list(views)), account, survey)
        yield finding.blocking(NOTHING) if works_otherwise and not advertised else finding


def _judge_opencl(account: str, view: OpenclView, advertised: int, root: RootView) -> Finding:
    if not (cause := _opencl_cause(account, view, advertised, root)):
        names = listing(map(_with_its_devices, view.platforms))
        absent = "no OpenCL loader is installed" if view.load_error else "OpenCL has no device"
        return ok(f"OpenCL offers {names}") if view.devices else skip(absent)
    if view.devices and view.gpus >= advertised:
        summary = f"an OpenCL vendor does not load for user {account}: {cause.why}"
        return warn(cause.code, summary, cause.remedy)
    shown = count(view.gpus, "GPU") if view.devices else "no device"
    code = f" (error {view.error})" if view.error else ""
    summary = f"OpenCL shows {shown} to user {account}{code}: {cause.why}"
    return fail(cause.code, summary, cause.remedy)


def _with_its_devices(platform: Platform) -> str:
    remark = "" if platform.gpus else ", no GPU"
    return f"{platform.name} ({count(platform.devices, 'device')}{remark})"


def _opencl_cause(
    account: str, view: OpenclView, advertised: int, root: RootView
) -> Optional[Obstruction]:
    has_loader = _NO_LOADER not in view.load_error
    broken = next((vendor for vendor in view.vendors if vendor.is_broken and has_loader), None)
    lacks_some = broken or not view.devices or view.gpus < advertised
    if broken and broken.closed:
        return unreadable(account, broken.closed)
    root_sees_more = root.opencl_devices > view.devices
    if lacks_some and root_sees_more and (found := difference_from_root(account, root)):
        return found
    if view.load_error and (has_loader or advertised):
        remedy = advice("Reinstall the OpenCL loader", "ldconfig")
        return Obstruction("loader-broken", view.load_error, remedy)
    if broken:
        aside = shell("mv {} {}", broken.file, f"{broken.file}.off")
        why = f"{broken.file} names a library that does not load ({broken.load_error})"
        remedy = advice("Reinstall that vendor's driver; if it is left over, set it aside", aside)
        return Obstruction("vendor-broken", why, remedy)
    if view.gpus < advertised:
        remedy = advice("Reinstall the vendor's driver", RESTART_STARTD)
        return Obstruction("too-few", f"the startd advertises {advertised}", remedy)
    return None
