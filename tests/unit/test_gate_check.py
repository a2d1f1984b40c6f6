"""config.gate: whether a node's configuration lets the verdict keep jobs away."""

import pytest

from nodecheck.condor.dropin import command_in, dropin, including
from nodecheck.model.maintenance import Maintenance, Notice
from nodecheck.model.record import replace
from nodecheck.model.request import Request
from nodecheck.model.settings import Publish, Settings
from nodecheck.probes.condor.startd import Slots
from rule_rows import DROPIN, OLD_DROPIN
from samples import ABSENT, NOW, config, report, slots
from verdicts import told

JOBLIST, HOOK = "STARTD_CRON_JOBLIST", "STARTD_CRON_NODECHECK"
CLAUSE = {"SLOT_REQUIREMENTS_CLAUSES": "START NodeCheckAdmits"}
OFF = {"NodeCheckGate": 'regexp("^(no)", "no", "i") || x'}
NO_GATE = dict.fromkeys(("NodeCheckGate", "NODECHECK_GATE_FORM", "STARTD_ATTRS", "START"), "")
FILE = "/etc/condor/config.d/90-nodecheck.conf"


def startd(gate="x", **more):
    return slots({"NodeCheckGate": gate and f"/Expr({gate})/", **more})


def draining(start="/Expr(Memory > 1)/", **more):
    return startd(Draining=True, Start=start, **more)


def case(expected, is_enforced, knobs, *facts, about="", base=DROPIN):
    return (expected, is_enforced, about), [config(**{**base, **knobs}), startd(), *facts]


CASES = {
    "no drop-in": case("skip", False, {}, base={}),
    "the package's": case("ok", True, {}),
    "one that only publishes": case("ok", False, NO_GATE),
    "one that is switched off": case("ok", False, OFF),
    "an old one that enforces": case(
        "warn outdated", None, {}, base=OLD_DROPIN, about="/etc/condor/site.conf"
    ),
    "with no startd, the files decide": case("ok", True, {}, (Slots, ABSENT)),
    # The hook
    "a dropped hook opens the gate": case("warn hook-dropped", False, {JOBLIST: ""}, about=JOBLIST),
    "it is missed where it only publishes": case(
        "warn hook-dropped", False, {**NO_GATE, JOBLIST: ""}, about=JOBLIST
    ),
    "a gate with no program is installed": case(
        "warn hook-dropped", False, {f"{HOOK}_EXECUTABLE": ""}, about=f"{HOOK}_EXECUTABLE"
    ),
    "a bad period drops it": case(
        "warn hook-dropped", False, {f"{HOOK}_PERIOD": "1d"}, about=f"{HOOK}_PERIOD"
    ),
    "with a risky knob it may still run": case(
        "warn hook-dropped", True, {f"{HOOK}_SLOTS": 1}, about=f"{HOOK}_SLOTS"
    ),
    "as with no mode": case("warn hook-dropped", True, {f"{HOOK}_MODE": ""}, about=f"{HOOK}_MODE"),
    "the package's files are gone": case(
        "warn outdated", False, {f"{HOOK}_EXECUTABLE": "/n"}, base={}, about=FILE
    ),
    # START
    "a later START drops the gate": case("warn bypassed", False, {"START": "true"}, about="START"),
    "as does one that requires only itself": case(
        "warn bypassed", False, {"START": "START"}, about="START"
    ),
    "not if it is a clause": case("ok", True, {"START": "true", **CLAUSE}),
    "nor if the ad's Requirements have it": case(
        "ok", True, {"START": "true", "Requirements": "NodeCheckAdmits"}
    ),
    "nor if each slot type's has it": case(
        "ok",
        True,
        {
            "START": "true",
            **dict.fromkeys(("SLOT_TYPE_0_START", "NODECHECK_GATED_START"), DROPIN["START"]),
        },
    ),
    "a slot type's START bypasses it": case(
        "warn bypassed", True, {"SLOT_TYPE_1_START": "true"}, about="SLOT_TYPE_1_START"
    ),
    "not if that requires START": case("ok", True, {"SLOT1_START": "START && Memory > 1"}),
    "an attribute that is dropped opens it": case(
        "warn attribute-dropped", True, {"STARTD_ATTRS": "Rack"}, about="SYSTEM_STARTD_ATTRS"
    ),
    "a PREEMPT on START evicts": case("warn evicts", True, {"PREEMPT": "!START"}, about="PREEMPT"),
    "another does not": case("ok", True, {"PREEMPT": "Memory > 1"}),
    # The running startd
    "one that lacks the gate enforces nothing": case("warn not-in-force", False, {}, startd(None)),
    "a drain's own START takes the gate's place": case("warn draining", True, {}, draining()),
    "not if it has the gate": case("ok", True, {}, draining("/Expr(MY.NodeCheckGate && a)/")),
    "nor if it is false": case("ok", True, {}, draining(False)),
    "nor if the Requirements are": case("ok", True, {}, draining(Requirements=False)),
    "nor where the gate is a clause": case("ok", True, CLAUSE, draining()),
}


