"""Preflight before the first start, and the root agent afterwards."""

import json
import subprocess

import pytest

from cases.daemons import GPU_SLOTS, startd_gone_for_good
from cases.mounts import DATA, REQUIRED
from cases.network import DROP_INBOUND
from cases.resources import small
from stand_ins.nvidia import install_cards
from testpool.host import wait_until
from testpool.pool import EXECUTE

REPORT = "/run/nodecheck/report.json"


def test_preflight_passes_a_bare_machine_that_then_runs_a_job(pool):
    pool.start_central_manager()
    install_cards(pool.ep)
    pool.configure(GPU_SLOTS)
    pool.ep.sh(f"rm -rf {EXECUTE} /run/lock/condor")
    report = pool.ep.nodecheck("preflight --strict")
    assert report.exit_status == 0, report
    assert {"config.slots", "gpu.context", "network.credentials"} <= report.having("ok")
    assert report["daemons.startd"]["status"] == "skip"
    pool.start_node()
    pool.run_job("request_gpus = 1")


@pytest.mark.parametrize(
    ("config", "breakage", "check", "stops_the_boot"),
    [
        (GPU_SLOTS, ":", "config.slots", True),
        ("DAEMON_LIST = MASTER", ":", "config.role", True),
        ("", small(EXECUTE, "noexec"), "disk.execute", True),
        ("EXECUTE = /scratch/condor/execute", ":", "disk.execute", True),
        ("NETWORK_INTERFACE = 127.0.0.1", ":", "network.address", True),
        ("", "rm /usr/bin/condor_config_val", "config.installed", True),
        ("", "ip route del default", "network.collector", False),
    ],
)
def test_preflight_stops_a_bad_machine(one_pool, config, breakage, check, stops_the_boot):
    one_pool.start_central_manager()
    one_pool.configure(config)
    one_pool.ep.sh(breakage)
    report = one_pool.ep.nodecheck("preflight")
    assert (report.exit_status, report.having("fail", "unknown")) == (1, {check}), report
    assert one_pool.ep.nodecheck("preflight --fail-on blocking").exit_status == stops_the_boot


def test_preflight_waits_for_a_mount(one_pool):
    ep = one_pool.ep
    ep.write("/etc/nodecheck/nodecheck.toml", REQUIRED)
    assert ep.run("nodecheck preflight --only mounts --wait 1").returncode == 1
    command = ep.command("nodecheck preflight --only mounts --wait 60")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as waiting:
        assert b"for mounts.required" in waiting.stderr.readline()
        ep.sh(DATA)
        assert waiting.wait() == 0


def test_the_hook_takes_what_needs_root_from_a_fresh_report_of_roots(one_pool):
    one_pool.start()
    ep = one_pool.ep
    ep.sh(DROP_INBOUND)

    def warned():
        return 'NodeCheckWarned = "network.firewall"' in ep.sh("nodecheck cron", "condor")

    assert not warned()
    assert "network.firewall" in ep.sh("nodecheck agent")
    assert ep.sh("nodecheck agent 2>&1") == ""
    assert warned()

    report = json.loads(ep.sh(f"cat {REPORT}"))
    for check in report["checks"]:
        if check["id"] == "disk.execute":
            check.update(status="fail", blocks=["all"])
    ep.write(REPORT, json.dumps(report))
    assert "NodeCheckAcceptsJobs = true" in ep.sh("nodecheck cron", "condor")
    ep.sh(f"chown condor {REPORT}")
    assert not warned()
    ep.write(REPORT, json.dumps({**report, "valid_until": report["time"]}))
    assert not warned()
    assert ep.run("nodecheck agent", "condor").returncode == 2


def test_the_agent_tells_the_pool_why_a_node_vanished(pool):
    pool.install_hook()
    pool.start()
    pool.wait_for_ad("NodeCheckHealthy")
    startd_gone_for_good(pool)
    log = "/var/log/condor/MasterLog"
    wait_until(lambda: "Cannot execute" in pool.ep.sh(f"cat {log}"), "the master to try again")
    assert "daemons.startd" in pool.ep.run("nodecheck agent").stdout
    query = "condor_status -any -constraint 'MyType == \"NodeCheck\"' -af Name NodeCheckFailed"
    wait_until(lambda: pool.cm.sh(query) == "ep.pool.test daemons.startd", "the agent's ad")
    assert "Cannot execute" in " ".join(pool.cm.run("nodecheck pool", "alice").stdout.split())


def test_promtool_accepts_the_textfile(one_pool):
    ep = one_pool.ep
    ep.write("/etc/nodecheck/nodecheck.toml", '[agent]\ntextfile = "/srv/nodecheck.prom"')
    ep.write('/etc/nodecheck/checks.d/"odd \\"name"', "#!/bin/sh\nexit 1", "755")
    ep.run("nodecheck agent")
    ep.sh("promtool check metrics < /srv/nodecheck.prom")
    metrics = ep.sh("cat /srv/nodecheck.prom", "alice")
    assert 'nodecheck_check_status{check="daemons.master"} 2' in metrics
    assert 'nodecheck_check_status{check="site.odd__name"} 1' in metrics
    assert ep.sh("ls -A /srv") == "nodecheck.prom"
