"""What a canary closes, for how long, and what it shows to work."""

import pytest

from nodecheck.actions.canary.send import SentCanary
from nodecheck.condor.job_outcome import Blame, JobRun
from nodecheck.model.record import replace
from nodecheck.model.request import Mode, Request
from nodecheck.probes.canary.scripts import Conditions
from nodecheck.probes.canary.state import CanaryResult, CanaryRun, WithScripts
from nodecheck.probes.condor.executables import Executables, Obstacle
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.condor.starters import Starters
from samples import NOW, TIMEOUT, config, report, slots
from verdicts import (
    BROKEN,
    CHOOSY,
    CONTAINER,
    CRON,
    HUNG,
    PLAIN,
    RAN,
    TYPE_2,
    canaries,
    ended,
    jobs,
    not_started,
    plan,
    state,
    told,
)

MANUAL, PREFLIGHT = Request(), Request(Mode.PREFLIGHT)
NO_STARTER = slots({"HasFileTransfer": None}), replace(CRON, skip=("config.starter",))
RUNNING = JobRun(NOW - 70)
ON_POLICY = replace(CHOOSY, conditions=Conditions(("new",), ()))
BARE = replace(BROKEN, with_scripts=WithScripts.NO)
UNSTARTED = CanaryRun(CanaryResult.NOT_STARTED, missing=("/gone",))
CONTAINED = replace(CHOOSY, with_scripts=WithScripts.CONTAINED)
CLOSED, DOUBTED, TRIAL = "fail not-run all", "warn not-run", "fail not-run trial:all"


def judged(*plans, runs=(), request=CRON, also=()):
    return report(request, *canaries(*plans), jobs(*runs), *also).findings["jobs.canary"]


def case(expected, *plans, **more):
    return expected, plans, more


def alike(ago, **more):
    return ended(ago, status=2, **more)


def roots(ago=50, **more):
    return plan(RAN, roots=state(BROKEN, ago=ago), **more)


