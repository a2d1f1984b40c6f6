"""Each step from findings to a verdict: judge, merge the agent's, steady, fold causes."""

import pytest

from nodecheck.model.check import Check
from nodecheck.model.closure import Closure, Scope
from nodecheck.model.facts import RunContext
from nodecheck.model.finding import (
    Basis,
    Measurements,
    Status,
    fail,
    hung,
    left_to_root,
    ok,
    skip,
    unknown,
)
from nodecheck.model.kinds import ALL, GPU, NOTHING, VM
from nodecheck.model.record import replace
from nodecheck.model.report import NODE_AREAS, area_of
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentFinding, AgentReport, RunState
from nodecheck.model.settings import Settings, SettingsUnread
from nodecheck.node import periodic
from nodecheck.node.facts import gather_facts
from nodecheck.verdict import decide
from nodecheck.verdict.causes import fold_into_causes
from nodecheck.verdict.closures import advance
from nodecheck.verdict.evidence import disproved_by_the_canary, doubt_first_timeouts, out_of_sight
from nodecheck.verdict.judge import judge
from nodecheck.verdict.merge_agent import merge_agent
from samples import NOW

HUNG, BROKEN = hung("", "").blocking(ALL), fail("x", "", "").blocking(ALL)
WELL, UNKNOWN = ok("").blocking(NOTHING), unknown("x", "").blocking(NOTHING)


def play(findings, check_id="disk.execute", period=300):
    state, outcomes = RunState(), []
    for run, finding in enumerate(findings):
        now = NOW + run * period
        weighed, state = doubt_first_timeouts({check_id: finding}, state, now)
        state = replace(state, closures=advance(state.closures, weighed, [], now))
        kinds = (one.blocked_kind for one in state.closures)
        outcomes.append(" ".join((weighed[check_id].status.value, *kinds)))
    return outcomes


def test_only_a_repeated_timeout_fails():
    assert play([HUNG, WELL, HUNG, HUNG, WELL]) == ["unknown", "ok", "unknown", "fail all", "ok"]


def test_timeouts_far_apart_are_not_a_repeat():
    assert play([HUNG, HUNG], period=86400) == ["unknown", "unknown"]


def test_a_slow_daemon_never_fails():
    assert play([HUNG, HUNG], "daemons.startd") == ["unknown", "unknown"]


def test_a_block_stands_through_an_hour_of_unknown():
    outcomes = play([BROKEN, UNKNOWN, UNKNOWN, UNKNOWN], period=1800)
    assert outcomes == ["fail all", "unknown all", "unknown all", "unknown"]


def test_a_repair_is_not_forgotten():
    assert play([BROKEN, WELL, UNKNOWN])[-1] == "unknown"


@pytest.mark.parametrize(
    ("findings", "settings_error", "is_hidden"),
    [
        ({"site.all": UNKNOWN}, "", True),
        ({"site.x": fail("x", "", "")}, "a typo", True),
        ({"site.x": WELL}, "a typo", False),
        ({}, "", False),
    ],
)
def test_a_block_stands_while_its_settings_or_its_area_are_unknown(
    findings, settings_error, is_hidden
):
    request = Request(settings_error=settings_error)
    hidden = out_of_sight(findings, [Closure(Scope("all"), "site.x")], request)
    assert ("site.x" in hidden) is is_hidden


def judged(rule):
    return judge(Check("cpu.x", {}, ALL, rule=rule), {}, Settings())["cpu.x"]


def test_a_rule_that_raises_or_says_nothing_is_unknown():
    for finding in (judged(lambda: 1 / 0), judged(lambda: iter(()))):
        assert (finding.status, finding.code) == (Status.UNKNOWN, "bug")


def test_of_several_findings_a_definite_failure_leads_and_keeps_the_others():
    findings = [
        ok("a").about("well").measuring(Measurements(cpus=2)),
        hung("b", "").about("slow"),
        fail("x", "c", "").blocking(GPU).about("first"),
        fail("y", "d", "").blocking(VM).about("second"),
    ]
    finding = judged(lambda: iter(findings))
    assert (finding.code, finding.summary, finding.also) == ("x", "c", ("d", "b"))
    assert (finding.blocks, finding.subjects) == (("gpu", "vm"), ("first", "second"))
    assert finding.measurements.cpus == 2


def test_a_cause_hides_its_effects_unless_that_would_open_a_gate():
    findings = {
        "cause": BROKEN.blocking(GPU),
        "effect": UNKNOWN.explained_by("cause"),
        "further": UNKNOWN.explained_by("effect"),
        "graver": BROKEN.explained_by("cause"),
    }
    settled = fold_into_causes(findings)
    assert [one.status.value for one in settled.values()] == ["fail", "skip", "skip", "fail"]
    assert settled["further"].depends_on == "cause"


def test_a_canary_outranks_only_what_was_inferred_about_its_own_path():
    findings = {
        "jobs.canary": replace(ok("").about("WRAPPER"), basis=Basis.CANARY),
        "on its path": BROKEN.inferred("WRAPPER"),
        "elsewhere": BROKEN.inferred("WRAPPER", "OTHER"),
        "seen": BROKEN.about("WRAPPER"),
    }
    spared = disproved_by_the_canary(findings, ())
    assert {id_: (one.status, one.blocks) for id_, one in spared.items()} == {
        "on its path": (Status.WARN, NOTHING)
    }


def agents(check_ids, status=Status.WARN, blocks=NOTHING):
    entries = [AgentFinding(id_, status, "root's", "", blocks) for id_ in check_ids]
    return AgentReport(NOW, NOW + 900, entries)


def test_the_hook_takes_only_what_needs_root():
    own = {
        "gpu.xid": left_to_root("no log"),
        "gpu.cuda": ok("as condor"),
        "gpu.opencl": BROKEN,
        "disk.execute": ok("as condor"),
        "vm.kvm": skip("needs root, but only in words"),
    }
    merged = merge_agent(own, agents(own), RunContext("ep", NOW), Settings())
    taken = [id_ for id_, one in merged.items() if one.summary == "root's"]
    assert taken == ["gpu.xid", "gpu.cuda"]


def test_the_hook_takes_site_checks_that_only_root_can_list():
    merged = merge_agent(
        {"site.all": left_to_root("")},
        agents(["site.x", "cpu.count"]),
        RunContext("ep", NOW),
        Settings(),
    )
    assert list(merged) == ["site.all", "site.x"]


@pytest.mark.parametrize(
    ("status", "age", "blocks"),
    [("fail", 0, GPU), ("fail", 900, ()), ("fail", -999, ()), ("unknown", 0, ())],
)
def test_the_agent_blocks_only_by_a_fresh_failure(status, age, blocks):
    report = agents(["gpu.xid"], Status(status), GPU)
    merged = merge_agent(
        {"gpu.xid": left_to_root("").blocking(NOTHING)},
        report,
        RunContext("ep", NOW + age),
        Settings(),
    )
    assert merged["gpu.xid"].blocks == blocks


def test_settings_that_give_no_answer_are_not_replaced_by_the_defaults(monkeypatch):
    def silent(*_):
        raise SettingsUnread("no answer")

    monkeypatch.setattr(periodic, "load_settings", silent)
    facts = gather_facts(periodic.with_settings(Request(Mode.CRON), ""))
    findings = decide(facts, AgentReport(), RunState()).report.findings
    assert {one.status for one in findings.values()} == {Status.UNKNOWN}
    assert {area_of(id_) for id_ in findings} == set(NODE_AREAS)
