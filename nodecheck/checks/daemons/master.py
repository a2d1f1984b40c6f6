from nodecheck.checks.daemons._process import FOLDER_CHECKS, FROZEN_CODES, HIDDEN, judge_process
from nodecheck.model.check import check
from nodecheck.model.finding import Finding, fail, left_to_root
from nodecheck.model.text import advice
from nodecheck.probes.condor.processes import Daemons

_CODES = {"not-running": "Start HTCondor.", **FROZEN_CODES}


@check("daemons.master", _CODES)
def master_runs(daemons: Daemons) -> Finding:
    """The master runs.

    Without it, no daemon that dies is restarted. Jobs that run are not affected at once, so a
    failure blocks nothing. A master that belongs to a job, such as a glidein's, is not counted.
    """
    if daemons.hidden:
        return left_to_root(HIDDEN)
    if not daemons.master:
        remedy = advice("Start HTCondor", "systemctl start condor")
        finding = fail("not-running", "condor_master is not running", remedy)
        return finding.about("condor_master").explained_by(*FOLDER_CHECKS)
    return judge_process(daemons.master, daemons)
