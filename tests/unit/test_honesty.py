"""No ok without a look, no fault on the wrong machine, and no order lost."""

import pytest

from nodecheck.condor.dropin import period_of
from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import execute_folders
from nodecheck.model.facts import NeedsRoot, NoAnswer, Refused, Why
from nodecheck.model.finding import Status
from nodecheck.model.history import DAY, Episode, History, HistoryUpdate
from nodecheck.model.maintenance import Maintenance
from nodecheck.model.record import replace
from nodecheck.model.request import Mode, Request
from nodecheck.model.settings import Override, Settings
from nodecheck.outputs import monitoring, text
from nodecheck.probes.condor import requirements
from nodecheck.probes.condor.environment import StartdEnvironment
from nodecheck.probes.condor.executables import Executables, Obstacle
from nodecheck.probes.condor.logs import DaemonLogs
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.gpu.xids import Xid, Xids
from nodecheck.probes.host.accounts import JobAccounts
from nodecheck.probes.host.maintenance import MaintenanceOnDisk
from nodecheck.probes.host.volumes import Volumes
from nodecheck.store import MAINTENANCE, durable
from periodic import Node, holds
from rule_rows import DROPIN
from samples import ABSENT, NOW, TIMEOUT, config, daemons, problems, report, slots

NO_STARTD = daemons(startd=None), (Slots, NoAnswer(Why.UNAVAILABLE, "none", origin="Slots"))
LVM = config(STARTD_ENFORCE_DISK_LIMITS="true", LVM_VOLUME_GROUP_NAME="jobs")
BAD_XID = Xids([Xid("0000:01:00", 79, 5)])
MANY_CPUS = slots(dict.fromkeys(("DetectedCpus", "TotalCpus", "TotalSlotCpus"), 64))


@pytest.mark.parametrize("gap", [TIMEOUT, Refused("no", True).answer, Refused("no", False).answer])
@pytest.mark.parametrize(
    "check",
    ["config.gate", "config.start", "config.starter", "cpu.overcommit", "memory.overcommit"],
)
def test_what_needs_the_startds_word_is_not_ok_without_it(check, gap):
    assert report(config(**DROPIN), (Slots, gap)).findings[check].status is not Status.OK


def test_a_program_that_this_account_cannot_reach_is_left_to_root():
    unseen = dict.fromkeys(("STARTER", "USER_JOB_WRAPPER"), Obstacle(is_unseen=True))
    findings = report(config(USER_JOB_WRAPPER="/w"), Executables(unseen)).findings
    assert {findings[id_].code for id_ in ("config.starter", "config.job_wrapper")} == {
        "needs-root"
    }


def test_every_term_of_start_is_evaluated():
    start = " && ".join([*(f"Memory != {n}" for n in range(150)), '"a"'])
    assert requirements.parse_start(config(START=start)).errors == {"START": '"a"'}


def test_the_last_of_very_many_slots_is_checked():
    many = {"NUM_SLOTS": 9000, "SLOT_TYPE_0_PARTITIONABLE": "false"}
    knobs = config(**many, SLOT9000_EXECUTE="/last", SLOT9001_EXECUTE="/unused")
    assert execute_folders(knobs) == ["/execute", "/last"]
    knobs = config(**many, SLOT9000_USER="ghost", STARTER_ALLOW_RUNAS_OWNER="false")
    assert problems(knobs, JobAccounts([], ["ghost"]))["config.slot_users"] == "fail all"


@pytest.mark.parametrize(
    ("environment", "found"),
    [
        (StartdEnvironment(64), {"cpu.overcommit": "fail"}),
        (StartdEnvironment(), {"cpu.count": "fail all"}),
        (NeedsRoot("no").answer, {"cpu.count": "warn", "cpu.overcommit": "fail"}),
    ],
)
def test_cpus_that_the_startd_was_told_of_are_not_lost(environment, found):
    assert problems(MANY_CPUS, (StartdEnvironment, environment)) == found


def test_a_missing_volume_group_blocks_only_a_startd_that_uses_it():
    assert problems(LVM, Volumes()) == {}
    assert problems(LVM, Volumes(lacking="jobs")) == {"disk.volumes": "fail all"}
    edited = replace(LVM, changed={"/etc/condor/site.conf": NOW})
    assert problems(edited, Volumes(lacking="jobs")) == {"disk.volumes": "fail"}
    blind = (Volumes, NeedsRoot("no").answer)
    assert problems(LVM, blind, DaemonLogs([], lvm_failed=True)) == {"disk.volumes": "warn"}


