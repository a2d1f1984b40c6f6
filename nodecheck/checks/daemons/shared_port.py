from nodecheck.checks.daemons._process import FROZEN_CODES, HIDDEN, judge_process
from nodecheck.condor.knobs import RESTART_CONDOR
from nodecheck.model.check import check
from nodecheck.model.finding import Basis, Finding, fail, left_to_root, skip
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.text import advice
from nodecheck.probes.condor.processes import Daemons

_CODES = {
    "not-running": "The master restarts it after a pause. If it stays away, restart HTCondor.",
    **FROZEN_CODES,
}


@check("daemons.shared_port", _CODES, blocks=ALL, basis=Basis.OBSERVED)
def shared_port_runs(daemons: Daemons) -> Finding:
    """The shared port daemon runs.

    Every connection to the startd passes through it, so while it is frozen no job arrives.
    """
    if daemons.shared_port:
        return judge_process(daemons.shared_port, daemons)
    if daemons.hidden:
        return left_to_root(HIDDEN)
    if not (daemons.master and daemons.startd and "sock=" in daemons.startd_address):
        return skip("no running startd uses it")
    remedy = advice("The master restarts it after a pause; if it stays away", RESTART_CONDOR)
    summary = "condor_shared_port is not running"
    return fail("not-running", summary, remedy).about("condor_shared_port").blocking(NOTHING)
