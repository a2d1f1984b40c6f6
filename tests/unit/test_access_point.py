"""`pool` and `why`, from ads to answers."""

import pytest

from nodecheck.condor.ads import Ad
from nodecheck.condor.events import events_of, lost_runs
from nodecheck.condor.jobs import as_constraint, machines_named_by
from nodecheck.model import wire
from nodecheck.pool.causes import causes_of
from nodecheck.pool.explain import explain
from nodecheck.pool.job import Candidate, Prospects
from nodecheck.pool.job_story import Past
from nodecheck.pool.nodes import Node, node_from
from nodecheck.pool.reach import Reach, Reachability
from samples import ABSENT, ad

REACHED = Reach(Reachability.REACHED, "", "192.0.2.2", 1)
CUT_OFF = Reach(Reachability.UNREACHABLE, "ETIMEDOUT", "192.0.2.1", 1)


def verdict(failed="", blocked_by="", until=9e9, **more):
    return ad(
        NodeCheckStatus="fail" if failed else "ok",
        NodeCheckReason=f"{failed.partition(',')[0]}: broken" if failed else "",
        NodeCheckFailed=failed,
        NodeCheckBlockedBy=blocked_by,
        NodeCheckValidUntil=until,
        **more,
    )


def causes(slot, agent=None):
    return {cause.id: cause.blocks for cause in causes_of([node_from("n", slot, agent)])}


def test_a_healthy_agent_does_not_hide_a_hook_that_has_stopped():
    assert causes(verdict(until=1), verdict()) == {"pool.stale": ()}


def test_a_newer_failure_of_the_agents_outranks_an_older_ok():
    failing = verdict("gpu.xid", "gpu.xid:gpu", NodeCheckTime=5)
    assert causes(verdict(NodeCheckTime=4), failing) == {"gpu.xid": ("gpu",)}
    assert causes(verdict(NodeCheckTime=6), failing) == {}


def test_the_remedy_for_an_interrupted_hook_is_a_command_that_works():
    cut_short = ad(
        NodeCheckStatus="unknown", NodeCheckCode="daemons.all:interrupted", NodeCheckValidUntil=9e9
    )
    (cause,) = causes_of([node_from("n", cut_short, None)])
    assert cause.remedy.endswith("\nnodecheck")


def test_the_agent_overrules_the_last_ad_of_a_dead_startd_and_not_of_a_new_one():
    dead = verdict("daemons.startd", NodeCheckTime=5)
    assert causes(verdict(NodeCheckTime=4), dead) == {"daemons.startd": ("all",)}
    assert causes(verdict(NodeCheckTime=6), dead) == {}


def test_each_block_goes_to_the_check_that_causes_it():
    assert causes(verdict("dns.own", "disk.execute:all")) == {
        "dns.own": (),
        "disk.execute": ("all",),
    }


def test_a_remedy_that_another_machine_wrote_is_only_comments():
    (cause,) = causes_of([node_from("n", verdict("a.b", NodeCheckRemedy="rm x ;; rm y"), None)])
    assert [line for line in cause.remedy.split("\n") if line[0] != "#"] == ["nodecheck --only a.b"]


def coded(code, subjects, words="broken"):
    found = verdict(code.partition(":")[0], NodeCheckCode=code, NodeCheckSubjects=subjects)
    return Ad({**found.attributes, "nodecheckreason": words})


def groups(**slots):
    nodes = [node_from(name, slot, None) for name, slot in slots.items()]
    return sorted("".join(node.name for node in cause.nodes) for cause in causes_of(nodes))


def test_nodes_are_grouped_by_code_and_subjects_whatever_their_words():
    assert groups(
        p=coded("disk.execute:full", "/scratch", "in these words"),
        q=coded("disk.execute:full", "/scratch", "in others"),
        w=coded("disk.execute:read-only", "/scratch"),
        x=coded("disk.execute:full", "/local"),
        y=coded("gpu.ecc:uncorrected", "GPU-1a2b3c4d"),
        z=coded("gpu.ecc:uncorrected", "GPU-99999999"),
    ) == ["pq", "w", "x", "yz"]


def test_one_nodes_words_are_not_put_in_the_mouth_of_another():
    def summary(*wordings):
        slots = (coded("config.syntax:syntax-error", "", words) for words in wordings)
        (cause,) = causes_of([node_from(f"n{n}", slot, None) for n, slot in enumerate(slots)])
        return cause.summary

    assert summary("line 3", "line 3") == "line 3"
    assert summary("line 3", "line 9") == "for example, on n0: line 3"


def test_whole_numbers_stay_whole_on_their_way_to_the_json():
    node = node_from("n", verdict("a.b", "a.b:all", TotalCpus=2.0, TotalMemory=100), None)
    (cause,) = causes_of([wire.decode(Node, wire.encode(node))])
    assert wire.encode(cause.lost) == b'{"cpus": 2.0, "memory_mib": 100, "gpus": 0}'


