import re

from nodecheck.condor.dropin import GATE, JOB, JOBLIST, SWITCH, gate_in, runs_the_hook
from nodecheck.condor.expressions import conjuncts, mentions
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.finding import Measurements, fail, ok, skip, warn

_SLOT_STARTS = r"SLOT(_TYPE_)?\d+[_.]START"
_EVICTING = r"(SLOT(_TYPE_)?\d+[_.])?(PREEMPT|SUSPEND|WANT_HOLD)"
_CODES = {
    "hook-dropped": "Add NODECHECK to STARTD_CRON_JOBLIST again, in the last file that sets it.",
    "bypassed": "Add the gate to that START expression again, in the last file that sets it.",
    "attribute-dropped": "Add NodeCheckGate to STARTD_ATTRS again, in the last file that sets it.",
    "evicts": "Write that knob without START.",
}


@check("config.gate", _CODES)
def gate_works(config: Config) -> Findings:
    """No other configuration defeats the hook or the gate.

    A later `START =` drops the gate, and `SLOT_TYPE_n_START` bypasses it. A later
    `STARTD_CRON_JOBLIST =` drops the hook, and a later `STARTD_ATTRS =` the gate's own attribute:
    either leaves the gate shut for good. A PREEMPT that refers to START evicts running jobs
    whenever the gate closes.
    """
    gate, hooked = gate_in(config.text), runs_the_hook(config)
    if not hooked and (gate.is_on or config.is_set(f"STARTD_CRON_{JOB}_EXECUTABLE")):
        summary = f"{config.cite(JOBLIST)} drops the hook"
        remedy = config.advise_setting(f"{JOBLIST} = $({JOBLIST}) {JOB}", "Add it again, last")
        verdict, effect = (fail, ", so the gate stays shut") if gate.is_enforced else (warn, "")
        yield verdict("hook-dropped", summary + effect, remedy).about(JOBLIST)
    measured = Measurements(gate_enforced=gate.is_enforced)
    if gate.is_on:
        yield from _defeats(config)
        yield ok("the startd runs the hook, and START enforces its verdict").measuring(measured)
    elif hooked:
        why = f", since {config.cite(SWITCH)}" if config.is_set(GATE) else ""
        yield ok(f"the startd runs the hook, which only publishes{why}").measuring(measured)
    else:
        yield skip("the hook is not installed; see nodecheck condor-config").measuring(measured)


def _defeats(config: Config) -> Findings:
    start_is_gated = _requires(config.text("START"), GATE)
    for knob in ("START", *config.matching(_SLOT_STARTS)):
        follows_start = knob != "START" and _requires(config.text(knob), "START")
        if not _requires(config.text(knob), GATE) and not follows_start:
            effect = "drops" if knob == "START" else "bypasses"
            summary = f"{config.cite(knob)} {effect} the gate, so jobs start on a broken node"
            remedy = config.advise_setting(
                f"{knob} = ($({knob})) && (MY.{GATE} ?: $(NODECHECK_OFF:true))",
                "Add the gate, last",
            )
            yield warn("bypassed", summary, remedy).about(knob)
    if start_is_gated and GATE.lower() not in map(str.lower, config.words("STARTD_ATTRS")):
        summary = f"{config.cite('STARTD_ATTRS')} drops {GATE}, so the gate stays shut"
        remedy = config.advise_setting(
            f"STARTD_ATTRS = $(STARTD_ATTRS) {GATE}", "Add it again, last"
        )
        yield fail("attribute-dropped", summary, remedy).about("STARTD_ATTRS")
    for knob in config.matching(_EVICTING):
        if mentions(config.text(knob), f"(START|{GATE})"):
            summary = f"{config.cite(knob)} refers to START, so closing the gate stops running jobs"
            remedy = config.advise_edit(knob, f"Write {knob} without START")
            yield warn("evicts", summary, remedy).about(knob)


def _requires(expression: str, attribute: str) -> bool:
    """Whether the expression cannot be true unless the attribute is."""
    term = rf"(?i)(MY\.)?{attribute}\s*(\?:.*|(=\?=|==|is)\s*true)?"
    return any(re.fullmatch(term, text) for text in conjuncts(expression))
