from nodecheck.checks.config._obstacles import OBSTACLE_CODES, obstructed, out_of_sight
from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import slot_types
from nodecheck.condor.start_path import WRAPPER, wrapper_knob
from nodecheck.model.check import Findings, check
from nodecheck.model.finding import fail, ok, skip, warn
from nodecheck.model.kinds import ALL
from nodecheck.probes.condor.executables import Executables
from nodecheck.probes.host.accounts import Identities


@check("config.job_wrapper", OBSTACLE_CODES, blocks=ALL)
def wrapper_would_run(config: Config, executables: Executables, who: Identities) -> Findings:
    """USER_JOB_WRAPPER would run, for any account that a job has.

    Nothing shows until a job arrives; then each one matches, dies and comes back. A slot type
    is judged by its own wrapper, where it has one.
    """
    knobs = dict.fromkeys(wrapper_knob(config, one.id) for one in slot_types(config))
    if not any(knobs):
        yield skip(f"{WRAPPER} is not set")
    for knob in filter(None, knobs):
        obstacle = executables.obstacles[knob]
        if obstacle.is_unseen:
            yield out_of_sight(config, knob)
        elif not obstacle.kind:
            yield ok(f"{config.text(knob)} would run")
        elif obstacle.kind == "env":
            effect = "only a job whose PATH has it can start"
            yield warn(*obstructed(config, knob, obstacle, effect)).about(knob)
        else:
            finding = fail(*obstructed(config, knob, obstacle, "no job can start"))
            is_about_accounts = obstacle.kind in ("mode", "closed") and not who.can_act_as_a_job
            yield finding.about(knob) if is_about_accounts else finding.inferred(knob)
