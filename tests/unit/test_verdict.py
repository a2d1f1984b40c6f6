"""Each step from findings to a verdict: judge, merge the agent's, steady, fold causes."""

import pytest

from nodecheck.model.check import Check
from nodecheck.model.facts import RunContext
from nodecheck.model.finding import (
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
from nodecheck.model.report import NODE_AREAS, area_of
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentFinding, AgentReport, Block, RunState
from nodecheck.model.settings import Settings, SettingsUnread
from nodecheck.node import periodic
from nodecheck.node.facts import gather_facts
from nodecheck.verdict import decide
from nodecheck.verdict.causes import fold_into_causes
from nodecheck.verdict.closures import steady
from nodecheck.verdict.judge import judge
from nodecheck.verdict.merge_agent import with_agents
from nodecheck.verdict.spared import spared_by_the_canary
from samples import NOW

HUNG, BROKEN = hung("", "").blocking(ALL), fail("x", "", "").blocking(ALL)
WELL, UNKNOWN = ok("").blocking(NOTHING), unknown("x", "").blocking(NOTHING)


def play(findings, check_id="disk.execute", period=300):
    history, outcomes = RunState(), []
    for run, finding in enumerate(findings):
        steadied, history = steady({check_id: finding}, history, 1_000_000 + run * period)
        outcomes.append(" ".join((steadied[check_id].status.value, *steadied[check_id].blocks)))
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


def test_a_block_stands_while_its_settings_or_its_area_are_unknown():
    history = RunState(blocks={"site.x": Block(ALL, 0)})
    for findings in (
        {"site.all": UNKNOWN},
        {"config.settings": UNKNOWN, "site.x": fail("x", "", "")},
    ):
        assert steady(findings, history, 1)[0]["site.x"].blocks == ALL
    assert steady({"config.settings": UNKNOWN, "site.x": WELL}, history, 1)[0]["site.x"] == WELL
    assert "site.x" not in steady({"config.settings": WELL}, history, 1)[0]


def judged(rule):
    return judge(Check("cpu.x", rule, frozenset(), {}, ALL, (), False), {}, Settings())["cpu.x"]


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
        "jobs.canary": ok("").about("WRAPPER"),
        "on its path": BROKEN.inferred("WRAPPER"),
        "elsewhere": BROKEN.inferred("WRAPPER", "OTHER"),
        "seen": BROKEN.about("WRAPPER"),
    }
    spared = spared_by_the_canary(findings)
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
    merged = with_agents(own, agents(own), RunContext("ep", NOW), Settings())
    taken = [id_ for id_, one in merged.items() if one.summary == "root's"]
    assert taken == ["gpu.xid", "gpu.cuda"]


def test_the_hook_takes_site_checks_that_only_root_can_list():
    merged = with_agents(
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
    merged = with_agents(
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
