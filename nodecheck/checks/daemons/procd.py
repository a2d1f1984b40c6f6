from nodecheck.checks.daemons._process import FROZEN_CODES, HIDDEN, judge_process
from nodecheck.condor.knobs import RESTART_CONDOR, Config
from nodecheck.model.check import check
from nodecheck.model.finding import Finding, fail, left_to_root, skip
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.text import advice
from nodecheck.probes.condor.processes import Daemons

_CODES = {"not-running": "Restart HTCondor.", **FROZEN_CODES}


@check("daemons.procd", _CODES, blocks=ALL, behind=("daemons.master",))
def procd_runs(config: Config, daemons: Daemons) -> Finding:
    """The procd runs.

    It tracks each job's processes. While it is frozen, jobs are shown as running and never start.
    One that is killed is replaced at once, which is no fault.
    """
    if daemons.procd:
        return judge_process(daemons.procd, daemons)
    if daemons.hidden:
        return left_to_root(HIDDEN)
    if not config.flag("USE_PROCD", True) or not config.flag("MASTER.USE_PROCD", True):
        return skip("USE_PROCD is false")
    if config.flag("CGROUP_ALL_DAEMONS"):
        return skip("CGROUP_ALL_DAEMONS is true, so cgroups do its work")
    if not daemons.master or not daemons.startd:
        return skip("only a master that runs a startd needs one")
    remedy = advice("Restart HTCondor", RESTART_CONDOR)
    summary = "condor_procd is not running, and the master has not replaced it"
    finding = fail("not-running", summary, remedy).about("condor_procd")
    # A master that began with USE_PROCD = false does without, whatever the knob says now.
    return finding if daemons.had_a_procd else finding.blocking(NOTHING)
