"""The startd runs the hook, and the gate follows its verdict."""

import time

import pytest

from cases.mounts import DATA, HANG, REQUIRED, RESUME
from cases.network import filtering
from cases.resources import small
from cases.vm import VM_JOB
from stand_ins.nvidia import install_cards
from stand_ins.vm import VM_CONFIG, install_vm_stack
from testpool.gate import add_a_switch, assert_kept_away, own_ad
from testpool.host import wait_until
from testpool.pool import EP_ADDRESS, EXECUTE, RUNNING

FORGERY = """
+NodeCheckAcceptsJobs = true
+NodeCheckAcceptsGpuJobs = true
+NodeCheckGate = true
+NodeCheckValidUntil = 4102444800
+MyCurrentTime = 0
"""


@pytest.mark.every_version
def test_jobs_stay_away_from_a_read_only_execute_and_return_after_the_repair(pool):
    pool.ep.sh(small(EXECUTE))
    pool.install_hook("--enforce")
    pool.start()
    pool.run_job()

    pool.ep.sh(f"mount -o remount,ro {EXECUTE}")
    pool.wait_for_ad('NodeCheckFailed == "disk.execute" && !NodeCheckAcceptsJobs')
    assert f"{EXECUTE} is read-only" in pool.advertised("NodeCheckReason")[0]
    pool.wait_for_ad('State == "Unclaimed"')
    job = pool.submit(FORGERY)
    assert_kept_away(pool, job)

    pool.ep.sh(f"mount -o remount,rw {EXECUTE}")
    wait_until(lambda: pool.finished(job), "the job to run")
    pool.wait_for_ad('NodeCheckStatus == "ok" && NodeCheckReason == ""')
    assert pool.ep.sh(f"find {EXECUTE} -name '.nodecheck-*' -mmin +0.1") == ""


@pytest.mark.every_version
def test_the_gate_is_shut_without_a_fresh_verdict_and_the_switch_opens_it(pool):
    pool.install_hook("--enforce")
    pool.ep.write("/opt/hook", "#!/bin/sh\n", mode="755")
    pool.configure("STARTD_CRON_NODECHECK_EXECUTABLE = /opt/hook", name="95-late.conf")
    pool.start()
    job = pool.submit(FORGERY)
    assert_kept_away(pool, job)

    expired = "nodecheck cron | sed 's/^NodeCheckValidUntil.*/NodeCheckValidUntil = 1/'"
    pool.ep.write("/opt/hook", f"#!/bin/sh\n{expired}\n", mode="755")
    pool.wait_for_ad("NodeCheckAcceptsJobs")
    assert_kept_away(pool, pool.submit(f"{FORGERY}request_memory = 64"))

    pool.configure("NODECHECK_ENFORCE = False", name="00-early.conf")
    pool.ep.sh("condor_reconfig")
    wait_until(lambda: pool.finished(job), "the job to run")


def test_closing_the_gate_leaves_running_jobs_alone(one_pool):
    pool = one_pool
    add_a_switch(pool)
    pool.install_hook("--enforce")
    pool.start()
    job = pool.submit("arguments = 600")
    wait_until(lambda: pool.job(job, "JobStatus") == RUNNING, "the job to start")
    pool.ep.sh("touch /run/shut")
    pool.wait_for_ad("NodeCheckAcceptsJobs =?= false")
    assert_kept_away(pool, pool.submit())
    assert pool.job(job, "JobStatus NumShadowStarts") == f"{RUNNING} 1"


def test_each_switch_keeps_away_only_its_own_kind_of_job(pool):
    install_cards(pool.ep)
    install_vm_stack(pool.ep)
    pool.configure(VM_CONFIG)
    pool.ep.write("/etc/nodecheck/nodecheck.toml", '[checks."site.images"]\nblocks = "container"')
    pool.ep.write("/etc/nodecheck/checks.d/images", "#!/bin/sh\nexit 2", "755")
    pool.install_hook("--enforce")
    pool.start()
    pool.ep.sh("touch /run/gpu/mismatch; rm -f /dev/kvm")
    pool.wait_for_ad("!NodeCheckAcceptsGpuJobs && !NodeCheckAcceptsVmJobs && NodeCheckAcceptsJobs")
    options = ("request_gpus = 1", VM_JOB, '+SingularityImage = "/image"')
    gpu_job, *others = (pool.submit(wish + FORGERY) for wish in options)
    for job in (gpu_job, *others):
        assert_kept_away(pool, job)
    pool.run_job()

    pool.ep.sh("rm /run/gpu/mismatch")
    wait_until(lambda: pool.finished(gpu_job), "the GPU job to run")
    assert pool.ep.sh("ls /run/gpu") == "", "a periodic run made a context"


