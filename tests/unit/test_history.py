"""The node's history, played on facts."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodecheck.condor.job_outcome import Blame, Failure, JobRun
from nodecheck.model import history, wire
from nodecheck.model.facts import RunContext
from nodecheck.model.finding import Status
from nodecheck.model.history import Episode, History, HistoryUpdate
from nodecheck.model.record import replace
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.outputs import classad
from nodecheck.outputs import history as history_page
from nodecheck.probes.condor.starters import Starters
from nodecheck.probes.host.folders import Scratch
from nodecheck.probes.host.machine import Machine
from nodecheck.store import HISTORY
from nodecheck.store.history import add_in_memory, add_on_disk
from nodecheck.system import private
from nodecheck.verdict import decide
from samples import NOW, TIMEOUT, changed, folder, healthy
from testpool.cache import CHECKOUT

FULL = {"/execute": Scratch(folder(free_kib=0))}


class Node:
    """The hook and the agent, with one chronicle between them."""

    def __init__(self):
        self.past, self.time, self.writes = History(), NOW, 0

    def run(self, *changes, after=300, mode=Mode.CRON, **request):
        self.time += after
        context = RunContext("ep.test", self.time)
        facts = changed(Request(mode, **request), context, self.past.recent(self.time), *changes)
        verdict = decide(facts, AgentReport(), RunState())
        if verdict.update:
            self.past = replace(self.past.after(verdict.update), is_on_disk=True)
            self.writes += 1
        return verdict.report

    def told(self):
        return [(s.check, s.since - NOW, s.until and s.until - NOW) for s in self.past.distinct]


def lost(ended, blame=Blame.NODE):
    return JobRun(NOW + ended, NOW + ended, started=False, failure=Failure(blame, "no"))


def test_a_fault_is_one_entry_and_a_quiet_run_writes_nothing():
    node = Node()
    for changes in ([], [], [FULL], [FULL], [FULL], [], []):
        report = node.run(*changes)
    assert (node.told(), node.writes) == ([("disk.execute", 900, 1800)], 3)
    ad = classad.attributes(report)
    assert (ad["NodeCheckLastFailureTime"], ad["NodeCheckLastFailureEnd"]) == (
        NOW + 900,
        NOW + 1800,
    )
    assert classad.attributes(node.run(after=10**7))["NodeCheckLastFailure"] == "disk.execute:full"


def test_a_manual_run_knows_since_when_and_adds_nothing():
    node = Node()
    assert node.run(FULL, mode=Mode.MANUAL).findings["disk.execute"].since == 0
    node.run(FULL)
    assert node.run(FULL, mode=Mode.MANUAL).findings["disk.execute"].since == NOW + 600
    assert node.writes == 1


def test_a_run_that_does_not_look_ends_nothing():
    node = Node()
    node.run(FULL)
    node.run(only=("cpu",))
    node.run(RunContext("ep.test", node.time, interruption="told to stop"))
    node.run(settings_are_unread=True, only=("config.settings",))
    assert node.told() == [("disk.execute", 300, 0)]


def test_what_both_saw_is_told_once_and_what_the_agent_alone_saw_is_told():
    node = Node()
    node.run(FULL)
    node.run(FULL, mode=Mode.AGENT)
    assert node.run(after=20).last_failure.until == NOW + 620  # though the agent has yet to see it
    node.run(mode=Mode.AGENT)
    node.run(FULL, mode=Mode.AGENT, after=5000)
    assert node.told() == [("disk.execute", 300, 620), ("disk.execute", 5920, 0)]


def test_three_failures_in_a_day_are_flapping_until_it_has_passed():
    node = Node()
    reports = [node.run(*changes) for changes in ([FULL], []) * 3]
    assert [report.flapping for report in reports[3:]] == [{}, *[{"disk.execute": 3}] * 2]
    assert node.run(after=86000).flapping == {}


def test_lost_jobs_are_counted_once_and_only_those_of_the_fault():
    node, worked = Node(), JobRun(NOW + 100, NOW + 110, status=0)
    runs = [lost(50), worked, lost(200), lost(210, Blame.JOB), lost(290), lost(300)]
    node.run(FULL, Starters(runs, NOW + 300))
    node.run(FULL, Starters([*runs, lost(400)], NOW + 600))
    node.run(Starters([*runs, lost(400), lost(700)], NOW + 900))
    assert sum(episode.jobs_lost for episode in node.past.episodes) == 5


@pytest.mark.parametrize(
    ("mib", "told"), [(15900, []), (8000, ["memory went from 15.6 GiB to 8000 MiB"])]
)
def test_a_change_of_hardware_is_told_once(mib, told):
    node, smaller = Node(), replace(healthy()[Machine], memory_mib=mib)
    node.run(mode=Mode.AGENT)
    before = node.past.inventory
    node.run((Machine, TIMEOUT))
    node.run(smaller)
    node.past = replace(node.past, inventory=before)  # as the agent's own copy has them
    node.run(smaller, mode=Mode.AGENT)
    assert [one.summary for one in node.past.distinct if one.check == "node"] == told


def episode(number, status=Status.FAIL, summary="x", length=1):
    return Episode("hook", "site.x", status, "c", summary, number, length and number + length)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 3)), max_size=8), st.integers(0, 8))
def test_copies_join_alike_in_either_order(pairs, cut):
    episodes = [episode(number, length=length) for number, length in pairs]
    one, other = History(tuple(episodes[:cut])), History(tuple(episodes[cut:]))
    assert one.joined(other) == other.joined(one) == one.joined(other, one)


def test_two_writers_that_each_began_a_episode_leave_one_that_lasts():
    both = History((episode(1, length=0), episode(2, length=0)))
    after = both.after(HistoryUpdate("hook", 9, {"site.x": episode(9, length=0)}))
    assert [one.since for one in after.episodes if not one.until] == [1]


@pytest.mark.parametrize("summary", ["x", "\N{FIRE}" * 300])
def test_its_size_is_bounded_and_warnings_push_no_failure_out(tmp_path, monkeypatch, summary):
    monkeypatch.setenv("NODECHECK_STATE_DIR", str(tmp_path))
    episodes = (episode(1), *(episode(n, Status.WARN, summary) for n in range(2, 3000)))
    update = HistoryUpdate("hook", 5000)
    add_on_disk(str(tmp_path), add_in_memory(History(episodes), update), update)
    _, kept = HISTORY.read_file(str(tmp_path), os.geteuid(), History)
    assert (tmp_path / "history.json").stat().st_size <= private.MAX_BYTES
    assert (kept.episodes[0], kept.episodes[-1]) == (episodes[0], episodes[-1])
    assert len(kept.episodes) <= history.MOST_OTHERS + 1


def test_a_history_of_format_1_opens_whole():
    stored = (CHECKOUT / "tests/unit/stored/chronicle-1.json").read_bytes()
    _, opened = HISTORY.decode(stored, History)
    assert json.loads(wire.encode(opened)).items() <= json.loads(stored).items()
    shown = history_page.as_text("ep", NOW, opened.distinct, 0, opened.began)
    assert all(words in shown for words in ("Closed to all jobs for 3 h", "8 jobs lost", "reboot"))


def test_a_failure_that_a_wrong_clock_dated_ahead_is_not_the_last():
    past, ahead = episode(NOW - 60), episode(NOW + 2 * history.DAY)
    assert History((past, ahead)).last_failure(NOW) == past
