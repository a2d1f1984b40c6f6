from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.finding import fail, ok, skip, unknown, warn
from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.logs import DaemonLogs
from nodecheck.probes.condor.processes import Daemons

_CODES = {
    "restart-loop": "Mend what the daemon's log says before each start.",
    "undated": "Read MasterLog yourself, or remove DEBUG_TIME_FORMAT.",
}


@check("daemons.restarts", _CODES)
def no_restart_loop(
    config: Config, daemons: Daemons, logs: DaemonLogs, *, exits: int = 3, minutes: float = 15
) -> Findings:
    """No daemon keeps dying and being restarted.

    A startd in a restart loop can be up at the moment that you look, and loses its jobs each
    time. The failure becomes a warning once the daemon has run for longer than it did between
    those deaths.
    """
    if not daemons.master and not daemons.hidden:
        yield skip("no master runs")
        return
    yield ok(f"no daemon died {exits:g} times in the last {minutes:g} min")
    if sum(not exit_.time for exit_ in logs.exits) >= exits:
        summary = "daemons have died, and MasterLog's time format does not tell when"
        yield unknown("undated", summary)
    recent = [exit_ for exit_ in logs.exits if 0 <= daemons.time + 2 - exit_.time <= 60 * minutes]
    for daemon in dict.fromkeys(exit_.daemon for exit_ in recent):
        own = [exit_ for exit_ in recent if exit_.daemon == daemon]
        if len(own) >= exits:
            last = own[-1]
            longest_life = max((b.time - a.time for a, b in zip(own, own[1:])), default=0)
            recovered = daemons.time - last.time > 2 * longest_life + 60
            summary = f"the {daemon} died {len(own)} times in {minutes:g} min; last, it {last.how}"
            log = config.text(f"{daemon}_LOG") or config.text("MASTER_LOG")
            remedy = advice("Its log says why", shell("grep -B 5 'STARTING UP' {} | tail -40", log))
            finding = (warn if recovered else fail)("restart-loop", summary, remedy)
            yield finding.about(f"condor_{daemon}").explained_by(f"daemons.{daemon}")
