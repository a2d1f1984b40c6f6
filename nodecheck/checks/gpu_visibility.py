"""HTCondor and its jobs can see the GPUs."""

from typing import Optional

from nodecheck.checks import gpu_causes as causes
from nodecheck.checks.gpu_wording import ANY_CAUSE, HARDWARE, about_missing, silent_driver
from nodecheck.condor.gpus import is_among, is_uuid
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, answered, known
from nodecheck.probes.accounts import Identities
from nodecheck.probes.gpu.as_root import RootView
from nodecheck.probes.gpu.cuda import LIBRARY, NO_DEVICE, CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.opencl import OpenclView
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.report import GPU, NOTHING, Finding, fail, ok, skip, warn
from nodecheck.text import advice, count, listing, shell

_NO_LOADER = "libOpenCL.so.1: cannot open shared object file: No such file"


@check("gpu.cuda", blocks=GPU, behind=HARDWARE, needs_root=True)
def cuda_shows_the_cards(
    survey: GpuSurvey,
    config: Attempt[Config],
    views: Each[CudaView],
    nvml: Attempt[Nvml],
    root: Attempt[RootView],
) -> Findings:
    """CUDA shows every advertised card to condor and to the accounts that jobs get.

    When one of them lacks a card, the finding names what differs from root: a device file's mode
    or group, a missing /dev/nvidia-uvm, an unreadable library, or a variable that only a login
    shell sets. Without root, only this account is tested. Where jobs run as their owners, `nobody`
    stands in for them, and what it alone lacks blocks nothing.
    """
    # CUDA lists one MIG instance at most, and hides other cards while it does.
    mig = any(card.instances is not None for card in known(nvml, Nvml()).cards)
    expected = [
        one for one in survey.advertised if is_uuid(one) and survey.wants_nvidia and not mig
    ]
    for account, view in views.items():
        if isinstance(view, NoAnswer):
            yield silent_driver(view, survey.wants_nvidia or survey.has_unoffered_nvidia)
        elif view.uuids and all(is_among(one, view.uuids) for one in expected):
            seen = count(len(view.uuids), "device")
            yield ok(f"CUDA shows {seen} to {listing(views)}", tested_as=list(views))
        else:
            lacking = [one for one in expected if not is_among(one, view.uuids)]
            finding = _lacks(account, view, lacking, survey, config, known(root, RootView()))
            yield _weighed(finding, account, survey)


def _lacks(
    account: str,
    view: CudaView,
    lacking: list[str],
    survey: GpuSurvey,
    config: Attempt[Config],
    root: RootView,
) -> Finding:
    # With nothing advertised, this may be the very reason; or the card only drives a screen.
    installed = survey.has_unoffered_nvidia and not view.load_error
    matters = survey.wants_nvidia or installed or (root.cuda_devices and survey.sought)
    if matters and (cause := _cuda_cause(account, view, root)):
        what = listing(lacking) if view.uuids else "GPU"
        return fail(f"CUDA shows {account} no {what}: {cause.why}", cause.remedy, tested_as=account)
    if view.uuids:
        return about_missing(lacking, f"is hidden from {account} by CUDA", survey, config)
    if survey.wants_nvidia or (installed and view.error not in (0, NO_DEVICE)):
        why = view.load_error or f"error {view.error or NO_DEVICE}"
        remedy = advice(f"Reinstall the driver's {LIBRARY}, or reboot", "ldconfig", "nvidia-smi")
        return fail(f"CUDA shows {account} no GPU: {why}", remedy, tested_as=account)
    return skip("no NVIDIA card is in use here")


def _cuda_cause(account: str, view: CudaView, root: RootView) -> Optional[causes.Cause]:
    closed = [node for node in view.closed_nodes if "nvidia" in node.path]
    if closed and not view.load_error:
        return causes.closed_nodes(account, closed)
    if not view.has_uvm and view.error not in (0, NO_DEVICE):
        return causes.NO_UVM
    return causes.difference_from_root(account, root) if root.cuda_devices else None


def _weighed(finding: Finding, account: str, survey: GpuSurvey) -> Finding:
    return finding.blocking(NOTHING) if account == survey.proxy_for_owners else finding


@check("gpu.amd", blocks=GPU, needs_root=True)
def amd_nodes_are_open(survey: GpuSurvey, views: Each[CudaView]) -> Findings:
    """Condor and the accounts that jobs get may open /dev/kfd and a render node.

    AMD's runtimes need both, usually through the group `render` or `video`.
    """
    if "/dev/kfd" not in survey.nodes or survey.has_nvidia_nodes or not survey.sought:
        yield skip("no AMD card is in use here")
        return
    renders = {node for node in survey.nodes if "renderD" in node}
    verdict = fail if survey.wanted else warn  # a processor's own graphics make the same files
    for account, view in views.items():
        if isinstance(view, NoAnswer):
            yield unanswered(view)
            continue
        no_render = renders <= {node.path for node in view.closed_nodes}
        if closed := [node for node in view.closed_nodes if no_render or node.path not in renders]:
            yield _weighed(verdict(*causes.closed_nodes(account, closed)), account, survey)
        else:
            yield ok(f"{listing(views)} may open /dev/kfd and a render node")