@pytest.mark.parametrize("rule", CASES)
def test_gate(rule):
    expected, facts = CASES[rule]
    found = report(*facts)
    finding = found.findings["config.gate"]
    assert (told(finding), found.measurements.gate_enforced, " ".join(finding.subjects)) == expected


def test_an_old_drop_in_that_is_read_after_the_packages_is_the_one_in_force():
    knobs = config(**{**DROPIN, JOBLIST: ""})
    knobs = replace(knobs, sources={**knobs.sources, "NODECHECKGATE": "/etc/old.conf, line 1"})
    found = report(knobs, startd())
    assert told(found.findings["config.gate"]) == "warn outdated"
    assert found.findings["config.gate"].subjects == ("/etc/old.conf",)


@pytest.mark.parametrize(
    ("knobs", "node_is_healthy", "holds"),
    [
        ({}, False, True),
        (OFF, False, False),
        ({**OFF, "START": "NodeCheckAcceptsJobs"}, False, False),
        ({JOBLIST: ""}, False, False),
        ({"SLOT1_START": "true"}, False, False),
        (NO_GATE, False, False),
        ({**NO_GATE, "START": "NodeCheckAcceptsJobs"}, False, True),
        ({**NO_GATE, "START": "NODE_IS_HEALTHY"}, True, True),
        ({**NO_GATE, "START": "NODE_IS_HEALTHY"}, False, False),
    ],
)
def test_maintenance_counts_only_where_the_startd_heeds_the_verdict(knobs, node_is_healthy, holds):
    closed = Maintenance(Notice("disks", "carol", NOW))
    request = Request(settings=Settings(publish=Publish(node_is_healthy)))
    found = report(closed, request, config(**{**DROPIN, **knobs}), startd())
    assert found.closed_for_maintenance == (closed.closed if holds else None)


def test_the_hooks_command_is_its_program_and_its_arguments():
    assert command_in(config(**DROPIN)) == "/usr/bin/nodecheck cron"


PROGRAM = f"{HOOK}_EXECUTABLE = /n"
HOOK_FILE, GATE_FILE = (f"include ifexist : /p/{name}.conf" for name in ("hook", "gate"))


@pytest.mark.parametrize(
    ("arguments", "enforce", "lines"),
    [
        ([], False, [HOOK_FILE, PROGRAM]),
        ([], True, [HOOK_FILE, PROGRAM, GATE_FILE]),
        (
            ["-m", "a b", "c'd", 'e"f'],
            True,
            [
                HOOK_FILE,
                PROGRAM,
                f"""{HOOK}_ARGS = "-m 'a b' 'c''d' e""f cron --watch\"""",
                GATE_FILE,
            ],
        ),
    ],
)
def test_the_drop_in_has_the_gate_only_if_it_is_asked_for(arguments, enforce, lines):
    text = dropin(["/n", *arguments], enforce, including("/p"))
    assert [line for line in text.splitlines() if line and line[0] != "#"] == lines


@pytest.mark.parametrize("program", ["/a\nSTART = true", "/$(X)", "/a\\"])
def test_no_drop_in_is_written_that_htcondor_would_misread(program):
    with pytest.raises(ValueError, match="cannot hold"):
        dropin([program], True, including("/p"))
