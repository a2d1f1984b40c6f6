"""Hosts, accounts and environments other than those of a plain execute node."""

import pytest

from cases.resources import LVM, install_lvm
from testpool.gate import own_ad, wait_for_a_later_verdict
from testpool.host import wait_until


def test_an_access_point_is_told_its_commands_in_every_format(one_pool):
    cm = one_pool.cm
    one_pool.start_central_manager()
    for form in ("text", "json", "classad", "nagios"):
        done = cm.run(f"nodecheck --format {form}", "alice")
        said = " ".join(done.stdout.split())
        assert done.returncode == 3
        assert all(words in said for words in ("no execute node", "nodecheck pool", "why")), said
        assert not any(words in said for words in ("FAIL", "unfit", "ROLE", "CRITICAL")), said
    assert cm.nodecheck("preflight").having("fail", "unknown", "ok") == {"config.role"}
    assert cm.nodecheck("--only batch").exit_status == 0

    one_pool.configure("DAEMON_LIST = MASTER")
    one_pool.start_node()
    assert one_pool.ep.nodecheck()["daemons.startd"]["code"] == "not-configured"


def test_a_host_without_htcondor_does_not_pass(one_pool):
    one_pool.ep.sh("rm /usr/bin/condor_config_val")
    for only in ("", "--only disk", "--only daemons"):
        report = one_pool.ep.nodecheck(only)
        assert (report.exit_status, report["config.installed"]["code"]) == (3, "not-installed")
    assert "HTCondor is not installed" in one_pool.ep.run("nodecheck").stdout
    assert 'NodeCheckStatus = "unknown"' in one_pool.ep.sh("nodecheck cron", "condor")
    assert one_pool.ep.run("nodecheck preflight").returncode == 1


def test_omp_num_threads_in_the_masters_environment_closes_no_node(pool):
    pool.install_hook("--enforce")
    pool.start_central_manager()
    pool.ep.sh("OMP_NUM_THREADS=64 condor_master")
    pool.run_job()
    pool.wait_for_ad('DetectedCpus == 64 && NodeCheckBlockedBy == ""')
    for user in ("root", "condor", "alice"):
        report = pool.ep.nodecheck("--only cpu.count,config.slots", user)
        assert not report.having("fail"), report


@pytest.mark.parametrize(
    "line",
    ["include : /etc/condor/own", "include ifexist : /etc/condor/own", "include ifexist : $F(OWN)"],
)
def test_a_file_that_only_root_may_read_is_no_dead_master(one_pool, line):
    pool = one_pool
    pool.start()  # and its address stays behind in the usual LOG
    pool.ep.sh("pkill -KILL '^condor_'; install -d -o condor /var/lib/condor/log")
    pool.ep.write("/etc/condor/own", "LOG = /var/lib/condor/log\n", mode="600")
    pool.configure(f"OWN = /etc/condor/own\n{line}")
    pool.install_hook("--enforce")
    pool.start_node()
    pool.run_job()
    report = pool.ep.nodecheck(user="condor")
    assert (report.having("fail"), report.exit_status) == (set(), 3), report
    assert "$F(OWN)" in line or "may not read /etc/condor/own" in str(report)


@pytest.mark.parametrize("ids", ["CONDOR_IDS = $(id -u).$(id -g)", ""])
def test_preflight_passes_a_personal_pool_in_a_closed_home(one_pool, ids):
    ep, home = one_pool.ep, "/home/alice/condor"
    script = f"""
        chmod 700 /home/alice; mkdir -p {home}/log {home}/spool {home}/execute
        cat > {home}/config <<END
RELEASE_DIR = /usr
LIBEXEC = /usr/libexec/condor
LOCAL_DIR = {home}
use ROLE : Personal
{ids}
END
    """
    ep.sh(script, "alice")
    report = ep.nodecheck("preflight", "alice", f"CONDOR_CONFIG={home}/config")
    assert (report.exit_status, report["disk.execute"]["status"]) == (0, "ok"), report


def test_preflight_names_a_missing_volume_group_and_an_error_in_start(one_pool):
    pool = one_pool
    pool.configure(f'{LVM} = gone\nSTART = "a" && 1')
    only = "preflight --only disk,config"
    assert pool.ep.nodecheck(only)["disk.volumes"]["code"] == "no-tools"
    install_lvm(pool)
    report = pool.ep.nodecheck(only)
    assert (report["disk.volumes"]["code"], report["config.start"]["code"]) == (
        "missing",
        "always-error",
    )
    pool.configure("LVM_VOLUME_GROUP_NAME = system\nSTART = 1 && true")
    assert pool.ep.nodecheck(only).exit_status == 0


def test_a_missing_volume_group_closes_the_node_before_any_job(pool):
    pool.configure(f"{LVM} = gone")
    install_lvm(pool)
    pool.install_hook("--enforce")
    pool.start_central_manager()
    pool.start_node()
    wait_until(lambda: "volume group gone" in str(pool.ep.nodecheck(user="condor").checks), "it")
    pool.ep.run("nodecheck agent")
    wait_until(lambda: own_ad(pool, "NodeCheckBlockedBy") == "disk.volumes:all", "the gate", 40)


def test_a_hook_that_is_killed_comes_back_in_seconds(pool):
    pool.ep.sh("nodecheck condor-config --enforce > /etc/condor/config.d/90-nodecheck.conf")
    pool.configure("STARTD_CRON_NODECHECK_PERIOD = 1h")
    pool.start()
    pool.wait_for_ad("NodeCheckValidUntil - NodeCheckTime == 3 * 3600")
    assert not (report := pool.ep.nodecheck("--only config")).having("warn", "fail"), report
    pool.ep.sh("sleep 6; pkill -KILL --exact nodecheck")
    wait_for_a_later_verdict(pool)

    pool.configure("STARTD_CRON_NODECHECK_MODE = Periodic", name="95-late.conf")
    assert pool.ep.sh("condor_config_val STARTD_CRON_NODECHECK_PERIOD") == "1h"