def test_the_gate_stays_open_when_the_central_manager_and_dns_are_cut_off(one_pool):
    pool = one_pool
    pool.install_hook("--enforce", period=12)
    pool.start()
    pool.wait_for_ad("NodeCheckAcceptsJobs")
    pool.gw.sh(filtering("forward", "drop"))
    wait_until(lambda: own_ad(pool, "NodeCheckFailed") == "network.collector", "the hook to notice")
    assert own_ad(pool, "NodeCheckAcceptsJobs") == "true"

    pool.gw.sh(filtering("input", f"ip saddr {EP_ADDRESS} drop"))
    for _ in range(2):
        ad = pool.ep.sh("nodecheck cron", "condor")
        assert 'NodeCheckFailed = "dns.servers"' in ad
        assert "NodeCheckAcceptsJobs = true" in ad


def test_one_slow_answer_closes_nothing_a_second_does_and_a_repair_reopens(one_pool):
    ep = one_pool.ep
    ep.write("/etc/nodecheck/nodecheck.toml", REQUIRED)
    ep.sh(DATA)

    def run():
        ad = ep.sh("nodecheck cron --only mounts --timeout 2 <&-", "condor").splitlines()
        values = dict(line.split(" = ", 1) for line in ad[:-1])
        return values["NodeCheckStatus"], values["NodeCheckAcceptsJobs"], ad[-1]

    assert run() == ('"ok"', "true", "- update:true")
    assert run() == ('"ok"', "true", "-")
    ep.sh(HANG)
    assert run() == ('"unknown"', "true", "- update:true")
    assert run() == ('"fail"', "false", "- update:true")
    ep.sh(RESUME)
    assert run() == ('"ok"', "true", "- update:true")


def test_runs_against_a_mount_that_is_stuck_for_good_leave_one_process(one_pool):
    ep = one_pool.ep
    ep.write("/etc/nodecheck/nodecheck.toml", REQUIRED)
    # A request that a FUSE daemon has taken and cannot answer cannot be killed.
    ep.sh(f"{DATA.replace('/data', '/lower')}; {DATA.replace('/srv/export', '/lower')}; {HANG}")
    try:
        for _ in range(6):
            ad = ep.sh("nodecheck cron --only mounts --timeout 1.5", "condor")
        assert 'NodeCheckFailed = "mounts.required"' in ad
        assert "still stuck" in ad
        assert ep.sh("pgrep --count --exact nodecheck") == "1"
    finally:
        ep.sh(RESUME)
    wait_until(lambda: ep.run("pgrep --exact nodecheck").returncode, "the process to end")
    assert "NodeCheckAcceptsJobs = true" in ep.sh("nodecheck cron --only mounts", "condor")


@pytest.mark.parametrize(
    "roots_alone",
    [
        "chmod 600 /etc/condor/condor_config",
        "echo 'LOCAL_CONFIG_FILE = /usr/bin/test -r /etc/shadow |' >> /etc/condor/condor_config",
    ],
)
def test_a_configuration_that_only_root_can_read_closes_nothing(one_pool, roots_alone):
    one_pool.ep.sh(roots_alone)
    assert one_pool.ep.nodecheck("--only config.syntax").exit_status == 0
    ad = one_pool.ep.sh("nodecheck cron --only config.syntax", "condor")
    assert 'NodeCheckStatus = "unknown"' in ad
    assert "NodeCheckAcceptsJobs = true" in ad


def test_runs_at_once_do_not_disturb_each_other(one_pool):
    one_pool.start()
    ads = one_pool.ep.sh("for run in 1 2 3 4; do nodecheck cron & done; wait", "condor")
    assert ads.count('NodeCheckDiskStatus = "ok"') == 4
    assert one_pool.ep.sh(f"find {EXECUTE} /run/condor/nodecheck -name '.*'") == ""


def test_a_whole_report_comes_when_every_probe_of_htcondor_hangs(one_pool):
    ep = one_pool.ep
    ep.write("/usr/bin/condor_config_val", "#!/bin/sh\ntrap '' TERM; sleep 999 & wait", "755")
    report = ep.nodecheck("--timeout 2")
    assert report.exit_status == 3
    assert {"daemons.startd", "disk.execute", "network.collector"} <= report.having("unknown")
    time.sleep(0.3)
    assert ep.run("pgrep --exact sleep").returncode == 1
