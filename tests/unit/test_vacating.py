"""Which events and vacate codes mean that a node threw a job back."""

import pytest

from nodecheck.condor.events import events_of, lost_runs
from nodecheck.model.closure import Closure, Scope
from nodecheck.model.finding import Status
from nodecheck.pool.job_story import Past, thrown_back
from nodecheck.pool.nodes import Node, Published
from samples import ad

NO_VM = "An internal error prevented HTCondor from starting the VM.  This job will be rescheduled."


def event(code, head, body=""):
    return f"{code:03} (007.000.000) 2026-01-02 03:04:00 {head}\n{body}...\n"


def remark(body, word="Message"):
    return event(21, f"{word} from starter on slot1@n.test:", body)


def evicted(code, reason):
    return event(4, f"Job was evicted. Code {code} Subcode 0", f"\tReason: {reason}\n")


STARTED = event(1, "Job executing on host: <192.0.2.1:1?alias=n.test>")


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (remark("\tlicence taken\n") + STARTED, []),
        (remark("\tno error\n") + STARTED + evicted(1011, "Preempted"), []),
        (remark(f"\t{NO_VM}\n"), [NO_VM]),
        (remark(f"\t{NO_VM}\n", "Warning"), [NO_VM]),
        (remark("\tin other words\n\tCode 1020 Subcode 0\n"), ["in other words"]),
        (evicted(1031, "Slot is broken"), ["Slot is broken"]),
        (STARTED + evicted(1000, "PeriodicVacate 'Failures > 2' was true"), []),
    ],
)
def test_a_remark_is_no_setback_unless_it_tells_of_a_failure(log, expected):
    assert [one.words for one in lost_runs(events_of(log, 7)[0])] == expected


def is_thrown_back(code, tries=1):
    job = ad(JobStatus=1, NumShadowStarts=tries, VacateReasonCode=code, VacateReason="because")
    return thrown_back(job, Past()) is not None


@pytest.mark.parametrize("code", [6, 12, 13, 19, 1002, 1006, 1012, 1026, 1027, 1031, 1036, 1099])
def test_an_error_is_one_at_once(code):
    assert is_thrown_back(code)


@pytest.mark.parametrize("code", [1006, 1027])
def test_a_closed_gate_that_refuses_a_job_on_an_old_claim_has_not_thrown_it_back(code):
    job = ad(JobStatus=1, NumShadowStarts=1, VacateReasonCode=code, VacateReason="no match")
    closed = Node(
        "ep", verdict=Published(Status.OK, closures=(Closure(Scope("all"), "maintenance"),))
    )
    assert thrown_back(job, Past(node=closed)) is None


@pytest.mark.parametrize("code", [1005, 1029, 1030])
def test_what_can_happen_on_a_sound_node_counts_when_it_repeats(code):
    assert (is_thrown_back(code), is_thrown_back(code, tries=3)) == (False, True)


@pytest.mark.parametrize("code", [3, 21, 34, 1000, 1004, 1011, 1014, 1019, 1025, 1037])
def test_policy_never_does(code):
    assert not is_thrown_back(code, tries=3)
