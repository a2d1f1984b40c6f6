import re

from nodecheck.checks._capacity import blame_the_offline_knob, shortage
from nodecheck.checks._gaps import unanswered
from nodecheck.checks.daemons._process import FOLDER_CHECKS, FROZEN_CODES, judge_process
from nodecheck.checks.disk._unusable import advice_if_hung
from nodecheck.condor.gpus import OFFLINE_KNOB
from nodecheck.condor.knobs import RESTART_CONDOR, Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, Each, NoAnswer, Why, answered, known
from nodecheck.model.finding import TOO_FEW_GPUS, Basis, Finding, fail, hung, ok
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.text import advice, count, duration, shell
from nodecheck.probes.condor.logs import DaemonLogs
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.host.folders import Folder

_STARTD = "condor_startd"
_START_STARTD = "condor_on -startd"
_SLOW_SECONDS = 1
_KNOWS_NO_GPUS = 'Unknown attribute "(?i:gpus)" in slot'  # where no discovery is configured
_CODES = {
    "not-running": "Start HTCondor, or the startd with condor_on -startd.",
    "not-configured": "Add use ROLE : Execute to the configuration.",
    "cannot-execute": "Restore the startd's program, or reinstall HTCondor.",
    "exited": "Mend what the end of StartLog reports, then start the startd.",
    TOO_FEW_GPUS: "Mend the GPUs, or let the slots ask for none. Then start the startd.",
    "too-large": "Make the slots fit the machine, then start the startd.",
    **FROZEN_CODES,
    "timeout": "See in StartLog what it last did, then restart HTCondor.",
}


@check("daemons.startd", _CODES, blocks=ALL, basis=Basis.OBSERVED, may_be_slow=True)
def startd_answers(
    config: Config,
    daemons: Daemons,
    slots: Attempt[Slots],
    logs: Attempt[DaemonLogs],
    folders: Attempt[Each[Folder]],
) -> Finding:
    """The startd runs and answers a query.

    A dead or frozen startd stays in `condor_status` until its ad expires, and jobs that match it
    stay idle. When it is down, the finding gives the cause from the logs. The usual ones are
    slots that ask for GPUs that discovery did not find, and a DAEMON_LIST without STARTD.
    """
    if daemons.startd and daemons.startd.frozen:
        return judge_process(daemons.startd, daemons)
    if not isinstance(slots, NoAnswer):
        pid = daemons.startd and daemons.startd.pid
        return ok(f"the startd answers, with {count(len(slots.ads), 'slot')}", pid=pid)
    if slots.was_refused:
        return ok("the startd answers, though it lets this account see nothing")
    if not daemons.startd and not daemons.hidden:
        return _why_down(config, daemons, known(logs, DaemonLogs([])))
    if slots.why is Why.TIMEOUT:
        log = shell("tail {}", config.text("STARTD_LOG"))
        remedy = advice("See what it last did, then restart HTCondor", log, RESTART_CONDOR)
        summary, folder = slots.reason, answered(folders).get(config.text("LOG"))
        if folder and folder.seconds > _SLOW_SECONDS:
            summary += f": its log folder {folder.path} took {duration(folder.seconds)} to answer"
            remedy = advice_if_hung(folder.path)
        # It is no use to close a startd that hears nothing, and it may only be waiting for these.
        awaited = ("dns.servers", "network.address", "network.collector", "mounts.required")
        return hung(summary, remedy).blocking(NOTHING).explained_by(*awaited, *FOLDER_CHECKS)
    return unanswered(slots)


def _why_down(config: Config, daemons: Daemons, logs: DaemonLogs) -> Finding:
    if not config.runs_startd:
        remedy = config.advise_setting("use ROLE : Execute", "Make this an execute node")
        summary = f"no startd runs, since it is not in {config.cite('DAEMON_LIST')}"
        return fail("not-configured", summary, remedy).about(_STARTD)
    if not daemons.master:
        remedy = advice("Start HTCondor", "systemctl start condor")
        finding = fail("not-running", "no startd runs", remedy).about(_STARTD)
        return finding.blocking(NOTHING).explained_by("daemons.master")
    down = "the master and procd run, but no startd" if daemons.procd else "no startd runs"
    if logs.cannot_execute:
        program = shell("ls -l {}", config.text("STARTD"))
        remedy = advice("Restore the program or reinstall HTCondor", program, _START_STARTD)
        return fail("cannot-execute", f"{down}: {logs.cannot_execute[-1]}", remedy).about(_STARTD)
    exits = [exit_ for exit_ in logs.exits if exit_.daemon == "startd"]
    if not exits:
        remedy = advice("Start it, unless it was turned off on purpose", _START_STARTD)
        summary = f"{down}, and the master logged no crash"
        return fail("not-running", summary, remedy).about(_STARTD).explained_by(*FOLDER_CHECKS)
    said = " ".join(logs.last_words)
    if slot_type := re.search(rf"(?:allocate \w+ slot of|{_KNOWS_NO_GPUS}) type (\d+)", said):
        return _slots_do_not_fit(config, down, f"SLOT_TYPE_{slot_type[1]}", said)
    log = shell("tail -n 30 {}", config.text("STARTD_LOG"))
    remedy = advice("Mend what its log reports, then start it", log, _START_STARTD)
    summary = f"{down}: it {exits[-1].how}" + (f", saying {said}" if said else "")
    if knob := config.knob_named_in(re.sub(r"slot type (?=\d)", "SLOT_TYPE_", said)):
        summary += f"; see {config.cite(knob)}"
        note = "Mend the knob, or the file or program that it names"
        remedy = config.advise_edit(knob, note, then=_START_STARTD)
    finding = fail("exited", summary, remedy, last_words=logs.last_words)
    return finding.about(_STARTD, knob).explained_by(*FOLDER_CHECKS)


def _slots_do_not_fit(config: Config, down: str, knob: str, said: str) -> Finding:
    wanted, left = ([*map(float, re.findall(r"GPUs: (\d+)", said)), 0, 0])[:2]
    if wanted > left and config.text(OFFLINE_KNOB):
        return blame_the_offline_knob(config, down, _START_STARTD)
    lacks_gpus = wanted > left or bool(re.search(_KNOWS_NO_GPUS, said))
    code, lack = shortage(of_gpus=lacks_gpus)
    note = "Mend the GPUs, or ask for none" if lacks_gpus else "Make the slots fit the machine"
    remedy = config.advise_edit(knob, note, then=_START_STARTD)
    summary = f"{down}: {config.cite(knob)} asks for {lack}"
    return fail(code, summary, remedy, last_words=said).about(knob)
