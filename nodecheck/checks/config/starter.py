from nodecheck.checks._gaps import ok_if_answered
from nodecheck.checks.config._obstacles import OBSTACLE_CODES, obstructed, out_of_sight
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.condor.start_path import STARTER
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, known
from nodecheck.model.finding import Finding, fail
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.executables import Executables
from nodecheck.probes.condor.startd import Slots

_CODES = {
    **OBSTACLE_CODES,
    "failed-test": "Mend what condor_starter -classad reports, then run condor_reconfig.",
}


@check(
    "config.starter", _CODES, blocks=ALL, behind=("disk.log", "config.booleans", "config.syntax")
)
def starter_would_run(config: Config, executables: Executables, slots: Attempt[Slots]) -> Finding:
    """The starter, which runs each job, is installed, and passed the startd's test of it.

    If it fails that test, the ad lacks attributes such as HasFileTransfer, and no job matches.
    """
    if (obstacle := executables.obstacles[STARTER]).kind:
        return fail(*obstructed(config, STARTER, obstacle, "no job can start")).inferred(STARTER)
    if known(slots, Slots([])).lack_a_starter:
        note = "The first command must print an ad; the second has the startd test it again"
        remedy = advice(note, shell("{} -classad", config.text(STARTER)), RECONFIG)
        summary = "the starter failed the startd's test, so no job matches"
        return fail("failed-test", summary, remedy).about(STARTER).blocking(NOTHING)
    if obstacle.is_unseen:
        return out_of_sight(config, STARTER)
    return ok_if_answered(slots, f"{config.text(STARTER)} would run")
