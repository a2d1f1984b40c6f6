"""The daemons of this installation run and answer."""

import re
from typing import Optional

from nodecheck.condor.knobs import RESTART_CONDOR, RESTART_STARTD, Config
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, NoAnswer, Why, known
from nodecheck.probes.logs import DaemonLogs
from nodecheck.probes.processes import Daemons, Process
from nodecheck.probes.startd import BrokenResources, Slots
from nodecheck.report import ALL, NOTHING, Finding, fail, hung, ok, skip, unknown, warn
from nodecheck.text import advice, count, duration, listing, shell

_START_STARTD = "condor_on -startd"
_HIDDEN = "needs root: /proc hides other accounts' processes"
_FOLDERS = ("disk.execute", "disk.log", "disk.lock")


@check("daemons.master")
def master_runs(daemons: Daemons) -> Finding:
    """The master runs.

    Without it, no daemon that dies is restarted. Jobs that run are not affected at once, so a
    failure blocks nothing. A master that belongs to a job, such as a glidein's, is not counted.
    """
    if daemons.hidden:
        return skip(_HIDDEN)
    if not daemons.master:
        remedy = advice("Start HTCondor", "systemctl start condor")
        return fail("condor_master is not running", remedy).explained_by(*_FOLDERS)
    return _frozen(daemons.master) or _running(daemons.master, daemons)


@check("daemons.startd", blocks=ALL)
def startd_answers(
    config: Config, daemons: Daemons, slots: Attempt[Slots], logs: Attempt[DaemonLogs]
) -> Finding:
    """The startd runs and answers a query.

    A dead or frozen startd stays in `condor_status` until its ad expires, and jobs that match it
    stay idle. When it is down, the finding gives the cause from the logs. The usual ones are
    slots that ask for GPUs that discovery did not find, and a DAEMON_LIST without STARTD.
    """
    if daemons.startd and (frozen := _frozen(daemons.startd)):
        return frozen
    if not isinstance(slots, NoAnswer):
        pid = daemons.startd and daemons.startd.pid
        return ok(f"the startd answers, with {count(len(slots.ads), 'slot')}", pid=pid)
    if not daemons.startd and not daemons.hidden:
        return _why_down(config, daemons, known(logs, DaemonLogs([])))
    if slots.why is Why.TIMEOUT:
        log = shell("tail {}", config.text("STARTD_LOG"))
        remedy = advice("See what it last did, then restart HTCondor", log, RESTART_CONDOR)
        # It is no use to close a startd that hears nothing, and dead DNS can be the reason.
        finding = hung(slots.reason, remedy).blocking(NOTHING)
        return finding.explained_by("dns.servers", "network.address", "mounts.required", *_FOLDERS)
    return unanswered(slots)


def _why_down(config: Config, daemons: Daemons, logs: DaemonLogs) -> Finding:
    if not config.runs_startd:
        remedy = config.advise_setting("use ROLE : Execute", "Make this an execute node")
        return fail(f"no startd runs, since it is not in {config.cite('DAEMON_LIST')}", remedy)
    if not daemons.master:
        finding = fail("no startd runs", advice("Start HTCondor", "systemctl start condor"))
        return finding.blocking(NOTHING).explained_by("daemons.master")
    down = "the master and procd run, but no startd" if daemons.procd else "no startd runs"
    if logs.cannot_execute:
        program = shell("ls -l {}", config.text("STARTD"))
        remedy = advice("Restore the program or reinstall HTCondor", program, _START_STARTD)
        return fail(f"{down}: {logs.cannot_execute[-1]}", remedy)
    exits = [exit_ for exit_ in logs.exits if exit_.daemon == "startd"]
    if not exits:
        remedy = advice("Start it, unless it was turned off on purpose", _START_STARTD)
        return fail(f"{down}, and the master logged no crash", remedy).explained_by(*_FOLDERS)
    said = " ".join(logs.last_words)
    if slot_type := re.search(r"allocate \w+ slot of type (\d+)", said):
        return _slots_do_not_fit(config, down, f"SLOT_TYPE_{slot_type[1]}", said)
    log = shell("tail -n 30 {}", config.text("STARTD_LOG"))
    remedy = advice("Mend what its log reports, then start it", log, _START_STARTD)
    summary = f"{down}: it {exits[-1].how}" + (f", saying {said}" if said else "")
    return fail(summary, remedy, last_words=logs.last_words).explained_by(*_FOLDERS)


def _slots_do_not_fit(config: Config, down: str, knob: str, said: str) -> Finding:
    wanted, left = ([*map(float, re.findall(r"GPUs: (\d+)", said)), 0, 0])[:2]
    lack = "GPUs that discovery did not find" if wanted > left else "more than the machine has"
    note = "Mend the GPUs, or ask for none" if wanted > left else "Make the slots fit the machine"
    remedy = config.advise_edit(knob, note, then=_START_STARTD)
    return fail(f"{down}: {config.cite(knob)} asks for {lack}", remedy, last_words=said)


