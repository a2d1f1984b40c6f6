import re

from nodecheck.checks.gpu._access import tell_the_linker
from nodecheck.condor.knobs import Config, as_boolean
from nodecheck.condor.start_path import wrapper_knob
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each, answered
from nodecheck.model.finding import Finding, ok, skip, warn
from nodecheck.model.text import advice
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.survey import GpuSurvey

_KNOB, _LIBRARY_PATH = "ENVIRONMENT_FOR_AssignedGPUs", "LD_LIBRARY_PATH"
# Any number of NAME=/pattern/replacement/, with any mark for the slash, and then one plain name.
_WELL_FORMED = r"(\s*\w+=\s*(\S)(?:(?!\2).)*\2(?:(?!\2).)*\2)*\s*\w*"
_CODES = {
    "malformed": "Remove the knob. HTCondor's default sets the usual variables.",
    "startd-only": "Add the folder of libcuda.so.1 to /etc/ld.so.conf.d, and run ldconfig.",
}


@check("gpu.environment", _CODES)
def jobs_are_told_their_cards(config: Config, survey: GpuSurvey, cuda: Each[CudaView]) -> Findings:
    """Jobs get the variables that lead them to their cards, and to CUDA's library.

    HTCondor reads a list of names in ENVIRONMENT_FOR_AssignedGPUs, with commas or spaces, as one
    name. A job is then not told which cards are its own. Version 25 sets CUDA_VISIBLE_DEVICES in
    any case. Jobs do not inherit the startd's LD_LIBRARY_PATH, unless a knob says so.
    """
    yield _judge_the_knob(config, survey)
    by_the_variable = [one.library for one in answered(cuda).values() if one.is_on_the_library_path]
    only_by_it = by_the_variable and survey.advertised and not survey.has_nvidia_libraries
    if only_by_it and not _may_give_jobs_a_library_path(config):
        library = by_the_variable[0]
        summary = f"only {_LIBRARY_PATH} leads to {library}, and jobs do not inherit that"
        add = tell_the_linker(library.rpartition("/")[0])
        yield warn("startd-only", summary, advice("Let every program find it", *add))


def _judge_the_knob(config: Config, survey: GpuSurvey) -> Finding:
    knob = config.for_starter(_KNOB)
    if not config.is_set(knob) or not survey.wanted:
        return skip(f"{_KNOB} is HTCondor's default" if survey.wanted else "no GPU is offered")
    if re.fullmatch(_WELL_FORMED, config.text(knob)[:2000]):
        return ok(f"{knob} is well formed")
    setting = config.cite(knob)
    summary = f"{setting} is read as one variable's name, so jobs do not get those variables"
    return warn("malformed", summary, config.advise_edit(knob, "Remove the knob")).about(_KNOB)


def _may_give_jobs_a_library_path(config: Config) -> bool:
    inherited = config.text(config.for_starter("JOB_INHERITS_STARTER_ENVIRONMENT")) or "false"
    given = config.text(config.for_starter("STARTER_JOB_ENVIRONMENT"))
    inherits_some = as_boolean(inherited) is not False  # it can also be a list of patterns
    return inherits_some or _LIBRARY_PATH in given or bool(wrapper_knob(config, 0))
