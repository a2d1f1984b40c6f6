from nodecheck.checks.gpu._access import WRONG_LIBRARY_CODES, wrong_library
from nodecheck.checks.gpu._driver import REBOOT, SILENT_DRIVER_CODES, silent_driver
from nodecheck.condor.knobs import RESTART_STARTD
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, Each, NoAnswer, answered
from nodecheck.model.finding import Basis, Finding, fail, ok, skip, unknown, warn
from nodecheck.model.kinds import GPU
from nodecheck.model.text import advice, count
from nodecheck.probes.gpu import nvml as codes
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import NVIDIA, GpuSurvey

_CODES = {
    "version-mismatch": "Let the jobs finish, then reboot the node.",
    "not-working": "Install or load the driver, and restart the startd.",
    "no-module": "Load the driver and restart the startd, or set gpu.expected = 0.",
    **WRONG_LIBRARY_CODES,
    **SILENT_DRIVER_CODES,
}


@check("gpu.driver", _CODES, blocks=GPU, basis=Basis.OBSERVED)
def driver_works(survey: GpuSurvey, nvml: Attempt[Nvml], cuda: Each[CudaView]) -> Finding:
    """The NVIDIA driver answers, and its kernel module and libraries are of one version.

    After an upgrade the old module stays loaded: running jobs carry on, and new ones fail. A
    driver that hangs or crashes fails here, and the rest of the report stands. Where CUDA works and
    only the management library does not, jobs run, so it warns.
    """
    matters = survey.wants_nvidia or (survey.has_nvidia_nodes and survey.sought)
    if isinstance(nvml, NoAnswer):
        return silent_driver(nvml, matters, survey)
    if not nvml.error:
        return ok(f"NVIDIA driver {nvml.version} answers")
    if matters and (nvml.error == codes.NO_PERMISSION or "/dev/nvidiactl" in survey.absent_nodes):
        summary = f"NVML cannot open the driver's device file: {nvml.error_text}"
        return unknown("unavailable", summary).explained_by("gpu.cuda")
    if matters and nvml.library and any(view.uuids for view in answered(cuda).values()):
        return _only_nvml_fails(nvml)
    if nvml.error == codes.VERSION_MISMATCH and matters:
        loaded = f" (version {survey.module_version})" if survey.module_version else ""
        summary = f"version mismatch: the loaded kernel module{loaded} is not the library's"
        return fail("version-mismatch", summary, REBOOT)
    if nvml.error == codes.LIBRARY_NOT_FOUND and matters and survey.has_nvidia_nodes:
        summary = f"{codes.LIBRARY} cannot be loaded, so the cards' health is not known"
        finding = unknown("unavailable", summary).explained_by("gpu.cuda")
        return finding if survey.wants_nvidia else skip(summary)
    load = ("modprobe nvidia", "nvidia-smi", RESTART_STARTD)
    if survey.wants_nvidia:
        summary = f"the NVIDIA driver does not work: {nvml.error_text}"
        return fail("not-working", summary, advice("Install or load the driver", *load))
    if cards := _display_cards_meant_for_jobs(survey):
        summary = f"the node has libcuda and {count(cards, 'NVIDIA card')}, but no driver is loaded"
        note = "Load the driver; if the cards are not for jobs, set gpu.expected = 0 instead"
        return warn("no-module", summary, advice(note, *load))
    return skip("no NVIDIA card is in use here")


def _only_nvml_fails(nvml: Nvml) -> Finding:
    cause = wrong_library(f"{nvml.library} does not work ({nvml.error_text})")
    summary = f"CUDA works, but the cards' health is not known: {cause.why}"
    if nvml.error in (codes.NOT_LOADED, codes.VERSION_MISMATCH):  # as a stub or an old copy says
        return warn(cause.code, summary, cause.remedy)
    return warn("not-working", summary, REBOOT)


def _display_cards_meant_for_jobs(survey: GpuSurvey) -> int:
    """The bus does not tell a GeForce that computes from one that drives the console."""
    cards = [card for card in survey.pci if card.vendor == NVIDIA and not card.is_for_guests]
    is_meant = survey.has_nvidia_libraries and survey.sought and survey.expected is None
    has_spares = len(cards) > 1 or any(card.is_a_second_display for card in cards)
    return len(cards) if is_meant and has_spares and not survey.advertised else 0