@pytest.mark.parametrize("others", ["SCHEDD", "COLLECTOR, NEGOTIATOR", "SECOND"])
def test_a_host_of_another_role_neither_passes_nor_fails(others):
    knobs = config(DAEMON_LIST=f"MASTER {others}", SECOND="/usr/sbin/condor_schedd")
    found = report(knobs, *NO_STARTD)
    assert ([*found.problems], found.status) == (["config.role"], Status.UNKNOWN)
    assert "is no HTCondor execute node" in text.render(found)
    assert 'accepts_jobs{kind="all"} 0' in monitoring.prometheus(found)


def test_a_worker_that_has_lost_its_role_fails():
    assert problems(config(DAEMON_LIST="MASTER KBDD"), *NO_STARTD) == {"daemons.startd": "fail all"}
    assert problems(config(DAEMON_LIST="MASTER SCHEDD")) == {"config.role": "fail"}


def test_a_host_without_htcondor_does_not_pass():
    assert problems((Config, ABSENT)) == {"config.installed": "unknown"}


def test_a_lost_closure_keeps_jobs_away_and_quiets_no_alert():
    lost = Maintenance.in_place_of_a_lost_closure("it is damaged")
    assert monitoring.nagios_code(report(lost), strict=False) == 2
    unchecked = Request(Mode.CRON, settings=Settings(skip=("config",)))
    holds(Node().hook(lost, unchecked), AcceptsJobs=False)


def test_a_record_that_is_not_on_disk_warns():
    assert problems(MaintenanceOnDisk("it is old")) == {"config.maintenance": "warn"}


@pytest.mark.needs_root
def test_each_unreadable_record_is_kept_once(tmp_path, monkeypatch):
    monkeypatch.setattr(durable, "DISK_FOLDER", str(tmp_path))
    monkeypatch.setattr(durable, "RUN_FOLDER", str(tmp_path / "run"))
    for junk in ("one", "two"):
        (tmp_path / "maintenance.json").write_text(junk)
        tmp_path.chmod(0o777)  # so nothing may be written there
        MAINTENANCE.save(Maintenance())
        assert MAINTENANCE.disk_error(Maintenance)
        tmp_path.chmod(0o755)
        MAINTENANCE.save(Maintenance())
        assert not MAINTENANCE.disk_error(Maintenance)
    assert [path.read_text() for path in sorted(tmp_path.glob("maintenance.json.*"))] == [
        "one",
        "two",
    ]


def test_a_block_that_the_site_asked_for_outlasts_the_agent():
    settings = Settings(checks={"gpu.xid": Override(blocks=("all",))})
    node = Node()
    node.agent(Request(Mode.AGENT, settings=settings), BAD_XID)
    blind = Request(Mode.CRON, settings=settings), (Xids, NeedsRoot("no").answer)
    holds(node.hook(*blind, after=DAY), Code="gpu.xid:agent-stopped", AcceptsJobs=False)


@pytest.mark.parametrize(("text", "seconds"), [("5m", 300), ("10s,1h", 3600), ("10s,10s,7", 7)])
def test_the_hooks_period_follows_the_startds_pause(text, seconds):
    assert period_of(text) == seconds


def failure(since, until=0):
    return Episode("hook", "disk.log", Status.FAIL, "full", "", since, until)


def test_entries_dated_ahead_neither_flap_nor_push_others_out():
    ahead = [failure(NOW + DAY + 10 * n, NOW + DAY + 10 * n + 5) for n in range(600)]
    whole = History((real := failure(NOW - 60, NOW - 30), *ahead))
    assert whole.flapping(NOW) == {}
    assert real in whole.bounded(now=NOW).episodes


def test_a_fault_that_began_by_a_clock_that_was_ahead_begins_again_and_can_end():
    past = History((failure(NOW + DAY),))
    goes_on = past.after(HistoryUpdate("hook", NOW, {"disk.log": failure(NOW)}))
    assert goes_on.start_of("disk.log", Status.FAIL) == NOW
    over = goes_on.joined(past).after(HistoryUpdate("hook", NOW + 60))
    assert over.last_failure(NOW + 60) == failure(NOW, NOW + 60)
