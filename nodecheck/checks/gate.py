"""The hook and the gate are configured so that they work."""

import re

from nodecheck.condor.dropin import GATE, JOB, SWITCH, SWITCHED_OFF
from nodecheck.condor.expressions import conjuncts, mentions
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.engine.check import Findings, check
from nodecheck.probes.processes import Daemons
from nodecheck.probes.startd import Slots
from nodecheck.report import Finding, fail, ok, skip, warn
from nodecheck.request import Mode, Request
from nodecheck.text import advice, duration, listing, shell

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
    enforced = _is_enforced(config)
    if not hooked and (enforced or config.is_set(f"STARTD_CRON_{JOB}_EXECUTABLE")):
        summary = f"{config.cite(_JOBLIST)} drops the hook"
        remedy = config.advise_setting(f"{_JOBLIST} = $({_JOBLIST}) {JOB}", "Add it again, last")
        shut = enforced and mentions(config.text("START"), GATE)
        yield fail(f"{summary}, so the gate stays shut", remedy) if shut else warn(summary, remedy)
    if enforced:
        yield from _defeats(config)
        yield ok("the startd runs the hook, and START enforces its verdict")
    elif hooked:
        why = f", since {config.cite(SWITCH)}" if config.is_set(GATE) else ""
        yield ok(f"the startd runs the hook, which only publishes{why}", enforced=False)
    else:
        yield skip("the hook is not installed; see nodecheck condor-config", enforced=False)


@check("config.hook", behind=("config.gate", "config.cron", "config.current"))
def verdict_is_fresh(
    request: Request, config: Config, daemons: Daemons, slots: Slots, *, grace_seconds: float = 300
) -> Finding:
    """The startd has a verdict of the hook's that has not expired.

    Without one, an enforced gate is shut, though every other check may pass. A manual run also
    warns when that verdict blocks jobs for a fault that it does not find itself.
    """
    if request.mode is Mode.CRON or JOB not in map(str.upper, config.words(_JOBLIST)):
        return skip(
            "this is the hook" if request.mode is Mode.CRON else "the hook is not installed"
        )
    until = slots.machine.number("NodeCheckValidUntil")
    blockers = re.findall(r"([\w.-]+):", slots.machine.text("NodeCheckBlockedBy"))
    if until and until > daemons.time and blockers and request.mode is Mode.MANUAL:
        summary = f"the hook's last verdict blocks jobs for {listing(dict.fromkeys(blockers))}"
        note = "After a repair, this runs it again. If it stays, the fault shows only to condor"
        return warn(
            f"{summary}, which this run does not find", advice(note, RECONFIG)
        ).explained_by(*blockers)
    if until and until > daemons.time:
        return ok(f"the hook's verdict is valid for {duration(until - daemons.time)} more")
    if not until and daemons.time - daemons.startd_configured < grace_seconds:
        return skip("the hook's first verdict is still to come")
    state = f"expired {duration(daemons.time - until)} ago" if until else "has never come"
    hook = shell("runuser -u condor -- {} cron", config.text(f"STARTD_CRON_{JOB}_EXECUTABLE"))
    remedy = advice("This must print an ad. Then have the startd run it again", hook, RECONFIG)
    if _is_enforced(config):
        return fail(f"the hook's verdict {state}, so the gate is shut", remedy)
    return warn(f"the hook's verdict {state}", remedy)


def _is_enforced(config: Config) -> bool:
    switched_off = (
        config.text(SWITCH).lower() in SWITCHED_OFF or config.text("NODECHECK_OFF") == "true"
    )
    return config.is_set(GATE) and not switched_off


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
