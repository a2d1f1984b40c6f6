"""What one periodic run leaves for the next: doubts, held blocks, hints, and what was announced."""

import pytest

from nodecheck.checks import catalogue
from nodecheck.model.facts import NeedsRoot, RunContext
from nodecheck.model.maintenance import Maintenance, Notice
from nodecheck.model.record import replace
from nodecheck.model.request import Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.node.hints import decide_with_hints as decide
from nodecheck.probes.condor.executables import Executables, Obstacle
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.offer import Holding, Offer
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.gpu.xids import Xid, Xids
from nodecheck.probes.host.folders import Scratch
from periodic import Node, holds
from rule_rows import execute
from samples import IDS, NOW, TIMEOUT, UUIDS, cards, changed, config, survey
from verdicts import AGENT, CRON, RAN, canaries, plan, policy

FULL, HUNG = execute(free_kib=0), (Scratch, {"/execute": TIMEOUT})
STATIC = survey(offer=Offer(IDS, slots=[Holding([one], False) for one in IDS]))
NOTICE = Notice("disks", "carol", NOW)


def left(*changes, state=None):
    return decide(changed(CRON, *changes), AgentReport(), state or RunState()).state


@pytest.mark.parametrize(
    ("period", "apart", "is_open"),
    [(300, 3600, False), (300, 3601, True), (2000, 6000, False), (2000, 6001, True)],
)
def test_two_hangs_close_the_node_within_an_hour_or_three_periods(period, apart, is_open):
    node, request = Node(), replace(CRON, period=period)
    holds(node.hook(request, HUNG), AcceptsJobs=True)
    holds(node.hook(request, HUNG, after=apart), AcceptsJobs=is_open)


def test_a_block_that_is_out_of_sight_runs_out_after_an_hour():
    node, unread = (
        Node(),
        replace(
            CRON, settings_error="no answer", settings_are_unread=True, only=("config.settings",)
        ),
    )
    node.hook(FULL)
    holds(
        node.hook(unread, after=3600), AcceptsJobs=False, DiskStatus="unknown", CpuStatus="unknown"
    )
    holds(node.hook(unread, after=1), AcceptsJobs=True, BlockedBy="")


def test_a_held_block_ends_once_its_card_is_offline():
    node, offline = Node(), survey(offer=Offer(IDS, IDS[1:]))
    node.hook(Xids([Xid("0000:01:00", 79, 5)]))
    holds(node.hook((Xids, TIMEOUT)), AcceptsGpuJobs=False)
    holds(node.hook((Xids, TIMEOUT), offline), BlockedBy="", GpusOut=IDS[1])


@pytest.mark.parametrize("request_", [Request(), AGENT, replace(CRON, settings_are_unread=True)])
def test_only_a_hook_that_knows_its_settings_heeds_the_agent(request_):
    node = Node()
    node.agent(Xids([Xid("0000:01:00", 79, 5)]))
    facts = changed(request_, (Xids, NeedsRoot("no").answer))
    assert decide(facts, node.agents, RunState()).report.accepts("gpu")


def test_a_run_that_is_cut_short_before_any_fact_keeps_a_bad_card_out():
    state = left(*for_a_card(1))
    facts = {Request: CRON, RunContext: RunContext("ep.test", NOW + 9, interruption="stop")}
    report = decide(facts, AgentReport(), state).report
    assert (report.accepts("all"), report.accepts("gpu")) == (True, False)
    assert [(card.scope.card, card.since) for card in report.gpus.out] == [(IDS[1], NOW)]


@pytest.mark.parametrize(
    ("check_id", "fault", "kind"),
    [
        ("disk.execute", FULL, "all"),
        ("gpu.xid", Xids([Xid("0000:01:00", 79, 5)]), "gpu"),
        ("gpu.ecc", cards(uncorrected_errors=1), "gpu"),
    ],
)
def test_a_run_of_one_check_needs_no_facts_but_its_own(check_id, fault, kind):
    needed = {Request, RunContext, GpuSurvey, *catalogue()[check_id].needs}
    every = changed(replace(CRON, only=(check_id,)), fault, survey(offer=Offer(UUIDS)))
    report = decide({one: every[one] for one in needed}, AgentReport(), RunState()).report
    assert (list(report.problems), report.accepts(kind)) == ([check_id], False)


def test_a_run_by_hand_needs_no_list_of_daemons_and_publishes_no_skip_of_its_own():
    request = Request(only=("config.settings",), skip=("gpu",))
    verdict = decide({Request: request, RunContext: by_startd("")}, AgentReport(), RunState())
    assert (verdict.report.accepts("all"), verdict.report.turned_off) == (True, ())
    assert verdict.update is None


def test_the_next_run_is_told_that_the_gpus_are_slow():
    assert [left(*one).gpus_are_slow for one in ([], [HUNG], [(Nvml, TIMEOUT)])] == [
        False,
        False,
        True,
    ]


def test_and_that_only_the_canary_kept_the_node_open():
    programs = Executables({"STARTER": Obstacle(), "USER_JOB_WRAPPER": Obstacle("interpreter")})
    spared = left(config(USER_JOB_WRAPPER="/w"), programs, *canaries(plan(RAN)))
    assert (spared.doubts_jobs_start, left(state=spared).doubts_jobs_start) == (True, False)


def by_startd(pid):
    return RunContext("ep.test", NOW, startd=pid)


def for_a_card(index):
    faulty = [replace(card, uncorrected_errors=int(card.index == index)) for card in cards().cards]
    return [STATIC, replace(cards(), cards=faulty)]


@pytest.mark.parametrize(
    ("first", "second", "is_news"),
    [
        pytest.param([FULL], [execute(free_kib=1)], False, id="other words are none"),
        pytest.param([by_startd("1")], [by_startd("2")], True, id="all is, to a new startd"),
        pytest.param(
            [FULL], [FULL, policy("disk.execute", blocks=("vm",))], True, id="other blocks"
        ),
        pytest.param(for_a_card(0), for_a_card(1), True, id="another card"),
        pytest.param([], [Maintenance(silenced={"disk.log": NOTICE})], True, id="a silence"),
        pytest.param(
            [Maintenance(NOTICE)],
            [Maintenance(replace(NOTICE, until=NOW + 9000))],
            True,
            id="another end",
        ),
    ],
)
def test_what_is_news_for_the_collector(first, second, is_news):
    node = Node()
    node.hook(*first)
    holds(node.hook(*second), update=is_news)
