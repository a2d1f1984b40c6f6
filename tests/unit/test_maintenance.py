"""Closures and silences, from facts to every output; and times as people type them."""

import json
from datetime import datetime

import classad2
import pytest

from nodecheck.cli.moments import moment_in
from nodecheck.condor.job_outcome import Blame, Failure, JobRun
from nodecheck.model import wire
from nodecheck.model.facts import RunContext
from nodecheck.model.maintenance import Maintenance, Notice
from nodecheck.model.request import Request
from nodecheck.model.settings import Settings
from nodecheck.outputs import classad, monitoring, text
from nodecheck.probes.condor.starters import Starters
from nodecheck.probes.host.folders import Scratch
from nodecheck.store import MAINTENANCE
from periodic import Node, holds
from samples import NOW, TIMEOUT, cards, config, folder, problems, report
from testpool.cache import CHECKOUT

FULL = {"/execute": Scratch(folder(free_kib=0))}
NOTICE = Notice("known", "carol", NOW, NOW + 1000)
CLOSED = Maintenance(NOTICE)
SITES_GATE = config(
    START="NodeCheckAcceptsJobs",
    STARTD_CRON_JOBLIST="NODECHECK",
    STARTD_CRON_NODECHECK_EXECUTABLE="/usr/bin/nodecheck",
    STARTD_CRON_NODECHECK_PERIOD="5m",
    STARTD_CRON_NODECHECK_MODE="Periodic",
)


def silenced(check_id):
    return Maintenance(silenced={check_id: NOTICE})


def test_a_closure_outlasts_runs_that_cannot_read_it_and_then_ends_by_itself():
    node = Node()
    holds(node.hook(CLOSED), AcceptsJobs=False, AcceptsVmJobs=False, Healthy=True, update=True)
    holds(node.hook((Maintenance, TIMEOUT)), AcceptsJobs=False)
    stopped = RunContext("ep.test", NOW + 900, interruption="stop")
    holds(node.hook(stopped, (Maintenance, TIMEOUT)), AcceptsJobs=False)
    holds(node.hook(CLOSED), AcceptsJobs=True, BlockedBy="", update=True)


@pytest.mark.parametrize(("fault", "let_in"), [((), ["alice"]), ((FULL,), [])])
def test_a_closure_lets_in_the_owners_that_it_allows_unless_there_is_a_fault(fault, let_in):
    allowing = Maintenance(Notice("new", "carol", NOW, allows=("alice", "al")))
    attributes = classad.as_ad(classad.attributes(report(allowing, *fault)))

    def accepts(owner):
        return classad2.parseOne(attributes.replace("TARGET.Owner", owner)).eval(
            "NodeCheckAcceptsVmJobs"
        )

    assert [name for name in ("alice", "Alice", "ali", "bob") if accepts(f'"{name}"')] == let_in
    assert accepts("undefined") is False


def test_a_closure_quiets_alerts_only_where_it_keeps_jobs_away():
    heeded, void = report(CLOSED, FULL, SITES_GATE), report(CLOSED, FULL)
    assert [monitoring.nagios_code(one, strict=True) for one in (heeded, void)] == [0, 2]
    assert "nodecheck_maintenance 1" in monitoring.prometheus(heeded)
    assert "nodecheck_maintenance 0" in monitoring.prometheus(void)
    assert "FAIL    disk.execute" in text.render(heeded).replace("\x1b[0m", "").replace(
        "\x1b[1m", ""
    )


def test_a_silenced_failure_neither_blocks_nor_passes_and_comes_back():
    node = Node()
    holds(node.hook(FULL, silenced("disk.execute")), AcceptsJobs=True, Silenced="disk.execute")
    holds(node.hook(FULL, silenced("disk.execute"), after=900), AcceptsJobs=False, Silenced="")
    found = report(FULL, silenced("disk.execute"))
    assert 'severity{check="disk.execute"}' not in monitoring.prometheus(found)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (silenced("disk.log"), "1 is silenced"),
        (Request(settings=Settings(skip=("disk.log",))), "1 is turned off"),
    ],
)
def test_what_does_not_count_is_not_called_passed(change, words):
    shown, plugin = text.render(report(change)), monitoring.nagios(report(change), False)
    assert (words in shown, words in plugin, "disk.log" in shown) == (True, True, True)
    assert "every check" not in shown


def test_a_silence_hides_no_lost_jobs():
    failure = Failure(Blame.NODE, "no")
    jobs = Starters(
        [JobRun(NOW - n, NOW - n, started=False, failure=failure) for n in (3, 2, 1)], NOW
    )
    assert "jobs.starters" not in problems(FULL, jobs)
    assert problems(FULL, jobs, silenced("disk.execute"))["jobs.starters"] == "fail all"


def test_a_silenced_cards_fault_closes_no_slot():
    found = report(cards(uncorrected_errors=1), silenced("gpu.ecc"))
    assert (found.accepts("gpu"), found.gpus.gated) == (True, ())


def test_a_record_that_a_reboot_would_lose_warns():
    assert problems(Maintenance(disk_error="it cannot be read")) == {"config.maintenance": "warn"}


def test_a_record_of_format_1_opens_whole():
    stored = (CHECKOUT / "tests/unit/stored/maintenance-1.json").read_bytes()
    opened = json.loads(wire.encode(MAINTENANCE.decode(stored, Maintenance)[1]))
    for notice in (opened["closed"], *opened["silenced"].values()):
        assert notice.pop("allows") == []
    assert opened | {"format": 1, "saved": 1799999999.0} == json.loads(stored)


WEDNESDAY_NOON = datetime(2031, 5, 14, 12)


@pytest.mark.parametrize(
    ("words", "direction", "meant"),
    [
        ("2d", 1, "05-16 12:00"),
        ("1h30m", 1, "05-14 13:30"),
        ("1.5 Hours", 1, "05-14 13:30"),
        ("1w", 1, "05-21 12:00"),
        ("2 days ago", -1, "05-12 12:00"),
        ("18:00", 1, "05-14 18:00"),
        ("9:30", 1, "05-15 09:30"),
        ("22:00", -1, "05-13 22:00"),
        ("Friday", 1, "05-16 00:00"),
        ("fri 17:00", 1, "05-16 17:00"),
        ("wednesday", 1, "05-21 00:00"),
        ("yesterday 18:00", -1, "05-13 18:00"),
        ("2031-06-01", 1, "06-01 00:00"),
        ("2031-06-01T08:15", 1, "06-01 08:15"),
        (" 2031-06-01  08:15:00 ", 1, "06-01 08:15"),
    ],
)
def test_a_moment(words, direction, meant):
    found = datetime.fromtimestamp(moment_in(words, WEDNESDAY_NOON, direction))
    assert f"{found:%m-%d %H:%M}" == meant


@pytest.mark.parametrize(
    "words", ["", "2", "soon", "25:00", "2031-13-01", "1y", "-2d", "01/02/2031"]
)
def test_what_is_no_moment(words):
    with pytest.raises(ValueError):
        moment_in(words, WEDNESDAY_NOON, 1)
