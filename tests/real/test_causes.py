"""Causes that take more than one row of the fault table to show."""

import pytest

from cases.mounts import HANG, RESUME, fuse
from stand_ins.nvidia import install_cards
from testpool.host import wait_until
from testpool.pool import EXECUTE, POCL_VENDOR, RUNNING

LOG = "/var/log/condor"


def test_gpu_slots_that_keep_the_startd_down_lead_to_opencls_closed_folder(pool):
    pool.configure("SLOT_TYPE_1 = cpus=1, gpus=1\nNUM_SLOTS_TYPE_1 = 1")
    pool.ep.sh(f"{POCL_VENDOR}; chmod 700 /etc/OpenCL/vendors")
    pool.start_central_manager()
    pool.start_node()

    def report_of_the_shortage():
        report = pool.ep.nodecheck()
        return any(one["code"] == "too-few-gpus" for one in report.checks.values()) and report

    opencl = wait_until(report_of_the_shortage, "the startd to miss its GPUs")["gpu.opencl"]
    assert (opencl["status"], "-1001" in opencl["summary"]) == ("fail", True)
    assert "/etc/OpenCL/vendors" in opencl["remedy"]


def test_a_hung_log_folder_is_named(one_pool):
    pool = one_pool
    pool.ep.sh(f"install -d -o condor /srv/log; {fuse('/srv/log', LOG)}")
    pool.start()
    pool.ep.sh(HANG)
    try:
        report = pool.ep.nodecheck()
    finally:
        pool.ep.sh(RESUME)
    assert report.having("fail") == {"disk.log"}, report
    assert LOG in report["disk.log"]["remedy"]


def test_a_peaceful_restart_is_no_fault_of_the_hook(pool):
    pool.install_hook("--enforce")
    pool.start()
    job = pool.submit("arguments = 600")
    wait_until(lambda: pool.job(job, "JobStatus") == RUNNING, "the job to start")
    pool.ep.sh("condor_restart -peaceful -startd")
    wait_until(lambda: pool.ep.run("pgrep --exact nodecheck").returncode, "the hook to end")
    later = pool.ep.nodecheck("--only config", environment="faketime --exclude-monotonic -f +20m")
    assert "shutting down" in later["config.hook"]["summary"]
    assert later.exit_status == 0, later


def test_a_fault_that_the_hook_and_a_manual_run_both_find_is_one_fault(one_pool):
    pool = one_pool
    install_cards(pool.ep)
    pool.install_hook("--enforce")
    pool.start()
    pool.ep.sh("touch /run/gpu/ecc")
    pool.wait_for_ad('NodeCheckBlockedBy == "gpu.ecc:gpu"')
    assert pool.ep.nodecheck().having("fail", "warn") == {"gpu.ecc"}
    assert pool.ep.nodecheck("--only config").having("fail", "warn") == set()


def test_the_agent_is_silent_on_an_access_point(one_pool):
    one_pool.start_central_manager()
    done = one_pool.cm.run("nodecheck agent")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert one_pool.cm.sh("condor_status -any -constraint 'MyType == \"NodeCheck\"' -af Name") == ""


def test_a_typo_in_the_settings_reaches_the_textfile(one_pool):
    ep = one_pool.ep
    one_pool.start()
    ep.write("/etc/nodecheck/nodecheck.toml", '[agent]\ntextfile = "/srv/nodecheck.prom"\n')
    ep.sh("nodecheck agent")
    ep.run("echo 'oops =' >> /etc/nodecheck/nodecheck.toml; nodecheck agent")
    assert 'nodecheck_check_status{check="config.settings"} 3' in ep.sh("cat /srv/nodecheck.prom")


def test_a_wrong_line_at_the_end_of_a_long_hosts_file_is_found(one_pool):
    one_pool.start()
    one_pool.ep.sh("""
        seq -f '0.0.0.0 blocked-%.0f.example.org' 200000 >> /etc/hosts
        echo '192.0.2.77 cm.pool.test' >> /etc/hosts
    """)
    assert one_pool.ep.nodecheck("--only dns")["dns.hosts"]["code"] == "contradicts"


@pytest.mark.parametrize(
    ("config", "breakage", "stops"),
    [
        ("", f"install -d -o condor -m 700 {EXECUTE}", {"25"}),
        ("SLOT1_EXECUTE = /var/lib/condor/first", ":", {"23.9", "25"}),
    ],
)
@pytest.mark.every_version
def test_preflight_expects_no_repair_that_htcondor_does_not_make(pool, config, breakage, stops):
    pool.start_central_manager()
    pool.configure(config)
    pool.ep.sh(breakage)
    report = pool.ep.nodecheck("preflight --fail-on blocking")
    if pool.version in stops:
        assert (report.exit_status, report.having("fail")) == (1, {"disk.execute"}), report
        pool.paste(report["disk.execute"]["remedy"])
    assert pool.ep.nodecheck("preflight").exit_status == 0
    pool.start_node()
    pool.run_job()


def test_preflight_stops_a_start_that_is_no_expression(one_pool):
    one_pool.start_central_manager()
    one_pool.configure("START = true &&")
    one_pool.install_hook("--enforce")
    report = one_pool.ep.nodecheck("preflight --fail-on blocking")
    assert (report.exit_status, report.having("fail")) == (1, {"config.start"}), report
    assert "50-site.conf, line 1" in report["config.start"]["summary"]
