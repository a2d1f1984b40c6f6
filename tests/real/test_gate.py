"""What could leave the gate open with nobody looking, or shut on a healthy node."""

import json

import pytest

from cases.daemons import GPU_SLOTS
from cases.mounts import DATA, HANG, RESUME
from cases.sites import NO_METHOD_IN_COMMON
from soak import soak
from stand_ins.nvidia import SECOND, install_cards
from testpool.gate import add_a_switch, assert_kept_away, own_ad, wait_for_a_later_verdict
from testpool.hook import printed_ad
from testpool.host import wait_until
from testpool.pool import RUNNING

REPORT = "/run/nodecheck/report.json"


def test_a_short_soak(pool):
    assert soak(pool, steps=16, seed=1, most_seconds_apart=2).closings == []


def test_the_collector_learns_of_a_verdict_at_once_at_the_usual_update_interval(pool):
    add_a_switch(pool)
    pool.configure("UPDATE_INTERVAL = 300\nuse FEATURE : StaticSlots\nIS_OWNER = START =?= false")
    pool.install_hook("--enforce")
    pool.ep.sh("touch /run/shut")  # from the start, since an idle 25 seldom evaluates IS_OWNER
    pool.start()
    pool.wait_for_ad('State == "Owner" && !NodeCheckAcceptsJobs')
    pool.ep.sh("rm /run/shut")
    pool.run_job()
    pool.ep.sh("touch /run/shut")
    pool.wait_for_ad("!NodeCheckAcceptsJobs")


@pytest.mark.every_version
def test_a_draining_start_opens_no_closed_node_or_is_reported(pool):
    add_a_switch(pool)
    pool.install_hook("--enforce", period="1min")
    pool.configure("MaxJobRetirementTime = 6000")
    pool.start()
    long_job = pool.submit("arguments = 600")
    wait_until(lambda: pool.job(long_job, "JobStatus") == RUNNING, "the job to start")
    pool.ep.sh("touch /run/shut; condor_reconfig")
    pool.wait_for_ad("NodeCheckAcceptsJobs =?= false")
    pool.cm.sh("condor_drain -graceful -start true ep.pool.test")
    if pool.version == "23.9":
        assert pool.ep.nodecheck("--only config.gate")["config.gate"]["code"] == "draining"
        return
    assert_kept_away(pool, job := pool.submit())
    failed = 'NodeCheckClosedBy =!= "site"'
    wait_until(lambda: failed in pool.cm.sh("condor_status -health"), "the startd's own ad")
    pool.configure("NODECHECK_ENFORCE = false", name="00-off.conf")
    pool.ep.sh("condor_reconfig")
    wait_until(lambda: pool.finished(job), "backing out to open everything")


def test_after_a_boot_the_gate_waits_for_the_agent_and_a_stopped_one_is_reported(one_pool):
    pool = one_pool
    add_a_switch(pool, mode="700")
    pool.install_hook("--enforce", period="30min")
    pool.start()
    pool.wait_for_ad('NodeCheckBlockedBy == "config.agent:all"')
    pool.wait_for_ad("NodeCheckValidUntil - NodeCheckTime == 3 * 1800")
    assert_kept_away(pool, job := pool.submit())
    pool.ep.sh("nodecheck agent")
    wait_until(lambda: pool.finished(job), "the job to run")

    pool.ep.run("touch /run/shut; nodecheck agent")
    set_back = "faketime --exclude-monotonic -f -18m nodecheck cron --only site"
    assert 'BlockedBy = "site.switch:all"' in pool.ep.sh(set_back, "condor")

    report = json.loads(pool.ep.sh(f"cat {REPORT}"))
    aged = {name: report[name] - 1000 for name in ("time", "valid_until")}
    pool.ep.write(REPORT, json.dumps(report | aged))
    pool.ep.sh("condor_reconfig")
    pool.wait_for_ad('NodeCheckCode == "site.switch:agent-stopped" && !NodeCheckAcceptsJobs')
    pool.wait_for_ad('stringListMember("config.agent", NodeCheckWarned)')
    assert "network.credentials" in pool.advertised("NodeCheckUnknown")[0]


@pytest.mark.real_waits
def test_a_step_of_the_clock_neither_blinds_the_gate_nor_keeps_it_shut(one_pool):
    pool = one_pool
    add_a_switch(pool)
    pool.install_hook("--enforce", period="1h")
    pool.start_central_manager()
    pool.ep.sh("""
        echo +0 > /etc/faketimerc
        export LD_PRELOAD=$(ls /usr/lib/*/faketime/libfaketime.so.1)
        FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1 condor_master
    """)
    pool.run_job()
    pool.ep.sh("sleep 6; touch /run/shut; echo -18m > /etc/faketimerc")
    wait_until(lambda: own_ad(pool, "NodeCheckBlockedBy") == "site.switch:all", "another look")
    job = pool.submit()

    def is_turned_away():
        """A startd whose update was due at the step sends no more, so the job matches it still."""
        is_refused = "claiming protocol failed" in pool.ep.peek("/var/log/condor/StartLog")
        return is_refused or "no match" in pool.job(job, "LastRejMatchReason")

    wait_until(is_turned_away, "the job to be turned away")
    assert pool.job(job, "NumShadowStarts") in ("0", "undefined")
    pool.ep.sh("rm /run/shut; echo +0 > /etc/faketimerc")
    wait_until(lambda: pool.finished(job), "the job to run")