@check("gpu.opencl", blocks=GPU, behind=(*HARDWARE, "gpu.cuda", "gpu.amd"), needs_root=True)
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
            finding = silent_driver(view, matters=True)
        else:
            finding = _judge_opencl(account, view, advertised, known(root, RootView()))
        finding = _weighed(finding._replace(evidence={"tested_as": list(views)}), account, survey)
        yield finding.blocking(NOTHING) if works_otherwise and not advertised else finding


def _judge_opencl(account: str, view: OpenclView, advertised: int, root: RootView) -> Finding:
    if not (cause := _opencl_cause(account, view, advertised, root)):
        names = listing(f"{one.name} ({count(one.devices, 'device')})" for one in view.platforms)
        absent = "no OpenCL loader is installed" if view.load_error else "OpenCL has no device"
        return ok(f"OpenCL offers {names}") if view.devices else skip(absent)
    if view.devices and view.gpus >= advertised:
        return warn(f"an OpenCL vendor is lost to {account}: {cause.why}", cause.remedy)
    shown = count(view.gpus, "GPU") if view.devices else "no device"
    code = f" (error {view.error})" if view.error else ""
    return fail(f"OpenCL shows {account} {shown}{code}: {cause.why}", cause.remedy)


def _opencl_cause(
    account: str, view: OpenclView, advertised: int, root: RootView
) -> Optional[causes.Cause]:
    has_loader = _NO_LOADER not in view.load_error
    broken = next((vendor for vendor in view.vendors if vendor.is_broken and has_loader), None)
    lacks_some = broken or not view.devices or view.gpus < advertised
    if broken and broken.closed:
        return causes.unreadable(account, broken.closed)
    if (
        lacks_some
        and root.opencl_devices > view.devices
        and (found := causes.difference_from_root(account, root))
    ):
        return found
    if view.load_error and (has_loader or advertised):
        return causes.Cause(view.load_error, advice("Reinstall the OpenCL loader", "ldconfig"))
    if broken:
        aside = shell("mv {} {}", broken.file, f"{broken.file}.off")
        return causes.Cause(
            f"{broken.file} names a library that does not load ({broken.load_error})",
            advice("Reinstall that vendor's driver; if it is left over, set it aside", aside),
        )
    if view.gpus < advertised:
        remedy = advice("Reinstall the vendor's driver", RESTART_STARTD)
        return causes.Cause(f"the startd advertises {advertised}", remedy)
    return None


@check("gpu.discovery", blocks=GPU, behind=ANY_CAUSE)
def discovery_agrees(
    survey: GpuSurvey,
    who: Identities,
    discovery: Attempt[Discovery],
    cuda: Each[CudaView],
    opencl: Each[OpenclView],
) -> Finding:
    """`condor_gpu_discovery` finds the GPUs, and the startd advertises what it finds.

    The startd runs it once, when it starts. It exits 0 when it finds nothing, and it needs the
    unversioned libcuda.so or libOpenCL.so, which jobs do not.
    """
    if isinstance(discovery, NoAnswer):
        return unanswered(discovery)
    own_cuda = answered(cuda).get(who.acting.name, CudaView())
    own_opencl = answered(opencl).get(who.acting.name, OpenclView())
    found = list(dict.fromkeys(discovery.ids))
    if not found and (cause := _why_none(discovery, own_cuda, own_opencl, survey)):
        # Cards that were found at the last start keep working until the next.
        harmless = survey.advertised or not (survey.wanted or own_cuda.uuids or own_opencl.gpus)
        return (warn if harmless else fail)(f"discovery finds no GPU: {cause.why}", cause.remedy)
    if gone := [one for one in survey.advertised if not is_among(one, found)]:
        summary = f"discovery no longer finds {listing(gone)}, which the startd advertises"
        remedy = advice("Mend the cards, or advertise what is there now", RESTART_STARTD)
        return (warn if own_cuda.uuids else fail)(summary, remedy)
    offer = survey.offer
    if offer and (new := [one for one in found if not is_among(one, offer.ids + offer.offline)]):
        summary = f"the startd does not advertise {listing(new)}, which discovery finds now"
        remedy = advice("It started before the driver was ready", RESTART_STARTD)
        return (warn if offer.ids else fail)(summary, remedy)
    if not found and survey.wanted and not discovery.restricted:
        remedy = advice("Install the cards' driver and runtime, then", RESTART_STARTD)
        return fail("discovery finds no GPU, though the node should have one", remedy)
    return ok(f"discovery finds {listing(found)}") if found else skip("no GPU here")


def _why_none(
    discovery: Discovery, cuda: CudaView, opencl: OpenclView, survey: GpuSurvey
) -> Optional[causes.Cause]:
    if cuda.uuids and not cuda.has_plain_name:
        return causes.no_plain_name("libcuda.so")
    wants_opencl = opencl.gpus or ("-opencl" in discovery.arguments and opencl.platforms)
    if wants_opencl and not opencl.has_plain_name:
        return causes.no_plain_name("libOpenCL.so")
    if discovery.error and (survey.wanted or cuda.uuids):
        return causes.Cause(discovery.error, advice("Mend that, then", RESTART_STARTD))
    return None