CASES = {
    # Routes
    "a container's failure blocks only containers": case(
        "fail not-run container", plan(RAN), plan(RAN, BROKEN, route=CONTAINER)
    ),
    "and then only they are on trial": case(
        "fail not-run trial:container",
        plan(RAN),
        plan(BROKEN, route=CONTAINER),
        runs=[alike(700, kind="container")],
    ),
    "it does not count where the plain one failed without the scripts": case(
        DOUBTED, plan(BARE), plan(RAN, BROKEN, route=CONTAINER)
    ),
    "it counts where only the scripts failed the plain one": case(
        "fail not-run container", plan(CHOOSY), plan(RAN, BROKEN, route=CONTAINER)
    ),
    "it counts on a node with no scripts": case(
        "fail not-run container",
        plan(replace(RAN, with_scripts=WithScripts.NO)),
        plan(RAN, BROKEN, route=CONTAINER),
    ),
    "another slot type's canary does not stand for the plain one": case(
        DOUBTED, plan(BARE), plan(RAN, route=TYPE_2), plan(RAN, BROKEN, route=CONTAINER)
    ),
    "a route with no outcome hides no other": case(CLOSED, plan(), plan(RAN, BROKEN, route=TYPE_2)),
    "a route that was not due keeps its failure": case(CLOSED, plan(RAN, BROKEN, is_due=False)),
    "and its pass": case("ok", plan(RAN, ago=500, is_due=False)),
    "jobs of another slot type confirm nothing": case(
        DOUBTED, plan(BROKEN), runs=[alike(9, slot_type=2)]
    ),
    # What is known
    "a canary that gave no answer is unknown, whatever the last did": case(
        "unknown timeout", plan(RAN, BROKEN), also=[(SentCanary, {"type0": TIMEOUT})]
    ),
    "what ran and is plainly broken needs neither logs nor slots": case(
        CLOSED, plan(RAN, BROKEN), also=[(Starters, TIMEOUT), (Slots, TIMEOUT)]
    ),
    "a pass in the second of a change is of the new configuration": case(
        CLOSED, plan(RAN, BROKEN, configured=NOW - 100)
    ),
    "slots with no starter get no jobs, so nothing is blocked": case(
        "fail not-run", plan(RAN, BROKEN), also=NO_STARTER
    ),
    "unless one came and failed": case(
        CLOSED, plan(RAN, BROKEN), also=NO_STARTER, runs=[not_started(9)]
    ),
    # Real jobs
    "a job that has lasted since refutes those that ended alike": case(
        DOUBTED, plan(BROKEN), runs=[alike(99), RUNNING]
    ),
    "a job that ended before the last pass confirms nothing": case(
        DOUBTED, plan(RAN, CHOOSY, apart=20), runs=[alike(21)]
    ),
    "one in its second does": case(CLOSED, plan(RAN, CHOOSY, apart=20), runs=[alike(20)]),
    "nor do those that ended before the edit that brought a refusal": case(
        DOUBTED, plan(RAN, CHOOSY, configured=NOW - 5), runs=[alike(n) for n in (10, 20, 30)]
    ),
    "those after it do": case(
        CLOSED, plan(RAN, CHOOSY, configured=NOW - 40), runs=[alike(n) for n in (10, 20, 30)]
    ),
    "a job that lacks the file that the canary lacks is not at fault itself": case(
        "fail not-started all", plan(UNSTARTED), runs=[not_started(9, Blame.JOB, "no /dir_1/gone")]
    ),
    "one that lacks another is": case(
        "warn not-started", plan(UNSTARTED), runs=[not_started(9, Blame.JOB, "no /gone/other")]
    ),
    # How long
    "what may be on purpose pauses for 45 s": case(CLOSED, plan(RAN, CHOOSY), runs=[alike(44)]),
    "and then lets one job try": case(TRIAL, plan(RAN, CHOOSY), runs=[alike(45)]),
    "what is plain pauses for ten minutes": case(CLOSED, plan(BROKEN), runs=[alike(599)]),
    "and then lets one job try too": case(TRIAL, plan(BROKEN), runs=[alike(600)]),
    "the trial goes by the last lost job": case(
        TRIAL, plan(BROKEN), runs=[alike(3800), alike(3700), alike(3599)]
    ),
    "a trial follows the longest pause too": case(
        TRIAL, plan(BROKEN), runs=[alike(20_000), alike(3600 + 3599)]
    ),
    "after an hour with no job the doubt is dropped": case(
        DOUBTED, plan(BROKEN), runs=[alike(600 + 3600)]
    ),
    "a hang blocks for ten minutes": case(
        "fail timeout all", plan(RAN, HUNG, HUNG, apart=599), request=MANUAL
    ),
    "after which it may only be slow": case(
        "unknown timeout", plan(RAN, HUNG, HUNG, apart=600), request=MANUAL
    ),
    "and the hook warns": case("warn timeout", plan(RAN, HUNG, HUNG, apart=600)),
    "a monitor's timeout proves no hang": case(
        "unknown timeout", plan(RAN, HUNG), request=Request(is_rushed=True)
    ),
    # By hand, and at boot
    "by hand, an unexplained refusal blocks": case(CLOSED, plan(CHOOSY), request=MANUAL),
    "at boot it fails, and blocks nothing": case("fail not-run", plan(CHOOSY), request=PREFLIGHT),
    "at boot, what is plainly broken blocks": case(CLOSED, plan(BROKEN), request=PREFLIGHT),
    "untried scripts that are contained tell nothing": case(
        "unknown not-run", plan(CONTAINED), request=MANUAL
    ),
    "what may be a policy only warns": case(DOUBTED, plan(ON_POLICY), request=MANUAL),
    "one job that ended alike is no policy": case(
        CLOSED, plan(CHOOSY), request=MANUAL, runs=[alike(9)]
    ),
    "a job that has lasted since the change makes it a warning": case(
        DOUBTED, plan(BROKEN, configured=NOW - 70), request=MANUAL, runs=[RUNNING]
    ),
    "one from before the change does not": case(
        CLOSED, plan(BROKEN, configured=NOW - 69), request=MANUAL, runs=[RUNNING]
    ),
    # The agent's canary
    "root's failure counts for 15 minutes": case(CLOSED, roots(900), runs=[alike(9)]),
    "and no longer": case("ok", roots(901), runs=[alike(9)]),
    "nor after a change": case("ok", roots(configured=NOW - 49), runs=[alike(9)]),
    "nor without a real job": case("ok", roots()),
    "its pause is short": case(TRIAL, roots(), runs=[alike(45)]),
    "it does not cut the hook's own trial short": case(
        TRIAL,
        plan(BROKEN, roots=state(replace(BROKEN, status=3))),
        runs=[alike(700), ended(9, status=3)],
    ),
}


@pytest.mark.parametrize("rule", CASES)
def test_canary(rule):
    expected, plans, more = CASES[rule]
    assert told(judged(*plans, **more)) == expected


def test_slot_types_that_got_no_canary_are_unknown():
    plans, sent = canaries(plan(RAN))
    found = report(replace(plans, left_out=[17]), sent).findings["jobs.canary"]
    assert told(found) == "unknown unavailable"


