"""What periodic runs remember, and what the agent hands to the hook."""

import json
import os
from pathlib import Path

import pytest

from nodecheck import periodic
from nodecheck.engine.handover import agent_findings, with_agents
from nodecheck.engine.history import Block, History, steady
from nodecheck.engine.run import examine
from nodecheck.engine.state import load_history, save_history
from nodecheck.report import ALL, GPU, NOTHING, Status, fail, hung, ok, skip, unknown, warn
from nodecheck.request import Mode, Request
from nodecheck.settings.model import SettingsUnread

STORED = Path(__file__).parent / "stored"
HUNG, BROKEN = hung("", "").blocking(ALL), fail("", "").blocking(ALL)
WELL, UNKNOWN = ok("").blocking(NOTHING), unknown("").blocking(NOTHING)


def play(findings, check_id="disk.execute", period=300):
    history, outcomes = History(), []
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


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("NODECHECK_STATE_DIR", str(tmp_path))
    monkeypatch.delenv("CONDOR_CONFIG", raising=False)
    return tmp_path / "cron-history.json"


def test_history_of_format_1_is_read_and_written(state):
    expected = History({"mounts.required": 5}, {"gpu.ecc": Block(GPU, 7)}, "41 fail", 300, True)
    state.write_bytes((STORED / "history-1.json").read_bytes())
    assert load_history("cron") == expected
    save_history("cron", expected._replace(period=60), 9)
    assert load_history("cron").period == 60


@pytest.mark.parametrize(
    "change", [{"format": 2}, {"blocks": {"a": "all"}}, {"timeouts": []}, {"period": "5m"}]
)
def test_history_that_is_damaged_or_newer_is_none(state, change):
    state.write_text(json.dumps({**json.loads((STORED / "history-1.json").read_text()), **change}))
    assert load_history("cron") == History()


def test_a_planted_link_is_neither_read_nor_written_through(state, tmp_path):
    victim = tmp_path / "victim"
    victim.write_bytes(original := (STORED / "history-1.json").read_bytes())
    state.symlink_to(victim)
    assert load_history("cron") == History()
    save_history("cron", History(), 0)
    assert victim.read_bytes() == original


def test_a_folder_that_others_can_write_is_not_used(state):
    save_history("cron", History(period=1), 0)
    state.parent.chmod(0o777)
    assert load_history("cron") == History()


@pytest.mark.parametrize(
    ("now", "owner", "read"), [(1000, 0, True), (1900, 0, False), (1, 0, False), (1000, 1, False)]
)
def test_the_agents_report_of_format_1_counts_while_fresh_and_roots(tmp_path, now, owner, read):
    (tmp_path / "report.json").write_bytes((STORED / "report-1.json").read_bytes())
    findings = agent_findings(now, str(tmp_path), os.geteuid() + owner)
    assert [(one.status, one.blocks) for one in findings.values()] == [(Status.FAIL, GPU)] * read


def test_the_hook_takes_only_what_needs_root():
    own = {
        "gpu.xid": skip("needs root: no log"),
        "gpu.cuda": ok("as condor"),
        "gpu.opencl": fail("ours", ""),
        "disk.execute": ok("as condor"),
        "vm.kvm": skip("turned off in the settings"),
    }
    merged = with_agents(own, dict.fromkeys(own, warn("root's", "")))
    assert [id_ for id_, one in merged.items() if one.summary == "root's"] == [
        "gpu.xid",
        "gpu.cuda",
    ]


def test_a_block_stands_while_its_settings_or_its_area_are_unknown():
    history = History(blocks={"site.x": Block(ALL, 0)})
    for findings in ({"site.all": UNKNOWN}, {"config.settings": UNKNOWN, "site.x": fail("", "")}):
        assert steady(findings, history, 1)[0]["site.x"].blocks == ALL
    assert steady({"config.settings": UNKNOWN, "site.x": WELL}, history, 1)[0]["site.x"] == WELL
    assert "site.x" not in steady({"config.settings": WELL}, history, 1)[0]


def test_the_hook_takes_site_checks_that_only_root_can_list():
    merged = with_agents({"site.all": skip("needs root")}, {"site.x": BROKEN, "cpu.count": BROKEN})
    assert list(merged) == ["site.all", "site.x"]


@pytest.mark.parametrize(
    ("old", "new"), [('"format": 1', '"format": 2'), ('"fail", "blocks"', '"unknown", "blocks"')]
)
def test_a_later_format_and_a_block_that_the_agent_only_holds_close_nothing(tmp_path, old, new):
    (tmp_path / "report.json").write_text((STORED / "report-1.json").read_text().replace(old, new))
    findings = agent_findings(1000, str(tmp_path), os.geteuid())
    assert not any(finding.blocks for finding in findings.values())


def test_settings_that_give_no_answer_are_not_replaced_by_the_defaults(monkeypatch):
    def silent(*_):
        raise SettingsUnread("no answer")

    monkeypatch.setattr(periodic, "load_settings", silent)
    findings, _ = examine(periodic.with_settings(Request(Mode.CRON), ""))
    assert {id_: one.status for id_, one in findings.items()} == {"config.settings": Status.UNKNOWN}
