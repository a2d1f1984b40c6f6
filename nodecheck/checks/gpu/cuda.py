from typing import Optional

from nodecheck.checks.gpu._access import (
    DEVICE_CODES,
    LIBRARY_CODES,
    NO_UVM,
    WRONG_LIBRARY_CODES,
    Obstruction,
    device_files_in_the_way,
    difference_from_root,
    spare_if_stand_in,
    wrong_library,
)
from nodecheck.checks.gpu._bad_card import RESEAT
from nodecheck.checks.gpu._driver import HARDWARE, SILENT_DRIVER_CODES, silent_driver
from nodecheck.checks.gpu._gpu_ids import amd_ids
from nodecheck.condor.gpus import is_among, is_uuid
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, known
from nodecheck.model.finding import Basis, Finding, fail, ok, skip
from nodecheck.model.kinds import GPU
from nodecheck.model.text import advice, count, listing
from nodecheck.probes.gpu.as_root import RootView
from nodecheck.probes.gpu.cuda import IS_A_STUB, LIBRARY, NO_DEVICE, OF_ANOTHER_VERSION, CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

_CODES = {
    **DEVICE_CODES,
    **LIBRARY_CODES,
    **WRONG_LIBRARY_CODES,
    "no-device-file": "Run nvidia-smi as root, at each boot.",
    "no-uvm": "Create /dev/nvidia-uvm with nvidia-modprobe, at each boot.",
    "hidden": f"{RESEAT}.",
    "no-device": "Reinstall the driver's libcuda.so.1, or reboot.",
    **SILENT_DRIVER_CODES,
}


@check("gpu.cuda", _CODES, blocks=GPU, behind=HARDWARE, needs_root=True, basis=Basis.OBSERVED)
def cuda_shows_the_cards(
    survey: GpuSurvey,
    views: Each[CudaView],
    nvml: Attempt[Nvml],
    discovery: Attempt[Discovery],
    root: Attempt[RootView],
) -> Findings:
    """CUDA shows every advertised card to condor and to the accounts that jobs get.

    When one of them lacks a card, the finding names what differs from root: a device file's mode
    or group, a missing device file, an unreadable or stray library, or a variable that only a login
    shell sets. Jobs' accounts get the libcuda that STARTER_JOB_ENVIRONMENT leads to.

    Without root, only this account is tested. Where jobs run as their owners, `nobody` stands in
    for them, and what it alone lacks blocks nothing.
    """
    amds = amd_ids(survey, nvml, views, discovery)
    if amds and set(survey.advertised) <= set(amds):
        yield skip("the cards on offer are AMD's")
        return
    # CUDA lists one MIG instance at most, and hides other cards while it does.
    mig = any(card.instances is not None for card in known(nvml, Nvml()).cards)
    mig = mig or any(one.startswith("MIG-") for one in survey.advertised)
    in_slots = survey.offer.in_slots if survey.offer else []  # offline ones too, to tell why
    nvidias = (one for one in in_slots if is_uuid(one) and one not in amds)
    expected = list(nvidias) if survey.wants_nvidia and not mig else []
    for account, view in views.items():
        if isinstance(view, NoAnswer):
            yield silent_driver(view, survey.wants_nvidia or survey.has_unoffered_nvidia, survey)
        elif view.uuids and all(is_among(one, view.uuids) for one in expected):
            seen = count(len(view.uuids), "device")
            yield ok(f"CUDA shows {seen} to {listing(views)}", tested_as=list(views))
        else:
            lacking = [one for one in expected if not is_among(one, view.uuids)]
            finding = _explain_lack(account, view, lacking, survey, known(root, RootView()))
            yield spare_if_stand_in(finding, account, survey)


def _explain_lack(
    account: str, view: CudaView, lacking: list[str], survey: GpuSurvey, root: RootView
) -> Finding:
    # With nothing advertised, this may be the very reason; or the card only drives a screen.
    installed = survey.has_unoffered_nvidia and not view.load_error
    matters = survey.wants_nvidia or installed or (root.cuda_devices and survey.sought)
    if matters and (cause := _cuda_cause(account, view, survey, root)):
        what = listing(lacking) if view.uuids else "any GPU"
        summary = f"CUDA does not show {what} to user {account}: {cause.why}"
        finding = fail(cause.code, summary, cause.remedy, tested_as=account).about(*lacking)
        return finding.confined_to(*lacking, is_mended_at_once=True) if view.uuids else finding
    if view.uuids:
        summary = f"CUDA hides {listing(lacking)} from user {account}"
        return fail("hidden", summary, advice(RESEAT)).confined_to(*lacking)
    if survey.wants_nvidia or (installed and view.error not in (0, NO_DEVICE)):
        why = view.load_error or view.error_text or f"error {view.error or NO_DEVICE}"
        remedy = advice(f"Reinstall the driver's {LIBRARY}, or reboot", "ldconfig", "nvidia-smi")
        summary = f"CUDA shows no GPU to user {account}: {why}"
        return fail("no-device", summary, remedy, tested_as=account).about(*lacking)
    return skip("no NVIDIA card is in use here")


def _cuda_cause(
    account: str, view: CudaView, survey: GpuSurvey, root: RootView
) -> Optional[Obstruction]:
    library = view.library or LIBRARY
    if view.error == IS_A_STUB:
        return wrong_library(f"{library} is the CUDA toolkit's stub, which is only for linking")
    if view.error in OF_ANOTHER_VERSION:
        return wrong_library(f"{library} is not of the kernel module's version")
    if not view.has_uvm and view.error not in (0, NO_DEVICE):
        return NO_UVM
    closed = [node for node in view.closed_nodes if "nvidia" in node.path]
    if not view.load_error and (in_the_way := device_files_in_the_way(account, closed, survey)):
        return in_the_way
    if root.cuda_devices and (difference := difference_from_root(account, root)):
        return difference
    if "Permission denied" in view.load_error:
        note = "Let all accounts read it. As root, this names the file"
        return Obstruction("unreadable", view.load_error, advice(note, "nodecheck --only gpu.cuda"))
    return None
