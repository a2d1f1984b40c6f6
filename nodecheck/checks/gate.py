"""The hook and the gate are configured so that they work."""

import re

from nodecheck.condor.dropin import GATE, JOB, SWITCH, SWITCHED_OFF
from nodecheck.condor.expressions import conjuncts, mentions
from nodecheck.condor.knobs import Config
from nodecheck.engine.check import Findings, check
from nodecheck.report import fail, ok, skip, warn

_JOBLIST = "STARTD_CRON_JOBLIST"
_SLOT_STARTS = r"SLOT(_TYPE_)?\d+[_.]START"
_EVICTING = r"(SLOT(_TYPE_)?\d+[_.])?(PREEMPT|SUSPEND|WANT_HOLD)"


@check("config.gate")
def gate_works(config: Config) -> Findings:
    """No other configuration defeats the hook or the gate.

    A later `START =` drops the gate, and `SLOT_TYPE_n_START` bypasses it. A later
    `STARTD_CRON_JOBLIST =` drops the hook, and a later `STARTD_ATTRS =` the gate's own attribute:
    either leaves the gate shut for good. A PREEMPT that refers to START evicts running jobs
    whenever the gate closes.
    """
    hooked = JOB in map(str.upper, config.words(_JOBLIST))
    switched_off = config.text(SWITCH).lower() in SWITCHED_OFF
    enforced = config.is_set(GATE) and not switched_off
    if not hooked and (enforced or config.is_set(f"STARTD_CRON_{JOB}_EXECUTABLE")):
        shut = enforced and mentions(config.text("START"), GATE)
        yield (fail if shut else warn)(
            f"{config.cite(_JOBLIST)} drops the hook" + (", so the gate stays shut" * shut),
            config.advise_setting(f"{_JOBLIST} = $({_JOBLIST}) {JOB}", "Add it again, last"),
        )
    if enforced:
        yield from _defeats(config)
        yield ok("the startd runs the hook, and START enforces its verdict")
    elif hooked:
        why = f", since {config.cite(SWITCH)}" if config.is_set(GATE) else ""
        yield ok(f"the startd runs the hook, which only publishes{why}")
    else:
        yield skip("the hook is not installed; see nodecheck condor-config")


def _defeats(config: Config) -> Findings:
    start_is_gated = _requires(config.text("START"), GATE)
    for knob in ("START", *config.matching(_SLOT_STARTS)):
        follows_start = knob != "START" and _requires(config.text(knob), "START")
        if not _requires(config.text(knob), GATE) and not follows_start:
            effect = "drops" if knob == "START" else "bypasses"
            yield warn(
                f"{config.cite(knob)} {effect} the gate, so jobs start on a broken node",
                config.advise_setting(
                    f"{knob} = ($({knob})) && (MY.{GATE} ?: $(NODECHECK_OFF:true))",
                    "Add the gate, last",
                ),
            )
    if start_is_gated and GATE.lower() not in map(str.lower, config.words("STARTD_ATTRS")):
        yield fail(
            f"{config.cite('STARTD_ATTRS')} drops {GATE}, so the gate stays shut",
            config.advise_setting(f"STARTD_ATTRS = $(STARTD_ATTRS) {GATE}", "Add it again, last"),
        )
    for knob in config.matching(_EVICTING):
        if mentions(config.text(knob), f"(START|{GATE})"):
            yield warn(
                f"{config.cite(knob)} refers to START, so closing the gate stops running jobs",
                config.advise_edit(knob, f"Write {knob} without START"),
            )


def _requires(expression: str, attribute: str) -> bool:
    """Whether the expression cannot be true unless the attribute is."""
    term = rf"(?i)(MY\.)?{attribute}\s*(\?:.*|(=\?=|==|is)\s*true)?"
    return any(re.fullmatch(term, text) for text in conjuncts(expression))
