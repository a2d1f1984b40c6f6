import re

from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.finding import Finding, ok, skip, warn
from nodecheck.probes.gpu.survey import GpuSurvey

_KNOB = "ENVIRONMENT_FOR_AssignedGPUs"
# Any number of NAME=/pattern/replacement/, with any mark for the slash, and then one plain name.
_WELL_FORMED = r"(\s*\w+=\s*(\S)(?:(?!\2).)*\2(?:(?!\2).)*\2)*\s*\w*"
_CODES = {"malformed": "Remove the knob. HTCondor's default sets the usual variables."}


@check("gpu.environment", _CODES)
def jobs_are_told_their_cards(config: Config, survey: GpuSurvey) -> Finding:
    """HTCondor can read ENVIRONMENT_FOR_AssignedGPUs.

    HTCondor reads a list of names, with commas or spaces, as one name. A job is then not told which
    cards are its own. Version 25 sets CUDA_VISIBLE_DEVICES in any case.
    """
    knob = config.for_starter(_KNOB)
    if not config.is_set(knob) or not survey.wanted:
        return skip(f"{_KNOB} is HTCondor's default" if survey.wanted else "no GPU is offered")
    if re.fullmatch(_WELL_FORMED, config.text(knob)[:2000]):
        return ok(f"{knob} is well formed")
    setting = config.cite(knob)
    summary = f"{setting} is read as one variable's name, so jobs do not get those variables"
    return warn("malformed", summary, config.advise_edit(knob, "Remove the knob")).about(_KNOB)
