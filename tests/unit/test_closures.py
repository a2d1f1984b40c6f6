"""How a closure begins, goes on and ends, and what a run by hand says of it."""

import pytest

from nodecheck.condor.job_outcome import Blame, JobRun
from nodecheck.model.facts import NeedsRoot, RunContext
from nodecheck.model.maintenance import Maintenance, Notice
from nodecheck.model.offline_gpus import OfflineCard, OfflineGpus
from nodecheck.model.record import replace
from nodecheck.model.request import Request
from nodecheck.model.run_state import HookClosures
from nodecheck.outputs import text
from nodecheck.outputs.json import document
from nodecheck.probes.condor.executables import Executables, Obstacle
from nodecheck.probes.condor.starters import RestoredAccounts, Starters
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.xids import Xid, Xids
from nodecheck.probes.host.folders import Scratch
from periodic import Node, holds
from rule_rows import DROPIN, execute
from samples import GIB, IDS, NOW, TIMEOUT, UUIDS, config, daemons, report, slots
from verdicts import CHOOSY, RAN, canaries, ended, not_started, plan, policy

FULL, UNSEEN = execute(free_kib=0), (Scratch, {"/execute": TIMEOUT.passed_on()})
PAUSE = 27 * 60
FAILING = [not_started(ago) for ago in (PAUSE // 2, 9, 0)]
UPGRADED = replace(
    config(NODECHECK_HOOK_FORM="1"),
    sources={"NODECHECK_HOOK_FORM": "/package/hook.conf, line 1"},
    changed={"/package/hook.conf": NOW + 50},
)
ENFORCED = config(**DROPIN), slots({"NodeCheckGate": "/Expr(x)/", "Cpus": 8})


def gate(node, at, runs=(), *changes):
    """`at`, and the times of the jobs, count from NOW."""
    node.time = NOW + at
    ad = node.hook(slots({"Cpus": 8}), Starters(list(runs), node.time), *changes, after=0)
    return "closed" if not ad["AcceptsJobs"] else "trial" if ad["AwaitsTrial"] else "open"


@pytest.fixture
def paused():
    node = Node()
    assert gate(node, 0, FAILING) == "closed"
    return node


@pytest.mark.parametrize("in_sight", [0, 1, 2, 3])
def test_a_pause_and_its_trial_outlast_the_logs(paused, in_sight):
    runs = FAILING[3 - in_sight :]
    times = (60, PAUSE - 1, PAUSE, PAUSE + 3599, PAUSE + 3600)
    assert [gate(paused, at, runs) for at in times] == ["closed"] * 2 + ["trial"] * 2 + ["open"]


def test_the_closure_then_speaks_for_the_jobs(paused):
    ad = paused.hook(Starters([], NOW + 300))
    holds(ad, Code="jobs.starters:failing", BlockedBy="jobs.starters:all")
    assert "the last 3 jobs did not start" in ad["Reason"]


def test_one_job_that_is_lost_on_trial_makes_the_pause_longer(paused):
    assert gate(paused, PAUSE) == "trial"
    again = [not_started(-PAUSE - 5)]
    assert gate(paused, PAUSE + 6, again) == gate(paused, 3 * PAUSE) == "closed"
    assert [(one.since, one.strikes) for one in paused.state.closures] == [(NOW, 2)]


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        (ended(-PAUSE - 9), "open"),
        (ended(-PAUSE - 9, status=1), "open"),
        (JobRun(NOW + PAUSE - 60), "open"),
        (not_started(-PAUSE - 9, Blame.JOB), "trial"),
        (not_started(-PAUSE - 9, Blame.UNCLEAR), "trial"),
        (JobRun(NOW + PAUSE, NOW + PAUSE + 9, loss="killed"), "closed"),
    ],
)
def test_only_what_tells_of_the_node_settles_a_trial(paused, job, expected):
    assert gate(paused, PAUSE + 10, [job]) == expected


