from nodecheck.checks._gaps import ok_if_answered
from nodecheck.condor import dropin
from nodecheck.condor.dropin import GATE, JOB, JOBLIST, SWITCH, Gate, gate_in, requires
from nodecheck.condor.expressions import mentions
from nodecheck.condor.job_classes import REFUSED_AS
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, known
from nodecheck.model.finding import Finding, Measurements, fail, skip, warn
from nodecheck.model.request import Request
from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.startd import Slots

_EVICTING = r"(SLOT(_TYPE_)?\d+[_.])?(PREEMPT|SUSPEND|WANT_HOLD)"
_LISTS = ("STARTD_ATTRS", "SYSTEM_STARTD_ATTRS")

_CODES = {
    "hook-dropped": "Add NODECHECK to STARTD_CRON_JOBLIST again, or remove the knob that stops it.",
    "bypassed": "Add the gate to that START expression again, in the last file that sets it.",
    "draining": "Drain without -start, or put the gate into the expression that -start gives.",
    "attribute-dropped": "Add NodeCheckGate to STARTD_ATTRS again, in the last file that sets it.",
    "not-in-force": "Run condor_reconfig. If it stays, StartLog says why the gate is left out.",
    "evicts": "Write that knob without START.",
    "outdated": "Write the drop-in again with nodecheck condor-config, and run condor_reconfig.",
}


@check("config.gate", _CODES)
def gate_works(request: Request, config: Config, slots: Attempt[Slots]) -> Findings:
    """No other configuration defeats the hook or the gate.

    A later `STARTD_CRON_JOBLIST =` drops the hook. Before HTCondor 25.10, a later
    `SLOT_TYPE_n_START =` and `condor_drain -start` each drop the gate. All of these leave the node
    open, however broken it is. A PREEMPT that refers to START evicts running jobs whenever the gate
    closes.

    A drop-in that does not include the package's files gets no fix from an upgrade. It keeps
    working, but a reconfig or a later line can shut its gate, so one that enforces warns.
    """
    gate, stopper = gate_in(config.text), dropin.knob_that_stops_the_hook(config)
    is_current = (
        dropin.has_the_packages_gate(config) if gate.is_on else config.is_set(dropin.HOOK_FORM)
    )
    is_installed = gate.is_on or config.is_set(dropin.PROGRAM_KNOB) or not stopper
    measured = Measurements(
        gate_enforced=gate.is_enforced and (dropin.runs_the_hook(config) or not is_current)
    )
    if not is_installed:
        yield skip("the hook is not installed; see nodecheck condor-config").measuring(measured)
        return
    if stopper:
        yield _hook_is_stopped(config, stopper, gate, is_current)
    if gate.is_on:
        yield from _defeats(config, gate, is_current)
        yield from _if_the_startd_lacks_it(config, known(slots, Slots([])))
        if request.settings.classes:
            yield from _if_it_knows_no_classes(config, known(slots, Slots([])))
        yield from _while_draining(known(slots, Slots([])), gate)
        summary = "the startd runs the hook, and START enforces its verdict"
    else:
        why = f", since {config.cite(SWITCH)}" if config.is_set(GATE) else ""
        summary = f"the startd runs the hook, which only publishes{why}"
    if not is_current:
        summary += ". No upgrade can mend this drop-in: write it again with nodecheck condor-config"
    if gate.is_on and not is_current:
        yield warn("outdated", summary, _writing_it_again(config)).about(_its_file(config))
    yield ok_if_answered(slots, summary).measuring(measured)


def _hook_is_stopped(config: Config, knob: str, gate: Gate, is_current: bool) -> Finding:
    if not config.is_set(f"STARTD_CRON_{JOB}_MODE") and knob == JOBLIST:
        summary = f"{_its_file(config)} includes a file of nodecheck's that is no longer there"
        return warn("outdated", summary, _writing_it_again(config)).about(_its_file(config))
    if dropin.runs_the_hook(config):
        effect = "; with no verdict, the gate is left open" if gate.is_on and is_current else ""
        summary = f"{config.cite(knob)} can keep the hook's verdict from the slots{effect}"
        return warn("hook-dropped", summary, config.advise_edit(knob, "Remove it")).about(knob)
    if knob == JOBLIST:
        remedy = config.advise_setting(
            f"{JOBLIST} = $({JOBLIST}) {JOB}", "Add it again, in a file that is read last"
        )
    else:
        remedy = config.advise_edit(knob, "Remove it. A period is written as 90, 90s, 5m or 1h")
    summary = f"{config.cite(knob)} drops the hook"
    if dropin.is_shut_without_a_verdict(config):
        return fail("hook-dropped", f"{summary}, so the gate stays shut", remedy).about(knob)
    effect = ", so the gate is left open" if gate.is_on else ""
    return warn("hook-dropped", summary + effect, remedy).about(knob)


