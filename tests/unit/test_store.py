"""What runs leave for each other on disk, and what each release left."""

import json
import os
from pathlib import Path

import pytest

from nodecheck import store
from nodecheck.model import wire
from nodecheck.model.closure import Closure, Scope
from nodecheck.model.facts import RunContext
from nodecheck.model.finding import Status
from nodecheck.model.history import History
from nodecheck.model.kinds import GPU
from nodecheck.model.maintenance import Maintenance, Notice
from nodecheck.model.offline_gpus import OfflineGpus
from nodecheck.model.record import replace
from nodecheck.model.request import Request
from nodecheck.model.run_state import AgentReport, Deliveries, RunState
from nodecheck.probes.canary.state import CanaryState
from nodecheck.probes.gpu.offer import _LastOffer
from nodecheck.probes.gpu.xids import XidMemory
from nodecheck.store import HOOK_STATE, agent_report, durable
from nodecheck.verdict import decide
from releases import FOLDERS
from verdicts import CRON

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("NODECHECK_STATE_DIR", str(tmp_path))
    monkeypatch.delenv("CONDOR_CONFIG", raising=False)
    return tmp_path / "cron-history.json"


def test_history_of_format_1_is_read_and_written(state):
    closure, saved = Closure(Scope("gpu"), "gpu.ecc", since=7, seen=7), 8
    expected = RunState(saved, (closure,), {"mounts.required": 5}, "41 fail", 300, True)
    state.write_bytes((STORED / "history-1.json").read_bytes())
    assert HOOK_STATE.load(RunState) == expected
    HOOK_STATE.save(replace(expected, period=60))
    assert HOOK_STATE.load(RunState).period == 60


@pytest.mark.parametrize(
    "change", [{"format": 3}, {"blocks": {"a": "all"}}, {"timeouts": []}, {"period": "5m"}]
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


RECORDS = {
    "maintenance": (store.MAINTENANCE, Maintenance),
    "gpus": (store.OFFLINE_GPUS, OfflineGpus),
    "deliveries": (store.DELIVERIES, Deliveries),
    "canary-type0": (store.CANARY, CanaryState),
    "gpu-offer": (store.GPU_OFFER, _LastOffer),
    "xids": (store.XIDS, XidMemory),
    "history": (store.HISTORY, History),
    "recent-history": (store.RECENT_HISTORY, History),
}
FILES = [file for release in FOLDERS for file in sorted(release.rglob("*.json"))]


def each_file(*names):
    files = [file for file in FILES if file.stem in names]
    return pytest.mark.parametrize("file", files, ids=lambda file: "/".join(file.parts[-3:]))


def plain(value):
    return json.loads(wire.encode(value))


def is_part_of(part, whole):
    """A later release may add fields."""
    if isinstance(part, dict):
        return all(name in whole and is_part_of(one, whole[name]) for name, one in part.items())
    if isinstance(part, list):
        return len(part) == len(whole) and all(map(is_part_of, part, whole))
    return part == whole


def test_every_file_of_a_release_is_opened_below():
    opened = {*RECORDS, "cron-history", "agent-history", "report"}
    assert {file.stem for file in FILES} == opened | {"interface"}


@each_file(*RECORDS)
def test_a_releases_record_opens_whole(file):
    record, kind = RECORDS[file.stem]
    saved, value = record.decode(file.read_bytes(), kind)
    assert is_part_of(json.loads(file.read_text()), plain(value) | {"format": 1, "saved": saved})


@each_file("cron-history", "agent-history")
def test_a_releases_last_run_opens_whole_and_keeps_closed_what_it_had(file):
    stored = json.loads(file.read_text())
    _, state = HOOK_STATE.decode(file.read_bytes(), RunState)
    expected = [
        (check, kind, seen, card.get("id", ""), card.get("since", seen), card.get("summary", ""))
        for check, (kinds, seen, *more) in stored.pop("blocks").items()
        for kind in kinds
        for card in (more and more[1]) or [{}]
    ]
    assert expected
    assert expected == [
        (one.check, one.scope.kind, one.seen, one.scope.card, one.since, one.reason)
        for one in state.closures
    ]
    assert is_part_of(stored, plain(state) | {"format": 1, "saved": stored["saved"]})
    cut_short = {Request: CRON, RunContext: RunContext("ep", state.time + 9, interruption="stop")}
    assert not decide(
        cut_short, AgentReport(), replace(state, maintenance=Maintenance())
    ).report.accepts("gpu")


@each_file("report")
def test_a_releases_report_opens_whole(file):
    _, report = store.AGENT_REPORT.decode(file.read_bytes(), AgentReport)
    fields = ("id", "status", "summary", "remedy", "blocks")
    assert [[one[f] for f in fields] for one in plain(report.checks)] == [
        [one[f] for f in fields] for one in json.loads(file.read_text())["checks"]
    ]


@pytest.mark.needs_root
def test_a_new_version_of_a_cache_leaves_the_orders_in_force(state, monkeypatch):
    monkeypatch.setattr(durable, "RUN_FOLDER", str(state.parent))
    monkeypatch.setattr(durable, "DISK_FOLDER", str(state.parent))
    store.MAINTENANCE.save(closed := Maintenance(Notice("disks", "carol", 5)))
    HOOK_STATE.save(RunState(period=1))
    assert replace(HOOK_STATE, version=HOOK_STATE.version + 1).load(RunState) == RunState()
    assert store.MAINTENANCE.read(Maintenance) == closed
    with pytest.raises(durable.Unreadable):
        replace(store.MAINTENANCE, version=2).read(Maintenance)
