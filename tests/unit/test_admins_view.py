"""What `pool` and `why` tell of gates, of nodes that are gone, and of the past."""

import time

import pytest

from nodecheck.condor.attempts import JobAttempt, Work, seat_at
from nodecheck.condor.job_outcome import JobOutcome
from nodecheck.condor.verdict_ad import episode_as_text
from nodecheck.model.finding import Status
from nodecheck.model.history import Episode
from nodecheck.pool import gone
from nodecheck.pool.causes import causes_of
from nodecheck.pool.explain import explain
from nodecheck.pool.job_story import Past, held, out_of_contact
from nodecheck.pool.nodes import Node, Selection, node_from
from nodecheck.pool.queries import Site
from nodecheck.pool.reach import Reach, Reachability
from nodecheck.pool.timeline import timeline_of
from samples import ABSENT, ad

NOW = int(time.time())


def node(name="n", age=0, **more):
    own = {"NodeCheckStatus": "ok", "NodeCheckValidUntil": 9e9, "LastHeardFrom": NOW - age}
    return node_from(name, ad(**own | more), None)


def attempt(host, ended, outcome=JobOutcome.SUCCEEDED, **seat):
    return JobAttempt(Work("alice"), 1, ended, seat_at(host, **seat), ended, 0, outcome)


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("NODECHECK_STATE_DIR", str(tmp_path / "state"))


def test_a_lesser_problem_has_its_own_words():
    others = "mounts.fstab,not-mounted,warn,/share is not mounted, at all ;; x,y,nonsense,z"
    failing = {"NodeCheckStatus": "fail", "NodeCheckFailed": "site.data,disk.tmp"}
    found = causes_of([node(NodeCheckCode="site.data:x", NodeCheckOtherReasons=others, **failing)])
    assert {one.id: one.status.value for one in found} == (
        {"site.data": "fail", "disk.tmp": "fail", "mounts.fstab": "warn"}
    )
    assert found[-1].summary == "/share is not mounted, at all"


@pytest.mark.parametrize(("code", "is_enforced"), [("off", None), ("stale", False)])
def test_no_vm_job_is_said_to_come_to_a_node_without_hasvm(code, is_enforced):
    failing = {"NodeCheckStatus": "fail", "NodeCheckFailed": "vm.advertised"}
    watched = {"NodeCheckBlockedBy": "vm.advertised:vm", "NodeCheckEnforced": False}
    (found,) = causes_of([node(NodeCheckCode=f"vm.advertised:{code}", **failing, **watched)])
    assert found.is_enforced is is_enforced


@pytest.mark.parametrize(
    ("age", "outcome", "is_gone"),
    [
        (200, Reachability.UNREACHABLE, False),  # only a firewall between here and there
        (400, Reachability.UNREACHABLE, True),
        (400, Reachability.SILENT, True),
        (400, Reachability.INCONCLUSIVE, False),
        (700, Reachability.INCONCLUSIVE, True),
        (9999, Reachability.REACHED, False),  # a clock is wrong
    ],
)
def test_a_node_is_gone_if_its_ad_is_overdue_and_it_is_not_reached(
    monkeypatch, age, outcome, is_gone
):
    monkeypatch.setattr(
        gone, "reach_all", lambda nodes, *_: {n.name: Reach(outcome) for n in nodes}
    )
    found = causes_of(gone.with_the_silent_gone([node(age=age)], 9, print))
    assert [(one.id, one.status) for one in found] == [("pool.gone", Status.FAIL)] * is_gone


def forgotten(nodes=(), attempts=(), **selection):
    found = gone.with_the_forgotten(nodes, attempts, Selection(**selection))
    return [one.name for one in found if one.is_gone]


def test_a_node_that_was_seen_is_missed_unless_it_was_meant_to_go():
    closed = node("closed", NodeCheckMaintenance="retired")
    pilot = node("pilot", Name="slot1@glidein_1@pilot")
    assert forgotten([node("a"), node("b"), node("old", age=4 * 86400), closed, pilot]) == []
    assert forgotten([node("a")]) == ["b"]
    assert forgotten([Node("b", listed=False)], hosts=("b",)) == ["b"]
    assert forgotten(hosts=("c",)) == forgotten(constraint="x") == forgotten(site=Site("cm2")) == []


def test_so_is_one_that_ran_jobs_in_this_pool():
    attempts = [
        attempt("a", NOW),
        attempt("b", NOW, site="far"),
        attempt("c", NOW, is_flocked=True),
    ]
    assert (forgotten(attempts=attempts), forgotten((), attempts, site=Site("cm2"))) == (["a"], [])


def test_a_failure_is_charged_with_the_jobs_lost_while_it_lasted_held_ones_too():
    def failure(since, until):
        episode = Episode("", "disk.execute", Status.FAIL, "full", "full, again", since, until)
        return episode_as_text(episode)

    past = f"{failure(NOW - 9000, NOW - 8000)} ;; {failure(NOW - 900, NOW - 600)}"
    fates = {-5000: "failed", -910: "held", -800: "not-started", -700: "stopped", -500: "failed"}
    attempts = [attempt("n", NOW + ago, JobOutcome(fate)) for ago, fate in fates.items()]
    found = timeline_of(NOW - 7200, [node(NodeCheckPast=past)], [], [], attempts)
    assert [(one.summary, one.jobs_lost) for one in found.incidents] == [("full, again", 2)]
    assert (found.attempts, found.jobs_lost) == (5, 2)


@pytest.mark.parametrize(("held_at", "advice"), [(-700, "It can run again"), (-100, "Mend that")])
def test_a_job_that_was_held_by_a_fault_since_repaired_only_needs_releasing(held_at, advice):
    repaired = node(
        NodeCheckLastFailure="disk.execute:full",
        NodeCheckLastFailureTime=NOW - 600,
        NodeCheckLastFailureEnd=NOW - 300,
    )
    job = ad(
        JobStatus=5, HoldReasonCode=13, LastRemoteHost="s@n", EnteredCurrentStatus=NOW + held_at
    )
    assert advice in held(job, Past(node=repaired)).remedy


@pytest.mark.parametrize(("ago", "status"), [(5, Status.WARN), (200, Status.FAIL)])
def test_a_job_that_the_schedd_has_lost_contact_with_is_not_called_running(ago, status):
    job = {"JobStatus": 2, "RemoteHost": "s@n", "JobDisconnectedDate": NOW - ago}
    past = Past(node=node(), now=NOW)
    assert out_of_contact(ad(**job, JobCurrentReconnectAttempt=1), past).status is status
    assert out_of_contact(ad(**job), past) is None  # it has been reached again


def test_a_moment_without_contact_does_not_hide_that_the_job_keeps_being_thrown_back():
    lost = {"JobDisconnectedDate": NOW, "JobCurrentReconnectAttempt": 1, "NumShadowStarts": 4}
    job = ad(JobStatus=2, RemoteHost="s@n", LastRemoteHost="s@n", NumJobStarts=4, **lost)
    answer = explain(job, ABSENT, {}, ABSENT, Past(now=NOW))
    assert (answer.status, answer.summary) == (Status.FAIL, "it was thrown back 3 times, last by n")
