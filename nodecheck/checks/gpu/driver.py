from nodecheck.checks.gpu._driver import REBOOT, SILENT_DRIVER_CODES, silent_driver
from nodecheck.condor.knobs import RESTART_STARTD
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import Finding, fail, ok, skip, unknown
from nodecheck.model.kinds import GPU
from nodecheck.model.text import advice
from nodecheck.probes.gpu import nvml as codes
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

_CODES = {
    "version-mismatch": "Let the jobs finish, then reboot the node.",
    "not-working": "Install or load the driver, and restart the startd.",
    **SILENT_DRIVER_CODES,
}


@check("gpu.driver", _CODES, blocks=GPU, is_first_hand=True)
def driver_works(survey: GpuSurvey, nvml: Attempt[Nvml]) -> Finding:
    """The NVIDIA driver answers, and its kernel module and libraries are of one version.

    After an upgrade the old module stays loaded: running jobs carry on, and new ones fail. A
    driver that hangs or crashes fails here, and the rest of the report stands.
    """
    matters = survey.wants_nvidia or (survey.has_nvidia_nodes and survey.sought)
    if isinstance(nvml, NoAnswer):
        return silent_driver(nvml, matters)
    if not nvml.error:
        return ok(f"NVIDIA driver {nvml.version} answers")
    if nvml.error == codes.VERSION_MISMATCH and matters:
        loaded = f" (version {survey.module_version})" if survey.module_version else ""
        summary = f"version mismatch: the loaded kernel module{loaded} is not the library's"
        return fail("version-mismatch", summary, REBOOT)
    if nvml.error == codes.NO_PERMISSION and matters:
        summary = f"NVML refuses this account: {nvml.error_text}"
        return unknown("unavailable", summary).explained_by("gpu.cuda")
    if nvml.error == codes.LIBRARY_NOT_FOUND and matters and survey.has_nvidia_nodes:
        summary = "libnvidia-ml.so.1 cannot be loaded, so the cards' health is not known"
        finding = unknown("unavailable", summary).explained_by("gpu.cuda")
        return finding if survey.wants_nvidia else skip(summary)
    if not survey.wants_nvidia:
        return skip("no NVIDIA card is in use here")
    remedy = advice("Install or load the driver", "modprobe nvidia", "nvidia-smi", RESTART_STARTD)
    return fail("not-working", f"the NVIDIA driver does not work: {nvml.error_text}", remedy)
