"""When real jobs close the node, to which kind, and for how long."""

import pytest

from nodecheck.condor.job_outcome import Blame, JobRun
from nodecheck.model.record import replace
from nodecheck.probes.canary.state import WithScripts
from nodecheck.probes.condor.startd import Slots
from samples import NOW, TIMEOUT, config, report, slots
from verdicts import (
    BROKEN,
    RAN,
    TYPE_2,
    canaries,
    ended,
    jobs,
    not_started,
    plan,
    policy,
    state,
    told,
)

CLOSED, TRIAL, DOUBTED = "fail failing all", "fail retrying trial:all", "warn one-owner"
ACCOUNT, LIKELY = Blame.ACCOUNT, Blame.LIKELY_NODE
WITH_GPUS = slots({"TotalGPUs": 2}), config(STARTD_HISTORY="/history")


def three(ago=3, *details, **more):
    return [not_started(ago, *details, **more)] * 3


def two_owners(first, second):
    return [not_started(3, LIKELY, first)] * 2 + [not_started(2, LIKELY, second, owner="b")]


def dropped(began, ago, owner="a", **more):
    return JobRun(NOW - began, NOW - ago, owner=owner, loss="killed", **more)


def edited(*agos):
    return replace(config(), changed={f"/etc/{ago}": NOW - ago for ago in agos})


def case(expected, runs, *facts, **more):
    return expected, [jobs(*runs, **more), *facts]


QUICK = [dropped(100, 99), dropped(99, 98, "b"), dropped(98, 97)]
SLOW = [dropped(300, 250), dropped(240, 190, "b"), dropped(180, 130)]
BARE = replace(RAN, with_scripts=WithScripts.NO)

CASES = {
    "no job is no evidence": case("skip", []),
    "nor one of an hour ago": case("skip", [ended(3600)]),
    "a later one is": case("ok", [ended(3599)]),
    "and one that runs": case("ok", [JobRun(NOW - 9999)]),
    "the slots need not answer": case(CLOSED, three(), (Slots, TIMEOUT)),
    "the site may ask for fewer": case(
        CLOSED, [not_started(3)], policy("jobs.starters", thresholds={"failures": 1})
    ),
    "but not for none": case(
        DOUBTED,
        [not_started(3, Blame.UNCLEAR)],
        policy("jobs.starters", thresholds={"failures": 0}),
    ),
    "a short run of one kind hides no long one": case(
        CLOSED, [not_started(9, kind="gpu"), *three()]
    ),
    "a job that is on its way is not lost": case("ok", [JobRun(NOW - 3, started=False)] * 3),
    "nor one that left before its start": case("ok", [JobRun(NOW - 3, NOW - 2, started=False)] * 3),
    # How long
    "the first pause is 45 s": case(CLOSED, three(44)),
    "then one job may try": case(TRIAL, three(45)),
    "whether or not the slots answer": case(TRIAL, three(45), (Slots, TIMEOUT)),
    "only of the kind that failed": case("fail retrying trial:vm", three(45, kind="vm")),
    "the pause is twice the time of failing": case(CLOSED, [*three(299), not_started(199)]),
    "and no more": case(TRIAL, [*three(300), not_started(200)]),
    "a trial waits for an hour": case(TRIAL, three(45 + 3599)),
    "and then the doubt is dropped": case("skip", three(45 + 3600)),
    "it goes by the last lost job": case(TRIAL, [*three(3700), not_started(3599)]),
    "a pause outlasts a short window": case(
        CLOSED, [*three(900), not_started(500)], policy("jobs.starters", thresholds={"minutes": 1})
    ),
    "unless the configuration has changed": case(
        "skip",
        [*three(900), not_started(500)],
        policy("jobs.starters", thresholds={"minutes": 1}),
        edited(9),
    ),
    "a change of the configuration ends the pause": case(
        "warn retrying trial:all", three(9), edited(7, 99)
    ),
    "even if a job that had begun was lost after it": case(
        "warn retrying trial:all", [*three(20), replace(not_started(7), began=NOW - 9)], edited(9)
    ),
    "not if a later one was": case(CLOSED, [*three(20), not_started(8)], edited(9)),
    "one of this second does": case("warn retrying trial:all", three(9), edited(0)),
    "one that is dated ahead does not": case(CLOSED, three(9), edited(-1)),
    # Which kind
    "any job that starts clears the plain ones' failures": case(
        "ok", [*three(9), ended(1, kind="gpu")]
    ),
    "losses of several kinds close to all": case(
        CLOSED, [dropped(9, 8, kind="gpu"), dropped(7, 6, "b", kind="vm"), dropped(5, 4, kind="vm")]
    ),
    "with GPUs, a failed start waits for the history to tell its kind": case(
        "ok", three(owner=""), *WITH_GPUS
    ),
    "not once it has": case(CLOSED, three(), *WITH_GPUS),
    "not if no history is kept": case(CLOSED, three(owner=""), WITH_GPUS[0]),
    "not without GPUs": case(CLOSED, three(owner=""), WITH_GPUS[1]),
    "not for Docker": case(
        "fail failing container", three(owner="", kind="container", is_docker=True), *WITH_GPUS
    ),
    "a start counts at once": case("ok", [*three(9), JobRun(NOW - 5)], *WITH_GPUS),
    # Whose fault
    "numbers do not make other words": case(CLOSED, two_owners("pid 1", "pid 22")),
    "nor do images": case(CLOSED, two_owners("pull image a full", "pull image b full")),
    "other words are another fault": case(DOUBTED, two_owners("this", "that")),
    "an unknown owner is no second one": case(
        DOUBTED, [*three(3, LIKELY), not_started(2, LIKELY, owner="")]
    ),
    "nor a second without an account": case(
        DOUBTED, [*three(3, ACCOUNT), not_started(2, ACCOUNT, owner="")]
    ),
    "only the node's own failures count towards three": case(
        DOUBTED, [*three(9, Blame.UNCLEAR), not_started(3), not_started(2)]
    ),
    "two owners who ran here and lost their accounts close it, whoever else runs": case(
        CLOSED,
        [
            *(ended(99, owner=one) for one in "abc"),
            *(not_started(3, ACCOUNT, owner=one) for one in "aab"),
        ],
    ),
    "one does, if nobody else has run for an hour": case(
        CLOSED, [ended(3601, owner="b"), ended(99), *three(3, ACCOUNT)]
    ),
    "and not if somebody has": case(
        DOUBTED, [ended(3600, owner="b"), ended(99), *three(3, ACCOUNT)]
    ),
    "one who never ran here does not": case(DOUBTED, [ended(9000, owner="b"), *three(3, ACCOUNT)]),
    "nor do two, where others ran": case(
        DOUBTED, [ended(9000, owner="c"), *(not_started(3, ACCOUNT, owner=one) for one in "aab")]
    ),
    "two do where nobody ran, if the whole hour is in sight": case(
        CLOSED, [not_started(3, ACCOUNT, owner=one) for one in "aab"], complete_since=NOW - 3600
    ),
    "and not otherwise": case(
        DOUBTED, [not_started(3, ACCOUNT, owner=one) for one in "aab"], complete_since=NOW - 3599
    ),
    "the owner's own late success makes up for that": case(
        CLOSED, [ended(99), *three(3, ACCOUNT)], complete_since=NOW - 200
    ),
    "a job with no owner or account is nobody else": case(
        CLOSED, [ended(99), ended(50, owner=""), *three(3, ACCOUNT)]
    ),
    # After the start
    "jobs that one blow killed are no run": case(
        "ok", [dropped(20, 9), dropped(15, 8, "b"), dropped(10, 7)]
    ),
    "they are, if one began as the first ended": case(
        CLOSED, [dropped(20, 9), dropped(15, 8, "b"), dropped(9, 7)]
    ),
    "a later job that has run for over a minute clears them": case(
        "ok", [*QUICK, JobRun(NOW - 61)]
    ),
    "not a younger one": case(TRIAL, [*QUICK, JobRun(NOW - 60)]),
    "nor one from before the first loss": case(TRIAL, [*QUICK, JobRun(NOW - 99)]),
    "one from just after it does": case("ok", [*QUICK, JobRun(NOW - 98.5)]),
    "nor one that never started": case(TRIAL, [*QUICK, JobRun(NOW - 61, started=False)]),
    "it must last twice as long as the lost did": case(CLOSED, [*SLOW, JobRun(NOW - 100)]),
    "and then clears them": case("ok", [*SLOW, JobRun(NOW - 101)]),
    # The canary
    "a repair forgives only jobs that began before it": case(
        CLOSED, three(9), *canaries(plan(BROKEN, RAN, ago=9))
    ),
    "one lost container is forgiven as three are": case(
        "ok", [not_started(9, kind="container", is_docker=True)], *canaries(plan(BROKEN, RAN))
    ),
    "a repair forgives only the jobs of its route": case(
        CLOSED, three(9), *canaries(plan(BROKEN, RAN, route=TYPE_2))
    ),
    "a hook's refusals warn where no canary tries it": case(
        DOUBTED, three(3, Blame.HOOK), *canaries(plan(BARE))
    ),
    "root's canary will do": case(
        "ok", three(3, Blame.HOOK), *canaries(plan(BARE, roots=state(RAN)))
    ),
    "a canary that runs forgives nothing": case(
        "fail failing container",
        [not_started(3, kind="container", is_docker=True)],
        *canaries(plan(RAN)),
    ),
}


