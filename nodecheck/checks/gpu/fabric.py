from nodecheck.model.check import check
from nodecheck.model.facts import Each, answered
from nodecheck.model.finding import Finding, fail, ok, skip
from nodecheck.model.kinds import GPU
from nodecheck.model.text import advice
from nodecheck.probes.gpu.cuda import SYSTEM_NOT_READY, CudaView
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

_CODES = {"down": "Run the fabric manager, at the driver's exact version."}


@check("gpu.fabric", _CODES, blocks=GPU, behind=("gpu.driver",), is_first_hand=True)
def fabric_is_up(survey: GpuSurvey, nvml: Nvml, cuda: Each[CudaView]) -> Finding:
    """On a machine with NVSwitches, the fabric manager has done its work.

    It must run, at the driver's exact version. Otherwise CUDA fails with error 802.
    """
    refused = any(view.error == SYSTEM_NOT_READY for view in answered(cuda).values())
    ready = [card.fabric_ready for card in nvml.cards if card.fabric_ready is not None]
    if refused or (survey.sought and not all(ready)):
        note = f"Run the fabric manager of version {nvml.version}"
        remedy = advice(note, "systemctl restart nvidia-fabricmanager")
        return fail(
            "down", "the fabric manager is down or has failed, so CUDA cannot start", remedy
        )
    return ok("the fabric is up") if ready else skip("no card reports a fabric")