def _defeats(config: Config, gate: Gate, is_current: bool) -> Findings:
    for knob in dropin.knobs_that_bypass_the_gate(config):
        effect = "drops" if knob == "START" else "bypasses"
        summary = f"{config.cite(knob)} {effect} the gate, so jobs start on a broken node"
        line = f"{knob} = ($({knob}) $(NODECHECK_NEWLINE)) && (MY.{GATE} ?: true)"
        remedy = config.advise_setting(line, "Add the gate again, in a file that is read last")
        yield warn("bypassed", summary, remedy).about(knob)
    listed = {word.lower() for knob in _LISTS for word in config.words(knob)}
    if gate.is_enforced and GATE.lower() not in listed:
        knob = _LISTS[is_current]
        verdict, effect = (warn, "is left open") if is_current else (fail, "stays shut")
        summary = f"{config.cite(knob)} drops {GATE}, so the gate {effect}"
        remedy = config.advise_setting(
            f"{knob} = $({knob}) {GATE}", "Add it again, in a file that is read last"
        )
        yield verdict("attribute-dropped", summary, remedy).about(knob)
    for knob in config.matching(_EVICTING):
        if mentions(config.text(knob), f"(START|Requirements|{GATE})"):
            summary = f"{config.cite(knob)} refers to START, so closing the gate stops running jobs"
            remedy = config.advise_edit(knob, f"Write {knob} without START")
            yield warn("evicts", summary, remedy).about(knob)


def _if_the_startd_lacks_it(config: Config, slots: Slots) -> Findings:
    if slots.whole and not gate_in(slots.machine.expression).is_on:
        summary = f"the running startd does not have {GATE}, so it enforces nothing"
        note = f"Have it read the files. If this stays, {dropin.SPOILT_BY_A_QUOTE}"
        finding = warn("not-in-force", summary, advice(note, RECONFIG))
        yield finding.measuring(Measurements(gate_enforced=False))


def _if_it_knows_no_classes(config: Config, slots: Slots) -> Findings:
    summary = "the startd has an older gate, which cannot keep a class of job away"
    if not mentions(config.text(GATE), REFUSED_AS):
        yield warn("outdated", summary, _writing_it_again(config)).about(_its_file(config))
    elif slots.machine.has(GATE) and not mentions(slots.machine.expression(GATE), REFUSED_AS):
        yield warn("not-in-force", summary, advice("Have the startd read the new one", RECONFIG))


def _while_draining(slots: Slots, gate: Gate) -> Findings:
    for ad in () if gate.is_a_clause else slots.whole:
        takes_jobs = ad.flag("Draining") and False not in map(ad.flag, ("Requirements", "Start"))
        if takes_jobs and not requires(ad.expression("Start"), GATE):
            summary = "condor_drain -start has put its own START in place of the gate"
            again = f"condor_drain -start 'MY.{GATE} && (YOURS)' $(hostname -f)"
            note = "Cancel the drain. Then drain again, with your expression in place of YOURS"
            remedy = f"{advice(note)}\n{advice(again)}"
            yield warn("draining", f"{summary}, so jobs start on a broken node", remedy)
            return


def _its_file(config: Config) -> str:
    usual = f"{config.own_file.rpartition('/')[0]}/{dropin.FILE_NAME}"
    return usual if dropin.has_the_packages_gate(config) else config.file_of(GATE) or usual


def _writing_it_again(config: Config) -> str:
    enforce = " --enforce" if config.is_set(GATE) else ""
    command = shell(f"nodecheck condor-config{enforce} > {{}}", _its_file(config))
    return advice("First move any line of your own to another file", command, RECONFIG)