@pytest.mark.parametrize("rule", CASES)
def test_starters(rule):
    expected, facts = CASES[rule]
    assert told(report(*facts).findings["jobs.starters"]) == expected


def test_lost_jobs_are_about_the_knob_that_their_slot_type_reads():
    facts = jobs(*three(knob="A", slot_type=2)), config(**{"SLOT_TYPE_2.A": 1})
    assert report(*facts).findings["jobs.starters"].subjects == ("SLOT_TYPE_2.A",)


ON_A_GPU = {
    "Name": "slot1_1@second@ep",
    "SlotType": "Dynamic",
    "State": "Claimed",
    "AssignedGPUs": "G",
}


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (JobRun(NOW - 5, log="/log.d/StarterLog.slot1_1"), "ok"),
        (JobRun(NOW - 5, log="/log/StarterLog.slot1_2"), "fail failing gpu"),
        (JobRun(NOW - 5, log="/log/StarterLog.slot1_1", kind="vm"), "fail failing gpu"),
        (ended(1, log="/log/StarterLog.slot1_1"), "fail failing gpu"),
    ],
)
def test_only_the_job_that_now_runs_in_a_slot_has_its_gpu(later, expected):
    found = report(jobs(*three(9, kind="gpu"), later), slots({}, ON_A_GPU))
    assert told(found.findings["jobs.starters"]) == expected


def killed(owners, ago=9):
    return [ended(ago, -9, owner=owner.strip()) for owner in owners]


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([], "skip"),
        (killed("aab", ago=3599), "warn killed"),
        (killed("aab", ago=3600), "skip"),
        (killed("aa "), "ok"),
        ([ended(99), *killed("aab")], "warn killed"),
        ([*killed("aab"), ended(1, status=None)], "warn killed"),
    ],
)
def test_killed_jobs(runs, expected):
    assert told(report(jobs(*runs)).findings["jobs.killed"]) == expected