def job(requirements="true", **attributes):
    return ad(**{"JobStatus": 1, "Requirements": f"/Expr({requirements})/", **attributes})


def test_a_list_stays_a_list():
    wishful = job("member(Machine, MY.Sites)", Sites=["a", "/Expr(1 + 1)/"])
    assert as_constraint(wishful) == 'member(Machine, ({"a", 1 + 1}))'


@pytest.mark.parametrize(
    ("requirements", "named"),
    [
        ('(TARGET.Machine == "A.test") && Memory > 1', ["a.test"]),
        ('Name == "slot1@a" || Machine =?= "b"', ["a", "b"]),
        ('!(Machine == "a")', []),
        ('Machine == "a" || Memory > 1', []),
    ],
)
def test_a_job_names_only_the_machines_that_it_cannot_do_without(requirements, named):
    assert machines_named_by(job(requirements)) == named


def answer(waiting, prospects, reaches=None):
    return explain(waiting, prospects, reaches or {}, ABSENT, Past()).status.value


@pytest.mark.parametrize(("accepts", "lost"), [("/Expr(x)/", 1), (True, 1), (False, 8)])
def test_only_the_cards_that_are_out_are_lost_while_a_slot_is_open(accepts, lost):
    out = {"NodeCheckGpusOut": "GPU-1,GPU-2", "NodeCheckGpusOutSince": "5,soon"}
    why = {"NodeCheckGpusOutWhy": "gpu.ecc:uncorrected,gpu.offline:by-hand"}
    slot = verdict(
        "gpu.ecc", "gpu.ecc:gpu", TotalGPUs=8, NodeCheckAcceptsGpuJobs=accepts, **out, **why
    )
    found = causes_of([node_from("n", slot, None)])
    assert {cause.id: cause.lost.gpus for cause in found} == {"gpu.ecc": lost, "gpu.offline": 1}


def test_a_broken_gpu_node_is_the_cause_only_if_no_other_could_run_the_job():
    broken = [node_from("n", verdict("gpu.driver", "gpu.driver:gpu", TotalGPUs=2), None)]
    assert answer(job(RequestGPUs=1), Prospects([], broken, equipped=False)) == "fail"
    assert answer(job(RequestGPUs=1), Prospects([], broken, equipped=True)) == "ok"
    assert answer(job(RequestGPUs=99), Prospects([], broken, equipped=False)) == "ok"


def test_one_unreachable_node_is_the_cause_only_for_a_job_that_was_matched_and_never_began():
    prospects = Prospects([Candidate(node_from(name, verdict(), None), True) for name in "ab"])
    reaches = {"a": REACHED, "b": CUT_OFF}
    assert answer(job(LastMatchTime=1), prospects, reaches) == "fail"
    assert answer(job(), prospects, reaches) == "ok"
    assert answer(job(LastMatchTime=1, NumJobStarts=1), prospects, reaches) == "ok"
    assert answer(job(), prospects, {"a": Reach(Reachability.INCONCLUSIVE, "no time")}) == "unknown"


def test_a_job_that_keeps_coming_back_from_a_node_without_nodecheck():
    prospects = Prospects([Candidate(node_from("n", ad(), None), False)])
    assert answer(job(NumShadowStarts=3), prospects, {"n": REACHED}) == "fail"
    assert answer(job(NumShadowStarts=1, JobStatus=2), prospects, {"n": REACHED}) == "ok"


def event(code, head, body="", second=0, job="007.000"):
    return f"{code:03} ({job}.000) 2026-01-02 03:04:{second:02} {head}\n{body}...\n"


STARTED = event(1, "Job executing on host: <192.0.2.1:1?alias=n.test>")
THROWN_BACK = event(
    21, "Error from starter on slot1@n.test:", "\tno \x1b[2Jroom\n\tCode 1 Subcode 0\n"
)
EVICTED = event(4, "Job was evicted.", "\t(0) CPU times\n\n\tReason: Preempted\n")


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ((THROWN_BACK + EVICTED) * 2, [("n.test", "no ?[2Jroom")] * 2),
        (THROWN_BACK + EVICTED + STARTED, [("n.test", "no ?[2Jroom")]),
        (THROWN_BACK + EVICTED + STARTED + EVICTED, []),
        (
            THROWN_BACK + EVICTED + STARTED + EVICTED + event(9, "Aborted"),
            [("n.test", "no ?[2Jroom")],
        ),
        (STARTED + THROWN_BACK.replace("Error", "Warning"), []),
        (STARTED + THROWN_BACK.replace("007.000", "007.001"), []),
        (STARTED + THROWN_BACK[:-4], []),
    ],
)
def test_setbacks_are_the_errors_since_a_job_last_got_anywhere(log, expected):
    assert [(one.host, one.words) for one in lost_runs(events_of(log, 7)[0])] == expected