def test_a_job_that_starts_reopens_the_node_at_once(paused):
    assert gate(paused, PAUSE + 2, [*FAILING, JobRun(NOW + PAUSE + 1)]) == "open"


def test_an_owner_who_never_had_an_account_keeps_no_repaired_node_closed():
    def lacking(owner, ago):
        words = f'ERROR: Uid for "{owner}" not found in passwd file'
        return not_started(ago, Blame.ACCOUNT, words, owner=owner)

    ran = replace(ended(50), owner="alice")
    runs = [ran, *(lacking("alice", ago) for ago in (9, 8, 7)), lacking("carol", 0)]
    node = Node()
    assert gate(node, 0, runs) == gate(node, 5, runs, RestoredAccounts()) == "closed"
    assert "alice" in node.state.closures[0].reason
    assert gate(node, 9, runs, RestoredAccounts(["alice"])) == "open"
    runs += (lacking("carol", -ago) for ago in (11, 12, 13))
    assert gate(node, 20, runs, RestoredAccounts(["alice"])) == "open"


def test_jobs_of_another_kind_do_not_end_a_pause():
    node = Node()
    gate(node, 0, [replace(job, kind="vm") for job in FAILING])
    holds(node.hook(Starters([ended(-99)], NOW + 300)), BlockedBy="jobs.starters:vm")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([replace(config(), changed={"/etc/a": NOW + 50})], "trial"),
        (canaries(plan(CHOOSY, RAN, ago=-50)), "open"),
        ([Maintenance(silenced={"jobs.starters": Notice("", "", NOW)})], "open"),
        ([policy("jobs.starters", blocks=())], "open"),
        ([policy("jobs.starters", severity="warn")], "open"),
        ([(Starters, TIMEOUT)], "closed"),
        ([(Starters, TIMEOUT), policy("jobs.starters", blocks=())], "open"),
        ([(Starters, TIMEOUT), policy("jobs.starters", blocks=("vm",))], "open"),
        ([(Starters, TIMEOUT), policy("jobs.starters", severity="warn")], "open"),
        ([UPGRADED], "closed"),
    ],
)
def test_what_else_ends_a_pause(paused, changes, expected):
    assert gate(paused, 60, [], *changes) == expected


@pytest.mark.parametrize("changes", [[], [(Starters, TIMEOUT)]])
def test_a_clock_that_is_set_back_makes_no_pause_endless(paused, changes):
    gate(paused, -86400, [], *changes)
    assert gate(paused, -86400 + 3600, [], *changes) != "closed"


def test_the_canarys_pause_outlasts_the_logs_and_ends_when_it_runs():
    node, failing = Node(), canaries(plan(RAN, CHOOSY, apart=2000))
    assert gate(node, 0, [ended(ago, status=2) for ago in (500, 0)], *failing) == "closed"
    assert gate(node, 900, [], *failing) == "closed"
    assert gate(node, 901, [], *canaries(plan(RAN))) == "open"


SPARED = [
    config(USER_JOB_WRAPPER="/w"),
    Executables({"STARTER": Obstacle(), "USER_JOB_WRAPPER": Obstacle("interpreter")}),
    *canaries(plan(RAN)),
]


@pytest.mark.parametrize(
    ("check_id", "fault"), [("disk.execute", [FULL]), ("config.job_wrapper", SPARED)]
)
def test_a_silenced_failure_is_not_stored_and_asks_for_no_canary(check_id, fault):
    node = Node()
    node.hook(*fault)
    assert node.state.doubts_jobs_start
    node.hook(*fault, Maintenance(silenced={check_id: Notice("", "", NOW)}))
    assert (node.state.closures, node.state.doubts_jobs_start) == ((), False)


def by_hand(hooks_fault, *changes, after=600):
    """Its JSON and its text, some time after the hook has met that fault."""
    node = Node()
    node.hook(hooks_fault, after=0)
    later = RunContext("ep.test", NOW + after)
    found = report(HookClosures(node.state.closures), later, *ENFORCED, *changes)
    return document(found), " ".join(text.render(found).split())


