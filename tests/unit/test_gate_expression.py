"""NodeCheckGate in gate.conf: an ad, a job and the knobs in; whether the job may start out."""

import pytest

from gate import HOOK, JOBS, admits, expanded
from nodecheck.condor.ads import as_text
from nodecheck.condor.dropin import gate_in, knob_that_stops_the_hook
from samples import NOW, config

OPEN = {
    "Time": NOW,
    "ValidUntil": NOW + 900,
    **{f"Accepts{kind}Jobs": True for kind in ("", "Gpu", "Vm", "Container")},
    "AwaitsTrial": False,
    "RefusedAs": "",
    "DiskLimitKiB": 0,
}
EVERY_JOB = {
    **JOBS,
    "no-gpu": {"JobUniverse": 5, "RequestGPUs": 0},
    "docker": {"JobUniverse": 5, "WantDocker": True},
    "image": {"JobUniverse": 5, "SingularityImage": "/a.sif"},
    "no-container": {"JobUniverse": 5, "WantDocker": False, "WantContainer": False},
    "big": {"JobUniverse": 5, "RequestDisk": 101},
    "fitting": {"JobUniverse": 5, "RequestDisk": 100},
    "bare": {},
}
ALL, CONTAINERS = " ".join(EVERY_JOB), "container docker image"
NO_VERDICT = dict.fromkeys(OPEN)


def slot(now=NOW, **changes):
    """None stands for an attribute that the ad lacks."""
    verdict = {f"NodeCheck{name}": value for name, value in {**OPEN, **changes}.items()}
    return as_text({"MyCurrentTime": now, **verdict})


VERDICTS = {
    "an open node takes every job": ({}, ""),
    "the main switch keeps all away": ({"AcceptsJobs": False}, ALL),
    "the GPU switch, those that ask for one": ({"AcceptsGpuJobs": False}, "gpu"),
    "the VM switch, that universe": ({"AcceptsVmJobs": False}, "vm"),
    "the container switch, each way to ask for one": ({"AcceptsContainerJobs": False}, CONTAINERS),
    "a missing main switch is off": ({"AcceptsJobs": None}, ALL),
    "a missing GPU switch is off": ({"AcceptsGpuJobs": None}, "gpu"),
    "a missing VM switch is off": ({"AcceptsVmJobs": None}, "vm"),
    "a missing container switch is off": ({"AcceptsContainerJobs": None}, CONTAINERS),
    "jobs wait while another tries the node": ({"AwaitsTrial": True}, ALL),
    "a job of a refused class stays away": ({"RefusedAs": "cms,"}, ALL),
    "only a job that asks for more disk than is free": ({"DiskLimitKiB": 100}, "big"),
    "any limit counts": ({"DiskLimitKiB": 1}, "big fitting"),
    "an ad may lack the later attributes": (
        dict.fromkeys(("Time", "AwaitsTrial", "RefusedAs", "DiskLimitKiB")),
        "",
    ),
    "and is then still heeded": (
        {**dict.fromkeys(("AwaitsTrial", "RefusedAs", "DiskLimitKiB")), "AcceptsJobs": False},
        ALL,
    ),
    "no verdict keeps all away": (NO_VERDICT, ALL),
    "a verdict holds to its last second": ({"now": NOW + 899}, ""),
    "and no longer": ({"now": NOW + 900}, ALL),
    "the clock may be set back a little": ({"now": NOW - 599}, ""),
    "but not by ten minutes": ({"now": NOW - 600}, ALL),
    "an ad with no clock is fresh by ours": ({"now": None, "Time": 1, "ValidUntil": 2**40}, ""),
    "or stale by it": ({"now": None, "Time": 1, "ValidUntil": 2}, ALL),
}


@pytest.mark.parametrize("rule", VERDICTS)
def test_which_jobs_a_verdict_keeps_away(rule):
    changes, away = VERDICTS[rule]
    found = {name: admits(slot(**changes), job) for name, job in EVERY_JOB.items()}
    assert found == {name: name not in away.split() for name in EVERY_JOB}


@pytest.mark.parametrize(
    ("word", "is_off"),
    [
        *((word, True) for word in ("false", "F", "No", "n", "OFF", "0", "no # for now", "0#")),
        *((word, False) for word in ("", "true", "1", "10", "on", "never", "fals")),
    ],
)
def test_only_a_plain_no_switches_the_gate_off_and_the_checks_agree(word, is_off):
    for ad in (slot(AcceptsJobs=False), slot(**NO_VERDICT)):
        assert admits(ad, {}, NODECHECK_ENFORCE=word) is is_off
    knobs = config(NodeCheckGate=expanded("NodeCheckGate", {"NODECHECK_ENFORCE": word}))
    assert gate_in(knobs.text).is_on is not is_off


def cron(**parts):
    return {f"STARTD_CRON_NODECHECK_{name}": value for name, value in parts.items()}


@pytest.mark.parametrize(
    ("knobs", "stopper"),
    [
        ({}, ""),
        ({"STARTD_CRON_JOBLIST": "a nodecheck,b"}, ""),
        ({"STARTD_CRON_JOBLIST": "a,NODECHECK b"}, ""),
        ({"STARTD_CRON_JOBLIST": "OTHER"}, "JOBLIST"),
        ({"STARTD_CRON_JOBLIST": "MYNODECHECK NODECHECK2"}, "JOBLIST"),
        (cron(EXECUTABLE=""), "EXECUTABLE"),
        (cron(PERIOD="0"), ""),
        (cron(PERIOD="+5M"), ""),
        (cron(PERIOD="1d"), "PERIOD"),
        (cron(PERIOD="x5m"), "PERIOD"),
        (cron(MODE="periodic", PERIOD="05m"), ""),
        (cron(MODE="Periodic", PERIOD="0"), "PERIOD"),
        (cron(MODE="OneShot"), "MODE"),
        (cron(MODE="NotPeriodic"), "MODE"),
        (cron(PREFIX="x"), "PREFIX"),
        (cron(SLOTS="1"), "SLOTS"),
        (cron(CONDITION="false"), "CONDITION"),
        (cron(METRICS="SUM:x"), "METRICS"),
        (cron(JOB_LOAD="1"), "LOAD"),
        (cron(CWD="/x"), "CWD"),
    ],
    ids=str,
)
def test_jobs_wait_for_a_verdict_only_if_the_hook_is_sure_to_run_and_the_checks_agree(
    knobs, stopper
):
    assert admits(slot(**NO_VERDICT), {}, **knobs) is bool(stopper)
    assert admits(slot(now=NOW + 900), {}, **knobs) is bool(stopper)
    assert admits(slot(AcceptsJobs=False), {}, **knobs) is False
    named = knob_that_stops_the_hook(config(**{**HOOK, **knobs}, NODECHECK_HOOK_FORM=2))
    assert named.rpartition("_")[2] == stopper


@pytest.mark.parametrize(("gate", "starts"), [("true", True), ("false", False), ("spoilt", True)])
def test_start_follows_the_gate_unless_a_line_of_the_sites_has_spoilt_it(gate, starts):
    assert admits(slot(), {}, expanded("NODECHECK_GATE", {}), NodeCheckGate=gate) is starts