WRAPPER_2 = "SLOT_TYPE_2.USER_JOB_WRAPPER"
TWO_TYPES = config(**{WRAPPER_2: "/w"}, SLOT3_EXECUTE="/third", USE_PID_NAMESPACES="true")


@pytest.mark.parametrize(
    ("plans", "shown"),
    [
        ([plan(RAN)], "STARTER /execute USE_PID_NAMESPACES"),
        ([plan(RAN, route=TYPE_2)], f"STARTER {WRAPPER_2} /third USE_PID_NAMESPACES"),
        ([plan(RAN, is_due=False)], ""),
        ([plan(RAN, is_due=False), plan(RAN, route=CONTAINER)], ""),
        ([plan(RAN), plan(CONTAINED, route=TYPE_2)], "STARTER /execute USE_PID_NAMESPACES"),
    ],
)
def test_only_a_plain_canary_that_has_just_run_shows_its_path_to_work(plans, shown):
    assert judged(*plans, also=[TWO_TYPES]).subjects == tuple(shown.split())


HOOKS = {
    "STARTER_JOB_HOOK_KEYWORD": "K",
    "K_HOOK_PREPARE_JOB": "/late",
    "K_HOOK_PREPARE_JOB_BEFORE_TRANSFER": "/early",
}
ENVIRONMENT = "STARTER_JOB_ENVIRONMENT"
BOTH = {"USER_JOB_WRAPPER": "/w", ENVIRONMENT: "A=1"}


def gave_up(words, **more):
    return CanaryRun(CanaryResult.NOT_STARTED, words=words, **more)


@pytest.mark.parametrize(
    ("knobs", "route", "outcome", "subjects"),
    [
        ({}, PLAIN, BROKEN, "/gone"),
        (BOTH, PLAIN, BROKEN, "USER_JOB_WRAPPER /gone"),
        ({WRAPPER_2: "/w"}, TYPE_2, CHOOSY, WRAPPER_2),
        ({"SLOT_TYPE_2.A": 1}, TYPE_2, gave_up("", knob="A"), "SLOT_TYPE_2.A"),
        (HOOKS, PLAIN, gave_up("the prepare hook failed"), "K_HOOK_PREPARE_JOB"),
        (HOOKS, PLAIN, gave_up("PREPARE_JOB /early"), "K_HOOK_PREPARE_JOB_BEFORE_TRANSFER"),
        (BOTH, PLAIN, gave_up("/starter: not found"), "STARTER"),
        (
            {f"SLOT_TYPE_2.{knob}": value for knob, value in HOOKS.items()},
            TYPE_2,
            gave_up("PREPARE_JOB"),
            "SLOT_TYPE_2.K_HOOK_PREPARE_JOB",
        ),
        (BOTH, PLAIN, gave_up("no"), ""),
        (BOTH, PLAIN, gave_up("errno 2"), "USER_JOB_WRAPPER"),
        (BOTH, PLAIN, CanaryRun(CanaryResult.NO_BASH), ENVIRONMENT),
        (BOTH, PLAIN, replace(CHOOSY, words="error while loading"), ENVIRONMENT),
        (BOTH, PLAIN, replace(CHOOSY, words="symbol lookup"), ENVIRONMENT),
        ({f"SLOT_TYPE_2.{ENVIRONMENT}": "A=1"}, TYPE_2, CHOOSY, f"SLOT_TYPE_2.{ENVIRONMENT}"),
        ({"STARTER_RLIMIT_AS": 1}, PLAIN, CHOOSY, "STARTER_RLIMIT_AS"),
        ({"SINGULARITY_EXTRA_ARGUMENTS": "-x"}, CONTAINER, CHOOSY, "SINGULARITY_EXTRA_ARGUMENTS"),
        ({"SINGULARITY_BIND_EXPR": "/x"}, CONTAINER, CHOOSY, "SINGULARITY_BIND_EXPR"),
    ],
)
def test_what_a_failed_canary_is_about(knobs, route, outcome, subjects):
    knobs = config(STARTER="/starter", **knobs)
    found = judged(plan(RAN), plan(outcome, route=route), also=[knobs])
    assert (found.code, found.subjects) == (outcome.result.value, tuple(subjects.split()))


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [(RAN, "warn"), (replace(RAN, with_scripts=WithScripts.NO), "fail")],
)
def test_only_a_canary_that_met_the_wrapper_spares_it(outcome, expected):
    programs = Executables({"STARTER": Obstacle(), "USER_JOB_WRAPPER": Obstacle("interpreter")})
    found = report(CRON, *canaries(plan(outcome)), config(USER_JOB_WRAPPER="/w"), programs)
    assert found.findings["config.job_wrapper"].status.value == expected
    assert found.accepts("all") is (expected == "warn")
