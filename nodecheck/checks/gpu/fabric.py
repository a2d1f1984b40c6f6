from nodecheck.checks.gpu._bad_card import ok_as_far_as_read
from nodecheck.checks.gpu._defects import defects
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each, answered
from nodecheck.model.finding import Basis, fail, skip
from nodecheck.model.kinds import GPU
from nodecheck.model.text import advice
from nodecheck.probes.gpu.cuda import SYSTEM_NOT_READY, CudaView
from nodecheck.probes.gpu.nvml import NOT_SUPPORTED, Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

_CODES = {
    "down": "Run the fabric manager, at the driver's exact version.",
    "left-out": "See why in the fabric manager's log. Reset the card once it is idle, or reboot.",
}


@check("gpu.fabric", _CODES, blocks=GPU, behind=("gpu.driver",), basis=Basis.OBSERVED)
def fabric_is_up(survey: GpuSurvey, nvml: Nvml, cuda: Each[CudaView]) -> Findings:
    """On a machine with NVSwitches, the fabric manager has done its work.

    It must run, at the driver's exact version. Otherwise CUDA fails with error 802. A card that
    has not joined the fabric, while others have, fails alone.
    """
    refused = any(view.error == SYSTEM_NOT_READY for view in answered(cuda).values())
    members = [card for card in nvml.cards if card.fabric_ready is not None]
    if not refused and all(card.fabric_status == NOT_SUPPORTED for card in members):
        yield skip("no card reports a fabric")
    elif refused or (survey.sought and not any(card.fabric_ready for card in members)):
        note = f"Run the fabric manager of version {nvml.version}"
        remedy = advice(note, "systemctl restart nvidia-fabricmanager")
        yield fail("down", "the fabric manager is down or has failed, so CUDA cannot start", remedy)
    else:
        yield ok_as_far_as_read(nvml, "fabric_ready", "the fabric is up")
        yield from defects("gpu.fabric", members)
