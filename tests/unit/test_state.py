"""What runs leave for each other on disk, and what each release left."""

import json
import os
from pathlib import Path

import pytest

from nodecheck.model import wire
from nodecheck.model.finding import Status
from nodecheck.model.kinds import GPU
from nodecheck.model.record import replace
from nodecheck.model.run_state import Block, RunState
from nodecheck.store import HOOK_STATE, agent_report
from releases import FOLDERS

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("NODECHECK_STATE_DIR", str(tmp_path))
    monkeypatch.delenv("CONDOR_CONFIG", raising=False)
    return tmp_path / "cron-history.json"


def test_history_of_format_1_is_read_and_written(state):
    expected = RunState({"mounts.required": 5}, {"gpu.ecc": Block(GPU, 7)}, "41 fail", 300, True)
    state.write_bytes((STORED / "history-1.json").read_bytes())
    assert HOOK_STATE.load(RunState) == expected
    HOOK_STATE.save(replace(expected, period=60))
    assert HOOK_STATE.load(RunState).period == 60


@pytest.mark.parametrize(
    "change", [{"format": 2}, {"blocks": {"a": "all"}}, {"timeouts": []}, {"period": "5m"}]
)
def test_history_that_is_damaged_or_newer_is_none(state, change):
    state.write_text(json.dumps({**json.loads((STORED / "history-1.json").read_text()), **change}))
    assert HOOK_STATE.load(RunState) == RunState()


def test_a_planted_link_is_neither_read_nor_written_through(state, tmp_path):
    victim = tmp_path / "victim"
    victim.write_bytes(original := (STORED / "history-1.json").read_bytes())
    state.symlink_to(victim)
    assert HOOK_STATE.load(RunState) == RunState()
    HOOK_STATE.save(RunState())
    assert victim.read_bytes() == original


def test_a_folder_that_others_can_write_is_not_used(state):
    HOOK_STATE.save(RunState(period=1))
    state.parent.chmod(0o777)
    assert HOOK_STATE.load(RunState) == RunState()


@pytest.mark.parametrize(("form", "stranger", "read"), [(1, 0, True), (1, 1, False), (2, 0, False)])
def test_the_agents_report_counts_if_it_is_roots_and_of_format_1(tmp_path, form, stranger, read):
    stored = json.loads((STORED / "report-1.json").read_text())
    (tmp_path / "report.json").write_text(json.dumps({**stored, "format": form}))
    entries = agent_report.load(str(tmp_path), os.geteuid() + stranger).checks
    assert [(one.status, one.blocks) for one in entries] == [(Status.FAIL, GPU)] * read


each_release = pytest.mark.parametrize("release", FOLDERS, ids=lambda folder: folder.name)


@each_release
def test_a_releases_history_opens_whole(state, release):
    stored = json.loads((release / "cron-history.json").read_text())
    state.write_text(json.dumps(stored))
    HOOK_STATE.save(HOOK_STATE.load(RunState))
    again = json.loads(state.read_text())
    blocks = {check: block[:2] for check, block in again["blocks"].items()}
    assert blocks
    assert {**again, "blocks": blocks, "saved": stored["saved"]}.items() >= stored.items()


@each_release
def test_a_releases_report_opens_whole(tmp_path, release):
    stored = json.loads((release / "report.json").read_text())
    (tmp_path / "report.json").write_text(json.dumps(stored))
    entries = agent_report.load(str(tmp_path), os.geteuid()).checks
    fields = ("id", "status", "summary", "remedy", "blocks")
    opened = json.loads(wire.encode(entries))
    assert [[one[f] for f in fields] for one in opened] == [
        [one[f] for f in fields] for one in stored["checks"]
    ]