def test_where_the_hook_may_not_ask_the_agent_stands_for_it(one_pool):
    pool = one_pool
    install_cards(pool.ep)
    pool.configure(f"{GPU_SLOTS}\n{NO_METHOD_IN_COMMON}")
    pool.install_hook("--enforce")
    pool.start()
    pool.run_job("request_gpus = 1")
    pool.wait_for_ad('NodeCheckStatus == "ok"')
    pool.ep.sh("touch /run/gpu/lost; nodecheck agent || :")
    pool.wait_for_ad('NodeCheckBlockedBy == "gpu.cards:gpu"')
    pool.wait_for_ad(f'NodeCheckSubjects == "{SECOND}"')  # only root learns what is advertised
    pool.wait_for_ad(f'NodeCheckAcceptsGpuJobs == (AssignedGPUs != "{SECOND}")')
    pool.run_job("request_gpus = 1")


def test_a_blocking_site_check_that_always_hangs_closes_even_with_nowhere_to_remember(one_pool):
    pool = one_pool
    pool.ep.write("/etc/nodecheck/checks.d/data", "#!/bin/sh\nls /data/", "755")
    settings = '[checks."site.data"]\nblocks = "all"\ntimeout = 2'
    pool.ep.write("/etc/nodecheck/nodecheck.toml", settings)
    pool.ep.sh(
        f"{DATA}; mount -t tmpfs -o size=1m,ro none /dev/shm; mkdir -m 555 /run/condor/nodecheck"
    )
    pool.install_hook("--enforce")
    pool.start()
    pool.ep.sh(HANG)
    try:
        assert printed_ad(pool, "--only site")["NodeCheckCode"] == "site.data:timeout"
        assert printed_ad(pool, "--only site")["NodeCheckBlockedBy"] == "site.data:all"
        pool.wait_for_ad('NodeCheckBlockedBy == "site.data:all"')
        assert_kept_away(pool, job := pool.submit())
    finally:
        pool.ep.sh(RESUME)
    wait_until(lambda: pool.finished(job), "the job to run")


def test_a_hung_group_database_is_no_hung_disk(one_pool):
    pool = one_pool
    pool.install_hook("--enforce")
    pool.start()
    pool.ep.sh("""
        chgrp condor /var/lib/condor; chmod 750 /var/lib/condor
        mv /etc/group /root; mkfifo -m 644 /etc/group
    """)
    wait_for_a_later_verdict(pool)
    for _ in range(2):
        wait_for_a_later_verdict(pool)
        # From the collector, since root's condor_status can itself hang on the node.
        accepts = set(pool.advertised("NodeCheckAcceptsJobs"))
        assert accepts == {"true"}, pool.advertised("NodeCheckReason")
    pool.ep.sh("mv /root/group /etc; chmod 755 /var/lib/condor")
    pool.run_job()


@pytest.mark.every_version
def test_a_manual_run_tells_the_gate_and_the_hook_as_the_running_startd_has_them(pool):
    def found(check_id):
        finding = pool.ep.nodecheck(f"--only {check_id}")[check_id]
        return finding["code"] or finding["evidence"].get("gate_enforced")

    pool.configure("ENABLE_RUNTIME_CONFIG = true\nSTARTD.SETTABLE_ATTRS_ADMINISTRATOR = *")
    pool.start()
    pool.install_hook("--enforce", period="1h")
    assert found("config.gate") == "not-in-force"
    for line, expected in {
        "STARTD_CRON_JOBLIST = none": "hook-dropped",
        'NODECHECK_ENFORCE = "true"': "not-in-force",
        "NODECHECK_ENFORCE = false # until Monday": False,
    }.items():
        pool.ep.sh(f"condor_config_val -startd -rset '{line}'; condor_reconfig")
        wait_until(lambda expected=expected: found("config.gate") == expected, line, seconds=20)
        pool.ep.sh(f"condor_config_val -startd -runset {line.split()[0]}; condor_reconfig")
    pool.run_job()
    assert found("config.gate") is True

    pool.ep.sh("pkill -KILL --exact nodecheck")
    wait_until(lambda: found("config.hook") == "not-running", "the hook to be missed", seconds=20)
    pool.configure("STARTD_CRON_NODECHECK_PERIOD = 1", name="91-period.conf")
    pool.ep.sh("condor_reconfig")
    wait_for_a_later_verdict(pool)


def test_condor_config_leaves_out_a_gate_that_the_startd_would_not_survive(one_pool):
    pool = one_pool
    pool.configure("if defined NODECHECK_GATE\nerror : no gates here\nendif", name="95-late.conf")
    done = pool.ep.run("nodecheck condor-config --enforce")
    assert (done.returncode, "no gates here" in done.stderr) == (1, True)
    assert "hook.conf" in done.stdout
    assert "gate.conf" not in done.stdout


def test_a_package_that_another_account_can_write_is_copied_and_not_included(one_pool):
    pool = one_pool
    pool.ep.sh("chown alice /opt/nodecheck/lib")
    done = pool.ep.run("nodecheck condor-config --enforce")
    assert "Another account can write /opt/nodecheck/lib" in done.stderr
    assert "include ifexist : /opt" not in done.stdout
    pool.configure(done.stdout, name="90-nodecheck.conf")
    assert pool.ep.nodecheck("--only config.gate")["config.gate"]["evidence"]["gate_enforced"]
