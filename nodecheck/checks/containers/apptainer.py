from nodecheck.actions.containers import Apptainer, all_jobs_are_contained
from nodecheck.checks._gaps import unanswered
from nodecheck.checks.containers._runtime import RUNTIME_CODES, judge_runtime
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import Finding
from nodecheck.model.kinds import ALL, CONTAINER
from nodecheck.model.text import advice


@check("containers.apptainer", RUNTIME_CODES, blocks=CONTAINER, behind=("containers.userns",))
def apptainer_works(config: Config, apptainer: Attempt[Apptainer]) -> Finding:
    """Where HasSingularity is advertised, Apptainer or Singularity still works.

    With --deep, or when the canary fails in a container, it also starts HTCondor's own test
    container. Where SINGULARITY_JOB or USE_DEFAULT_CONTAINER puts every job in a container, a
    failure blocks all jobs.
    """
    everything = all_jobs_are_contained(config)
    note = f"Mend or reinstall {config.text('SINGULARITY')}, or stop advertising it"
    remedy = advice(note, RESTART_STARTD)
    if isinstance(apptainer, NoAnswer):
        finding = unanswered(apptainer, remedy)
    else:
        finding = judge_runtime("Apptainer", apptainer.runtime, remedy, needed=everything)
    return finding.blocking(ALL) if everything else finding
