from nodecheck.checks.config._obstacles import OBSTACLE_CODES, obstructed
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.finding import Finding, fail, ok, skip, warn
from nodecheck.model.kinds import ALL
from nodecheck.probes.condor.executables import WRAPPER, Executables


@check("config.job_wrapper", OBSTACLE_CODES, blocks=ALL)
def wrapper_would_run(config: Config, executables: Executables) -> Finding:
    """USER_JOB_WRAPPER would run, for any account that a job has.

    Nothing shows until a job arrives; then each one matches, dies and comes back.
    """
    knob = config.for_starter(WRAPPER)
    if WRAPPER not in executables.obstacles:
        return skip(f"{WRAPPER} is not set")
    if (obstacle := executables.obstacles[WRAPPER]).kind == "env":
        effect = "only a job whose PATH has it can start"
        return warn(*obstructed(config, knob, obstacle, effect)).about(knob)
    if obstacle.kind:
        return fail(*obstructed(config, knob, obstacle, "no job can start")).about(knob)
    return ok(f"{config.text(knob)} would run")