@check("daemons.procd", blocks=ALL, behind=("daemons.master",))
def procd_runs(config: Config, daemons: Daemons) -> Finding:
    """The procd runs.

    It tracks each job's processes. While it is frozen, jobs are shown as running and never start.
    One that is killed is replaced at once, which is no fault.
    """
    if daemons.procd:
        return _frozen(daemons.procd) or _running(daemons.procd, daemons)
    if daemons.hidden:
        return skip(_HIDDEN)
    if not config.flag("USE_PROCD", True) or not config.flag("MASTER.USE_PROCD", True):
        return skip("USE_PROCD is false")
    if config.flag("CGROUP_ALL_DAEMONS"):
        return skip("CGROUP_ALL_DAEMONS is true, so cgroups do its work")
    if not daemons.master or not daemons.startd:
        return skip("only a master that runs a startd needs one")
    remedy = advice("Restart HTCondor", RESTART_CONDOR)
    return fail("condor_procd is not running, and the master has not replaced it", remedy)


@check("daemons.shared_port", blocks=ALL)
def shared_port_runs(daemons: Daemons) -> Finding:
    """The shared port daemon runs.

    Every connection to the startd passes through it, so while it is frozen no job arrives.
    """
    if daemons.shared_port:
        return _frozen(daemons.shared_port) or _running(daemons.shared_port, daemons)
    if daemons.hidden:
        return skip(_HIDDEN)
    if not (daemons.master and daemons.startd and "sock=" in daemons.startd_address):
        return skip("no running startd uses it")
    remedy = advice("The master restarts it after a pause; if it stays away", RESTART_CONDOR)
    return fail("condor_shared_port is not running", remedy).blocking(NOTHING)


@check("daemons.slots", behind=("disk.execute",))
def no_slot_is_broken(config: Config, slots: Slots, lost: Attempt[BrokenResources]) -> Finding:
    """The startd has slots, and calls none of them broken.

    From version 24, a startd that cannot build or clean a slot lives on and marks the slot as
    broken. HTCondor already keeps jobs off such a slot, so a failure blocks nothing.
    """
    broken = [ad for ad in slots.ads if ad.has("SlotBrokenReason")]
    reasons = [ad.text("SlotBrokenReason") for ad in broken]
    reasons = reasons or known(lost, BrokenResources([])).reasons
    if not reasons and slots.ads:
        if isinstance(lost, NoAnswer) and lost.why is not Why.NOT_APPLICABLE:
            return unanswered(lost)
        return ok("no slot is broken")
    names = listing((ad.text("Name").partition("@")[0] for ad in broken), 3)
    why = listing(dict.fromkeys(reasons), 2) or "it has none at all"
    summary = (
        f"the startd calls {names} broken: {why}" if names else f"the startd lacks slots: {why}"
    )
    layout = config.matching(r"SLOT_TYPE_\d+")
    if not layout or not re.search(r"Not enough|Could not create", summary):
        return fail(summary, advice("Mend the cause, then restart the startd", RESTART_STARTD))
    for_gpus = [knob for knob in layout if "GPUs" in summary and "gpu" in config.text(knob).lower()]
    lack = "GPUs that discovery did not find" if for_gpus else "more than the machine has"
    knob = (for_gpus or layout)[0]
    remedy = config.advise_edit(knob, "Make the slots fit the machine", then=RESTART_STARTD)
    return fail(f"{summary}; {config.cite(knob)} asks for {lack}", remedy)


@check("daemons.restarts")
def no_restart_loop(
    config: Config, daemons: Daemons, logs: DaemonLogs, *, exits: int = 3, minutes: float = 15
) -> Findings:
    """No daemon keeps dying and being restarted.

    A startd in a restart loop can be up at the moment that you look, and loses its jobs each
    time. Once it has outlived its earlier lives, the failure becomes a warning.
    """
    if not daemons.master and not daemons.hidden:
        yield skip("no master runs")
        return
    yield ok(f"no daemon died {exits:g} times in the last {minutes:g} min")
    if sum(not exit_.time for exit_ in logs.exits) >= exits:
        yield unknown("daemons have died, and MasterLog's time format does not tell when")
    recent = [exit_ for exit_ in logs.exits if 0 <= daemons.time + 2 - exit_.time <= 60 * minutes]
    for daemon in dict.fromkeys(exit_.daemon for exit_ in recent):
        own = [exit_ for exit_ in recent if exit_.daemon == daemon]
        if len(own) >= exits:
            longest_life = max((b.time - a.time for a, b in zip(own, own[1:])), default=0)
            recovered = daemons.time - own[-1].time > 2 * longest_life + 60
            summary = (
                f"the {daemon} died {len(own)} times in {minutes:g} min; last, it {own[-1].how}"
            )
            log = config.text(f"{daemon}_LOG") or config.text("MASTER_LOG")
            remedy = advice("Its log says why", shell("grep -B 5 'STARTING UP' {} | tail -40", log))
            yield (warn if recovered else fail)(summary, remedy).explained_by(f"daemons.{daemon}")


def _frozen(process: Process) -> Optional[Finding]:
    if not process.frozen:
        return None
    if process.frozen == "signal":
        how, thaw = "stopped by a signal or a debugger", f"kill -CONT {process.pid}"
    else:
        value = "0" if process.frozen.endswith(".freeze") else "THAWED"
        how, thaw = "in a frozen cgroup", shell("echo {} > {}", value, process.frozen)
    summary = f"{_program(process)} (pid {process.pid}) is frozen: {how}"
    return fail(summary, advice("Let it continue", thaw), pid=process.pid)


def _running(process: Process, daemons: Daemons) -> Finding:
    age = duration(daemons.time - process.started)
    return ok(f"{_program(process)} has run for {age}", pid=process.pid)


def _program(process: Process) -> str:
    return process.name.replace("shared_p", "shared_port")  # the kernel keeps 15 characters