def test_a_run_by_hand_knows_of_a_block_that_is_held():
    found, shown = by_hand(FULL, UNSEEN)
    assert found["accepts"]["all"] is False
    assert [(one["check"], one["since"]) for one in found["closures"]] == [("disk.execute", NOW)]
    for words in ("Closed to all jobs by disk.execute", "10 min ago", "It found:", "stays unknown"):
        assert words in shown


@pytest.mark.parametrize("blind", [(Xids, NeedsRoot("no").answer), Request(only=("disk",))])
def test_and_of_one_that_it_does_not_look_at(blind):
    found, shown = by_hand(Xids([Xid("0000:01:00", 79, 5)]), blind)
    assert (found["accepts"]["all"], found["accepts"]["gpu"]) == (True, False)
    assert f"closed to jobs on {IDS[1]} by gpu.xid".lower() in shown.lower()


def test_its_headline_does_not_call_unfit_what_it_found_ok():
    _, shown = by_hand(FULL, Request(only=("memory",)))
    assert "fails no check of this run, but the hook has closed it to jobs" in shown


def test_it_does_not_disagree_with_the_hook_about_what_it_cannot_see():
    valid = {"NodeCheckValidUntil": NOW + 900, "NodeCheckBlockedBy": "disk.execute:all"}
    hooks = slots({"NodeCheckGate": "/Expr(x)/", **valid})
    assert "last verdict blocks" in by_hand(FULL, hooks)[1]
    assert "last verdict blocks" not in by_hand(FULL, hooks, UNSEEN)[1]


def test_after_a_repair_it_passes_and_says_that_the_hook_has_yet_to():
    found, shown = by_hand(FULL)
    assert (found["accepts"]["all"], found["closures"]) == (True, [])
    assert "This run does not find that" in shown


def test_a_harmless_fault_does_not_hide_that_the_hook_has_closed_it():
    _, shown = by_hand(FULL, slots({"TotalCpus": 17}))
    assert "has a fault, and the hook has closed it to all jobs" in shown


def test_a_fault_of_all_cards_is_not_told_as_that_of_the_first():
    _, shown = by_hand({"condor": CudaView(UUIDS[:1])}, {"condor": CudaView(error=34)})
    assert "Closed to GPU jobs by gpu.cuda" in shown


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (FULL, "It reopens when the check passes."),
        (Starters(FAILING, NOW), "In 27 min, one job may try"),
        (execute(free_kib=40 * GIB), "jobs that ask for more disk than is free"),
        (
            OfflineGpus({IDS[1]: OfflineCard(NOW, 2, by_hand=True)}),
            f"It reopens with nodecheck gpu online {IDS[1]}",
        ),
    ],
)
def test_it_says_what_reopens_each(fault, words):
    assert words in by_hand(fault, fault, after=0)[1]


@pytest.mark.parametrize("changes", [[], [Request(only=("disk",))]])
def test_it_calls_nothing_closed_where_no_gate_is_known_to_be(changes):
    assert "closed" not in text.render(report(FULL, *changes)).lower()


def test_a_lost_list_of_the_cards_that_are_out_keeps_gpu_jobs_away():
    holds(Node().hook(OfflineGpus(disk_error="damaged", is_lost=True)), BlockedBy="gpu.offline:gpu")
    holds(Node().hook(OfflineGpus(disk_error="old")), BlockedBy="", Warned="gpu.offline")


@pytest.mark.parametrize(("age", "is_told"), [(5, False), (30, True)])
def test_it_tells_of_a_gate_that_still_awaits_its_first_verdict(age, is_told):
    begun = replace(daemons().startd, started=NOW - age)
    found = report(*ENFORCED, daemons(startd=begun, startd_configured=NOW - age))
    assert ("the gate is shut until" in found.findings["config.hook"].summary) is is_told
