from nodecheck.checks.config._obstacles import OBSTACLE_CODES, obstructed, out_of_sight
from nodecheck.condor.dropin import JOBLIST, PROGRAM_KNOB, is_shut_without_a_verdict
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.finding import fail, ok, skip, warn
from nodecheck.model.text import count
from nodecheck.probes.condor.executables import Executables, cron_knobs


@check("config.cron", OBSTACLE_CODES)
def cron_jobs_would_run(config: Config, executables: Executables) -> Findings:
    """The condor account can run each STARTD_CRON job.

    The startd passes over one that it cannot run, and its attributes are missing. That warns,
    unless it is nodecheck's own hook and the gate waits for it.
    """
    knobs = list(dict.fromkeys(cron_knobs(config)))
    if unseen := [knob for knob in knobs if executables.obstacles[knob].is_unseen]:
        yield out_of_sight(config, unseen[0])
    else:
        yield ok(f"{count(len(knobs), 'cron job')} would run") if knobs else skip("there is none")
    for knob in knobs:
        if not config.text(knob):
            remedy = config.advise_edit(JOBLIST, f"Take the job out, or set {knob}")
            summary = f"{config.cite(JOBLIST)} names a job that has no {knob}"
            yield warn("missing", summary, remedy).about(knob)
        elif (obstacle := executables.obstacles[knob]).kind:
            shut = knob == PROGRAM_KNOB and is_shut_without_a_verdict(config)
            effect = "the gate stays shut" if shut else "its attributes are missing"
            yield (fail if shut else warn)(*obstructed(config, knob, obstacle, effect)).about(knob)
