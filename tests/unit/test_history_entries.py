"""What a run writes in the node's history: who saw it, what it closed, and which jobs it cost."""

import pytest

from nodecheck.condor.job_outcome import Blame, JobRun
from nodecheck.model.facts import RunContext
from nodecheck.model.finding import Status
from nodecheck.model.history import History
from nodecheck.model.maintenance import Maintenance, Notice
from nodecheck.model.record import replace
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.probes.gpu.offer import Holding, Offer
from nodecheck.probes.host.machine import Machine
from nodecheck.probes.site.scripts import SiteResult, SiteScripts
from nodecheck.verdict import decide
from rule_rows import DROPIN, IN_FORCE, RUNNABLE_HOOK, execute
from samples import IDS, NOW, TIMEOUT, cards, changed, config, healthy, survey
from verdicts import (
    AGENT,
    BROKEN,
    CHOOSY,
    CRON,
    RAN,
    TYPE_2,
    canaries,
    ended,
    jobs,
    not_started,
    plan,
)

FULL, ECC = execute(free_kib=0), cards(uncorrected_errors=1)
ENFORCED = config(**DROPIN), RUNNABLE_HOOK, IN_FORCE
STATIC = survey(offer=Offer(IDS, slots=[Holding([one], False) for one in IDS]))
NOTICE = Notice("disks", "carol", NOW - 9)
CLOSED, SILENCED = Maintenance(NOTICE), Maintenance(silenced={"disk.log": NOTICE})


def episodes(*runs):
    """After these runs, 100 s apart, of which the last is now."""
    past = History()
    for number, changes in enumerate(runs, 1):
        context = RunContext("ep.test", NOW - 100 * (len(runs) - number))
        look = decide(changed(CRON, context, past, *changes), AgentReport(), RunState()).update
        past = replace(past.after(look), is_on_disk=True) if look else past
    return past.episodes


def script(words):
    return [SiteScripts({"x": "/x"}), {"x": SiteResult("/x", 2, words)}]


@pytest.mark.parametrize(
    ("changes", "check", "expected"),
    [
        (
            [FULL],
            "disk.execute",
            {
                "witness": "hook",
                "subjects": ("/execute",),
                "blocks": ("all",),
                "is_enforced": False,
            },
        ),
        ([FULL, AGENT], "disk.execute", {"witness": "agent"}),
        ([FULL, RunContext("ep", NOW, instance="-2")], "disk.execute", {"witness": "hook-2"}),
        ([FULL, *ENFORCED], "disk.execute", {"is_enforced": True}),
        ([ECC], "gpu.ecc", {"blocks": ("gpu",), "gpus_out": (IDS[1],)}),
        ([ECC, STATIC], "gpu.ecc", {"blocks": (), "is_enforced": None, "gpus_out": (IDS[1],)}),
        ([ECC, FULL], "disk.execute", {"gpus_out": ()}),
        (
            [CLOSED],
            "maintenance",
            {
                "witness": "hook",
                "status": Status.SKIP,
                "code": "closed",
                "blocks": ("all",),
                "is_enforced": False,
            },
        ),
        ([CLOSED, *ENFORCED], "maintenance", {"is_enforced": True}),
        (
            [CLOSED, *ENFORCED, config(**DROPIN, SLOT1_START="true")],
            "maintenance",
            {"is_enforced": False},
        ),
        ([SILENCED], "disk.log", {"witness": "hook", "code": "silenced", "blocks": ()}),
    ],
)
def test_an_entry_says_who_saw_it_and_what_was_closed(changes, check, expected):
    (episode,) = (one for one in episodes(changes) if one.check == check)
    assert {name: getattr(episode, name) for name in expected} == expected


ELSEWHERE = replace(CRON, only=("cpu",))


