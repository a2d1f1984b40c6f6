from nodecheck.condor import dropin
from nodecheck.condor.dropin import PERIOD_KNOB, PROGRAM_KNOB, is_shut_without_a_verdict
from nodecheck.condor.knobs import RECONFIG, Config, as_seconds
from nodecheck.condor.verdict_ad import blockers_in
from nodecheck.model.check import check
from nodecheck.model.facts import Facts
from nodecheck.model.finding import ById, Finding, Status, fail, ok, skip, warn
from nodecheck.model.maintenance import CLOSED_BY
from nodecheck.model.request import Mode, Request
from nodecheck.model.text import advice, duration, listing, shell
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.startd import Slots

_ID = "config.hook"
_SETTLING_SECONDS = 10

_CODES = {
    "no-verdict": "Run nodecheck cron as condor, mend what stops it, then run condor_reconfig.",
    "awaits-agent": "Start nodecheck-agent.timer, or run nodecheck agent as root.",
    "not-running": "The startd starts it again after a pause. If it ends again, see StartLog.",
    "disagrees": "After a repair, run condor_reconfig. If it stays, run nodecheck as condor.",
}


def _disagree_only_after_looking(findings: ById, _: Facts) -> ById:
    own = findings.get(_ID)
    if not own or own.code != "disagrees":
        return {}
    blockers = filter(None, map(findings.get, own.subjects))
    if all(one.status is not Status.UNKNOWN and not one.needs_root for one in blockers):
        return {}
    return {_ID: ok("the hook's verdict is valid")}


@check(
    _ID,
    _CODES,
    behind=("config.gate", "config.cron", "config.current"),
    revises=_disagree_only_after_looking,
)
def verdict_is_fresh(
    request: Request, config: Config, daemons: Daemons, slots: Slots, *, grace_seconds: float = 90
) -> Finding:
    """The startd has a verdict of the hook's that has not expired.

    Without one, an enforced gate is shut, though every other check may pass. A manual run also
    warns when that verdict blocks jobs for a fault that it does not find itself.
    """
    if request.mode is Mode.CRON:
        return skip("the hook does not check itself")
    if not dropin.runs_the_hook(config):
        return skip("the hook is not installed")
    if slots.is_shutting_down:
        return skip("the startd is shutting down: it waits for its jobs, and runs no hook")
    until = slots.machine.number("NodeCheckValidUntil")
    if _has_ended(config, daemons):
        is_shut = is_shut_without_a_verdict(config) and (until or 0) < daemons.time
        return _not_running(config, is_shut)
    blocking = blockers_in(slots.machine)
    if "config.agent" in blocking and request.mode is Mode.MANUAL:
        remedy = advice("Start the agent, or run it now", "nodecheck agent")
        return warn("awaits-agent", "the gate waits for the agent's first report", remedy)
    blockers = [one for one in blocking if request.asks(one) and one != CLOSED_BY]
    if until and until > daemons.time and blockers and request.mode is Mode.MANUAL:
        summary = f"the hook's last verdict blocks jobs for {listing(blockers)}"
        note = "Have the hook look again. If this stays, run nodecheck as the user condor"
        remedy = advice(note, RECONFIG)
        finding = warn("disagrees", f"{summary}, which this run does not find", remedy)
        return finding.about(*blockers).explained_by(*blockers)
    if until and until > daemons.time:
        return ok(f"the hook's verdict is valid for {duration(until - daemons.time)} more")
    if not until and _may_be_starting(config, daemons, grace_seconds):
        return _first_verdict_is_to_come(request, config, daemons)
    state = f"expired {duration(daemons.time - until)} ago" if until else "has never come"
    remedy = _advise_to_run_the_hook(config)
    if is_shut_without_a_verdict(config):
        return fail("no-verdict", f"the hook's verdict {state}, so the gate is shut", remedy)
    return warn("no-verdict", f"the hook's verdict {state}", remedy)


def _first_verdict_is_to_come(request: Request, config: Config, daemons: Daemons) -> Finding:
    is_late = not _may_be_starting(config, daemons, _SETTLING_SECONDS)
    if is_late and request.mode is Mode.MANUAL and is_shut_without_a_verdict(config):
        summary = "the gate is shut until the hook's first verdict, which is still to come"
        return warn("no-verdict", summary, _advise_to_run_the_hook(config))
    return skip("the hook's first verdict is still to come")


def _advise_to_run_the_hook(config: Config) -> str:
    hook = shell("runuser -u condor -- {} cron", config.text(PROGRAM_KNOB))
    note = "The first command must print an ad; the second has the startd run the hook"
    return advice(note, hook, RECONFIG)


def _may_be_starting(config: Config, daemons: Daemons, grace_seconds: float) -> bool:
    """A reconfig that changed nothing does not begin the wait afresh."""
    started = daemons.startd.started if daemons.startd else daemons.startd_configured
    waited = daemons.time - max([started, *config.changed.values()])
    return waited < grace_seconds or daemons.time - daemons.startd_configured < _SETTLING_SECONDS


def _has_ended(config: Config, daemons: Daemons) -> bool:
    """Of the hook that stays. One that a site has wrapped is not known by its name."""
    command = dropin.command_in(config) if dropin.stays(config) else ""
    is_known = command.endswith("/nodecheck cron --watch")
    is_due = daemons.startd and not config.changed_since(daemons.startd_configured)
    if not is_known or not is_due or dropin.period_in(config) < _SETTLING_SECONDS:
        return False
    has_had_time = daemons.startd and daemons.time - daemons.startd.started > _SETTLING_SECONDS
    return bool(has_had_time) and "nodecheck" not in daemons.startds_children


def _not_running(config: Config, is_shut: bool) -> Finding:
    summary = f"the hook is not running{', so the gate is shut' if is_shut else ''}"
    pause = duration(as_seconds(config.text(PERIOD_KNOB)))
    note = f"The startd starts it again {pause} after it ended, or once {PERIOD_KNOB} is lowered"
    remedy = advice(note, shell("grep NODECHECK {} | tail", config.text("STARTD_LOG")))
    return (fail if is_shut else warn)("not-running", summary, remedy)
