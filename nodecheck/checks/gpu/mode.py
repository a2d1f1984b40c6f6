from nodecheck.checks.gpu._bad_card import readings
from nodecheck.checks.gpu._defects import CREATE_INSTANCES, defects
from nodecheck.model.check import Findings, check
from nodecheck.model.finding import Basis, fail
from nodecheck.model.kinds import GPU
from nodecheck.model.text import advice
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

_CODES = {
    "prohibited": "Set the card's compute mode to DEFAULT or EXCLUSIVE_PROCESS with nvidia-smi.",
    "no-instances": f"{CREATE_INSTANCES}.",
}


@check("gpu.mode", _CODES, blocks=GPU, behind=("gpu.driver",), basis=Basis.OBSERVED)
def modes_allow_work(survey: GpuSurvey, nvml: Nvml) -> Findings:
    """No card is set to refuse all work.

    That is so in the compute mode Prohibited, and in MIG mode with no instances, as after a reboot
    on a node where nothing creates them again. Exclusive mode is no fault.
    """
    if survey.sought and nvml.cards and all(card.instances == [] for card in nvml.cards):
        summary = "every card is in MIG mode, and none has an instance"
        yield fail("no-instances", summary, advice(CREATE_INSTANCES))
        return
    yield from readings(
        survey, nvml, "compute_mode", "its compute mode", "no card's mode refuses work"
    )
    yield from defects("gpu.mode", nvml.cards)