@pytest.mark.parametrize(
    ("first", "second", "ends"),
    [
        pytest.param(script("at 1"), script("at 2"), [0], id="a script's figures may move"),
        pytest.param([CLOSED], [CLOSED], [0], id="a closure lasts"),
        pytest.param(
            [CLOSED],
            [Maintenance(replace(NOTICE, until=NOW + 9))],
            [NOW, 0],
            id="one that is given again is another",
        ),
        pytest.param([CLOSED], [ELSEWHERE], [NOW], id="any run sees it end"),
        pytest.param([SILENCED], [ELSEWHERE], [NOW], id="and a silence too"),
        pytest.param(
            script(""), [(SiteScripts, TIMEOUT)], [0], id="a check that is out of sight lasts"
        ),
    ],
)
def test_when_an_entry_ends(first, second, ends):
    of_it = (
        one
        for one in episodes(first, second)
        if one.check not in ("config.maintenance", "site.all")
    )
    assert [one.until for one in of_it] == ends


def test_a_history_that_cannot_be_read_does_not_stop_the_verdict():
    report = decide(changed(CRON, FULL, (History, TIMEOUT)), AgentReport(), RunState()).report
    assert (report.accepts("all"), report.findings["disk.execute"].since) == (False, NOW)


def test_each_change_of_the_node_is_an_instant_and_only_the_hook_follows_the_configuration():
    def node(cpus):
        files = replace(config(), digests={"a.conf": str(cpus)})
        return [replace(healthy()[Machine], cpus=cpus), files]

    def changes(request):
        found = episodes(*([request, *node(cpus)] for cpus in (8, 16, 16, 32)))
        return sorted(
            (s.code, s.witness, s.status.value, NOW - s.since, NOW - s.until)
            for s in found
            if s.check == "node"
        )

    agos = (0, 200)
    assert changes(AGENT) == [("cpus", "agent", "ok", ago, ago) for ago in agos]
    assert changes(CRON) == [
        (code, "hook", "ok", ago, ago) for code in ("configuration", "cpus") for ago in agos
    ]


CANARY_FAILS = canaries(plan(RAN, BROKEN))
UNCLEAR, QUICK = not_started(9, Blame.UNCLEAR), ended(9, status=2)

COSTS = {
    "a job that did not start": ([FULL, jobs(not_started(9))], 1),
    "one that was lost later": ([FULL, jobs(JobRun(NOW - 99, NOW - 9, loss="killed"))], 1),
    "not one that a hook refused": ([FULL, jobs(not_started(9, Blame.HOOK))], 0),
    "beside a known fault, one of unclear blame": ([FULL, jobs(UNCLEAR)], 1),
    "and one that failed quickly": ([FULL, jobs(QUICK)], 1),
    "not one that failed after a while": ([FULL, jobs(ended(9, status=2, seconds=60))], 0),
    "beside a failed canary, one that ended alike": ([*CANARY_FAILS, jobs(QUICK)], 1),
    "and no other": ([*CANARY_FAILS, jobs(UNCLEAR, ended(8, status=1))], 0),
    "nor one like a canary that only warns": (
        [*canaries(plan(CHOOSY)), jobs(QUICK, *(not_started(n, kind="vm") for n in (3, 4, 5)))],
        3,
    ),
    "nor one like a canary that ran": (
        [
            *canaries(plan(RAN, BROKEN), plan(replace(RAN, status=0), route=TYPE_2)),
            jobs(ended(9, seconds=0)),
        ],
        0,
    ),
    "a fault of the GPUs costs only their jobs": (
        [ECC, jobs(not_started(9, kind="gpu"), not_started(8))],
        1,
    ),
    "none from before a job that lasts": ([FULL, jobs(not_started(99), JobRun(NOW - 60))], 0),
    "one that began with it": ([FULL, jobs(not_started(60), JobRun(NOW - 60))], 1),
    "those of the last hour, but for its last two seconds": (
        [FULL, jobs(*(not_started(ago) for ago in (3600, 3599, 2, 1)))],
        2,
    ),
}


@pytest.mark.parametrize("rule", COSTS)
def test_which_jobs_a_fault_has_cost(rule):
    changes, lost = COSTS[rule]
    assert sum(one.jobs_lost for one in episodes(changes)) == lost
