from nodecheck.checks._gaps import ok_if_answered
from nodecheck.condor import dropin
from nodecheck.condor.dropin import GATE, JOB, JOBLIST, SWITCH, Gate, gate_in, requires
from nodecheck.condor.expressions import mentions
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, known
from nodecheck.model.finding import Finding, Measurements, skip, warn
from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.startd import Slots

_EVICTING = r"(SLOT(_TYPE_)?\d+[_.])?(PREEMPT|SUSPEND|WANT_HOLD)"
_LISTS = ("STARTD_ATTRS", "SYSTEM_STARTD_ATTRS")

_ADD_AGAIN = "Add it again, in a file that is read last"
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
def gate_works(config: Config, slots: Attempt[Slots]) -> Findings:
    """No other configuration defeats the hook or the gate.

    A later `STARTD_CRON_JOBLIST =` drops the hook. Before HTCondor 25.10, a later
    `SLOT_TYPE_n_START =` and `condor_drain -start` each drop the gate. All of these leave the node
    open, however broken it is. A PREEMPT that refers to START evicts running jobs whenever the gate
    closes.

    A gate that is not the package's own is not judged, and warns.
    """
    gate, stopper = gate_in(config.text), dropin.knob_that_stops_the_hook(config)
    if config.is_set(GATE) and not dropin.has_the_packages_gate(config):
        yield _outdated(config, config.file_of(GATE), "has a gate that is not this nodecheck's")
        return
    measured = Measurements(gate_enforced=gate.is_enforced and dropin.runs_the_hook(config))
    if stopper and not (gate.is_on or config.is_set(dropin.PROGRAM_KNOB)):
        yield skip("the hook is not installed; see nodecheck condor-config").measuring(measured)
        return
    if stopper:
        yield _hook_is_stopped(config, stopper, gate)
    if gate.is_on:
        yield from _defeats(config, gate)
        yield from _if_the_startd_lacks_it(known(slots, Slots([])))
        yield from _while_draining(known(slots, Slots([])), gate)
        summary = "the startd runs the hook, and START enforces its verdict"
    else:
        why = f", since {config.cite(SWITCH)}" if config.is_set(GATE) else ""
        summary = f"the startd runs the hook, which only publishes{why}"
    yield ok_if_answered(slots, summary).measuring(measured)


def _hook_is_stopped(config: Config, knob: str, gate: Gate) -> Finding:
    if not config.is_set(f"STARTD_CRON_{JOB}_MODE") and knob == JOBLIST:
        file = f"{config.own_file.rpartition('/')[0]}/{dropin.FILE_NAME}"
        return _outdated(config, file, "includes a file of nodecheck's that is no longer there")
    if dropin.runs_the_hook(config):
        effect = "; with no verdict, the gate is left open" if gate.is_on else ""
        summary = f"{config.cite(knob)} can keep the hook's verdict from the slots{effect}"
        return warn("hook-dropped", summary, config.advise_edit(knob, "Remove it")).about(knob)
    if knob == JOBLIST:
        remedy = config.advise_setting(f"{JOBLIST} = $({JOBLIST}) {JOB}", _ADD_AGAIN)
    else:
        remedy = config.advise_edit(knob, "Remove it. A period is written as 90, 90s, 5m or 1h")
    effect = ", so the gate is left open" if gate.is_on else ""
    return warn("hook-dropped", f"{config.cite(knob)} drops the hook{effect}", remedy).about(knob)


def _defeats(config: Config, gate: Gate) -> Findings:
    for knob in dropin.knobs_that_bypass_the_gate(config):
        effect = "drops" if knob == "START" else "bypasses"
        summary = f"{config.cite(knob)} {effect} the gate, so jobs start on a broken node"
        line = f"{knob} = ($({knob}) $(NODECHECK_NEWLINE)) && (MY.{GATE} ?: true)"
        remedy = config.advise_setting(line, "Add the gate again, in a file that is read last")
        yield warn("bypassed", summary, remedy).about(knob)
    listed = {word.lower() for knob in _LISTS for word in config.words(knob)}
    if gate.is_enforced and GATE.lower() not in listed:
        knob = _LISTS[-1]
        summary = f"{config.cite(knob)} drops {GATE}, so the gate is left open"
        remedy = config.advise_setting(f"{knob} = $({knob}) {GATE}", _ADD_AGAIN)
        yield warn("attribute-dropped", summary, remedy).about(knob)
    for knob in config.matching(_EVICTING):
        if mentions(config.text(knob), f"(START|Requirements|{GATE})"):
            summary = f"{config.cite(knob)} refers to START, so closing the gate stops running jobs"
            remedy = config.advise_edit(knob, f"Write {knob} without START")
            yield warn("evicts", summary, remedy).about(knob)


def _if_the_startd_lacks_it(slots: Slots) -> Findings:
    if slots.whole and not gate_in(slots.machine.expression).is_on:
        summary = f"the running startd does not have {GATE}, so it enforces nothing"
        note = f"Have it read the files. If this stays, {dropin.SPOILT_BY_A_QUOTE}"
        finding = warn("not-in-force", summary, advice(note, RECONFIG))
        yield finding.measuring(Measurements(gate_enforced=False))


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


def _outdated(config: Config, file: str, what: str) -> Finding:
    enforce = " --enforce" if config.is_set(GATE) else ""
    command = shell(f"nodecheck condor-config{enforce} > {{}}", file)
    remedy = advice("First move any line of your own to another file", command, RECONFIG)
    return warn("outdated", f"{file} {what}", remedy).about(file)
