"""One bad card of four, on real daemons with the gate enforced. The cards are stand-ins."""

import re
import time
from collections import Counter

import pytest

from stand_ins.nvidia import FIRST, FOURTH, SECOND, THIRD, install_cards, xid
from testpool.asking import ask, ask_json
from testpool.gate import assert_kept_away, own_ad, wait_for_a_later_verdict
from testpool.host import wait_until
from testpool.pool import POCL_VENDOR

ALL_FOUR, GOOD = {FIRST, SECOND, THIRD, FOURTH}, {FIRST, THIRD, FOURTH}
STATIC = "SLOT_TYPE_1 = cpus=1, gpus=1\nNUM_SLOTS_TYPE_1 = 4"
AUTOMATIC = "[gpu]\nauto_offline = true\n"
KNOB = "OFFLINE_MACHINE_RESOURCE_GPUs"
POINTER = "/etc/condor/config.d/zz-nodecheck-gpus.conf"
NOTING_JOB = """#!/bin/sh
echo "$CUDA_VISIBLE_DEVICES" | cut -c 1-12 >> /run/gpu/jobs
sleep 1
while [ -e /run/gpu/linger ]; do sleep 0.5; done
"""


def start(pool, config="", settings="", hook="--enforce"):
    install_cards(pool.ep, count=4)
    pool.configure(f"NUM_CPUS = 8\nMASTER_BACKOFF_CONSTANT = 1\n{config}")
    pool.ep.write("/etc/nodecheck/nodecheck.toml", f'skip = ["cpu"]\n{settings}')
    pool.ep.write("/run/gpu/jobs", "", "666")
    pool.cm.write("/home/alice/job", NOTING_JOB, "755")
    if hook:
        pool.install_hook(hook, period=3)
    pool.start()


def load(pool, copies=400):
    return pool.submit("request_gpus = 1\nexecutable = /home/alice/job", copies)


def assert_jobs_go_to(pool, cards):
    """And to no other, in the time that each of those takes to start two."""
    time.sleep(2)  # for a starter that was on its way
    pool.ep.sh(": > /run/gpu/jobs")

    def started():
        return Counter(pool.ep.sh("cat /run/gpu/jobs").split())

    wait_until(lambda: all(started()[card] >= 2 for card in cards), f"jobs on {cards}", 150)
    assert set(started()) == cards


def timer_fires(pool):
    done = pool.ep.run("nodecheck agent")
    assert done.returncode in (0, 1), done
    assert not done.stderr


def offline(pool):
    return set(own_ad(pool, 'OfflineGPUs ?: ""').replace(",", " ").split())


def wait_for_a_first_verdict(pool):
    wait_until(lambda: "true" in own_ad(pool, "NodeCheckTime > 0"), "the new startd's verdict")


def restart_the_startd(pool):
    old = pool.pid("startd")
    pool.ep.sh("condor_restart -fast -startd")
    wait_until(lambda: old not in pool.ep.run("pgrep -x condor_startd").stdout.split(), "its end")
    wait_for_a_first_verdict(pool)


def reboot(pool):
    pool.reboot()
    wait_for_a_first_verdict(pool)


def test_a_card_goes_bad_under_load_is_taken_out_and_returns(pool):
    textfile = '[agent]\ntextfile = "/run/gpu/node.prom"'
    start(pool, settings=AUTOMATIC + textfile)
    load(pool)
    assert_jobs_go_to(pool, ALL_FOUR)

    pool.ep.sh("touch /run/gpu/linger; sleep 3; touch /run/gpu/ecc")
    running = pool.ep.sh("pgrep -x condor_starter").split()
    pool.wait_for_ad('NodeCheckBlockedBy == "gpu.ecc:gpu"')
    timer_fires(pool)
    pool.wait_for_ad(f'NodeCheckBlockedBy == "" && NodeCheckGpusOut == "{SECOND}"')
    assert set(running) <= set(pool.ep.sh("pgrep -x condor_starter").split())
    pool.ep.sh("rm /run/gpu/linger")
    assert_jobs_go_to(pool, GOOD)
    pool.wait_for_ad('NodeCheckGpusUsable == 3 && NodeCheckGpusOutWhy == "gpu.ecc:uncorrected"')
    assert pool.ep.nodecheck().having("fail", "warn", "unknown") == {"gpu.ecc"}
    (since,) = set(pool.advertised("NodeCheckGpusOutSince"))
    labels = f'gpu="{SECOND}",check="gpu.ecc",code="uncorrected"'
    assert f"{{{labels}}} {since}" in pool.ep.sh("cat /run/gpu/node.prom")
    text = ask(pool, "pool")[1]
    assert f"Out: {SECOND} on ep.pool.test (uncorrected), since " in text
    assert "Out of use: 1 GPU " in text

    pool.ep.sh(": > /run/gpu/jobs")
    restart_the_startd(pool)
    timer_fires(pool)
    wait_until(lambda: FIRST in pool.ep.sh("cat /run/gpu/jobs"), "a job", 150)
    assert SECOND not in pool.ep.sh("cat /run/gpu/jobs")
    assert_jobs_go_to(pool, GOOD)
    pool.wait_for_ad(f'NodeCheckGpusOutSince == "{since}"')

    pool.ep.sh("rm /run/gpu/ecc")
    timer_fires(pool)
    assert_jobs_go_to(pool, ALL_FOUR)
    pool.wait_for_ad(
        'NodeCheckStatus == "ok" && NodeCheckGpusOut == "" && NodeCheckGpusUsable == 4'
    )


@pytest.mark.every_version
def test_with_static_slots_the_gate_closes_only_the_bad_cards(pool):
    start(pool, STATIC)
    job = load(pool)
    assert_jobs_go_to(pool, ALL_FOUR)
    pool.ep.sh("touch /run/gpu/lost")
    pool.wait_for_ad(f'NodeCheckAcceptsGpuJobs == (AssignedGPUs != "{SECOND}")')
    assert_jobs_go_to(pool, GOOD)
    (cause,) = (one for one in ask_json(pool, "pool")["causes"] if not one["intended"])
    assert (cause["id"], cause["lost"]["gpus"]) == ("gpu.cards", 1)
    assert ask(pool, f"why {job.partition('.')[0]}.399")[0] == 0

    pool.paste(pool.ep.nodecheck()["gpu.cards"]["remedy"])
    assert offline(pool) == {SECOND}
    pool.ep.sh("rm /run/gpu/lost")
    restart_the_startd(pool)  # with the knob set at its start, it would exit or lose a slot
    assert own_ad(pool, "NodeCheckAcceptsGpuJobs").split() == ["true", "false", "true", "true"]
    assert_jobs_go_to(pool, GOOD)
    pool.ep.sh(f"nodecheck gpu online {SECOND}")
    assert_jobs_go_to(pool, ALL_FOUR)


def test_a_card_that_keeps_failing_stays_out_across_a_reboot(one_pool):
    pool = one_pool
    start(pool, settings=AUTOMATIC)
    for stays_out in (False, False, True):
        pool.ep.sh("touch /run/gpu/reset")
        timer_fires(pool)
        assert offline(pool) == {SECOND}
        pool.ep.sh("rm /run/gpu/reset")
        timer_fires(pool)
        assert offline(pool) == ({SECOND} if stays_out else set())

    reboot(pool)
    pool.wait_for_ad('NodeCheckBlockedBy == "gpu.offline:gpu"')
    assert_kept_away(pool, load(pool))
    timer_fires(pool)
    assert_jobs_go_to(pool, GOOD)
    finding = pool.ep.nodecheck()["gpu.offline"]
    assert (finding["status"], finding["code"]) == ("warn", "keeps-failing")
    pool.paste(finding["remedy"])
    assert_jobs_go_to(pool, ALL_FOUR)


@pytest.mark.parametrize(
    ("line", "file", "hook"),
    [
        (f"{KNOB} = {FOURTH}", "50-site.conf", "--enforce"),
        (f"STARTD.{KNOB} = {FOURTH}", "99-local.conf", "--enforce"),
        (f"{KNOB} = {FOURTH}", "50-site.conf", ""),
    ],
    ids=["before the drop-in", "after it", "with no drop-in"],
)
def test_what_the_site_took_offline_stays_so(one_pool, line, file, hook):
    pool = one_pool
    pool.configure(line, name=file)
    start(pool, settings=AUTOMATIC, hook=hook)
    pool.ep.sh("touch /run/gpu/remap-failed")
    timer_fires(pool)
    assert offline(pool) == {SECOND, FOURTH}
    pool.ep.sh("touch /etc/condor/config.d/10-pool.conf")
    report = pool.ep.nodecheck("--skip config.hook,config.cron")
    assert report.having("fail", "warn", "unknown") == {"gpu.remap", "gpu.offered"}, report
    assert f"{file}, line 1" in report["gpu.offered"]["summary"]
    assert "the site keeps it so" in pool.ep.run(f"nodecheck gpu online {FOURTH}").stderr

    pool.ep.sh("rm /run/gpu/remap-failed")
    timer_fires(pool)
    assert offline(pool) == {FOURTH}
    assert pool.ep.run(f"ls {POINTER} /run/nodecheck/offline.conf").stdout == ""


def test_a_line_that_defeats_it_is_named_and_the_gate_stays_shut(one_pool):
    pool = one_pool
    pool.ep.write("/etc/condor/condor_config.local", f"{KNOB} = {FOURTH}\n")
    start(pool, settings=AUTOMATIC)
    pool.ep.sh("touch /run/gpu/ecc")
    timer_fires(pool)
    finding = pool.ep.nodecheck()["gpu.ecc"]
    assert finding["blocks"] == ["gpu"]
    assert "condor_config.local, line 1" in finding["remedy"]
    pool.ep.write("/etc/condor/condor_config.local", f"{KNOB} = $({KNOB}) {FOURTH}\n")
    pool.ep.sh("condor_reconfig")
    wait_until(lambda: offline(pool) == {SECOND, FOURTH}, "the card to be out")


def test_it_does_not_make_the_startd_read_a_broken_edit(one_pool):
    pool = one_pool
    pool.configure("START = false", name="60-off.conf")
    pool.configure("START = true", name="61-on.conf")
    start(pool, settings=AUTOMATIC)
    startd = pool.pid("startd")
    pool.ep.sh("touch /run/gpu/ecc")
    pool.configure("START = (true &&", name="95-half-done.conf")
    timer_fires(pool)
    assert (offline(pool), pool.pid("startd")) == (set(), startd)
    pool.ep.sh("cd /etc/condor/config.d; rm 95-half-done.conf; mv 61-on.conf /root")
    timer_fires(pool)
    assert offline(pool) == set()
    pool.ep.sh("mv /root/61-on.conf /etc/condor/config.d")
    timer_fires(pool)
    assert offline(pool) == {SECOND}


def test_a_list_that_would_not_outlive_a_reboot_is_reported_and_mended(one_pool):
    pool, record = one_pool, "/var/lib/nodecheck/gpus.json"
    start(pool)
    assert "no such GPU" in pool.ep.run(f"nodecheck gpu offline {THIRD}-dead").stderr
    pool.ep.sh(
        "mkdir /var/lib/nodecheck; mount -t tmpfs -o size=1m,ro,mode=755 none /var/lib/nodecheck"
    )
    unkept = pool.ep.run(f"nodecheck gpu offline {THIRD}")
    assert (unkept.returncode, "a reboot would undo" in unkept.stdout) == (3, True)
    assert "a reboot would undo" in str(pool.ep.nodecheck()["gpu.offline"])
    pool.ep.sh(f"umount /var/lib/nodecheck; echo '{{' > {record}")
    timer_fires(pool)
    assert THIRD in pool.ep.sh(f"cat {record}")
    pool.ep.sh(f"echo '{{' > {record}; rm /run/nodecheck/gpus.json")
    assert pool.ep.nodecheck()["gpu.offline"]["code"] == "not-kept"
    timer_fires(pool)
    pool.wait_for_ad('NodeCheckBlockedBy == "gpu.offline:gpu"')
    pool.wait_until_rejected(job := pool.submit("request_gpus = 1"))
    assert pool.ep.sh(f"cat {record}") == "{"
    pool.ep.sh(f"rm {record}")
    pool.wait_until_finished(job)


def test_an_xid_that_only_root_can_read_outlives_the_log(one_pool):
    pool = one_pool
    start(pool, STATIC)
    pool.ep.sh(f"chmod 600 /dev/kmsg; {xid(79)}")
    timer_fires(pool)
    pool.ep.sh(": > /dev/kmsg")  # as when the ring wraps
    timer_fires(pool)
    wait_for_a_later_verdict(pool)
    pool.wait_for_ad(f'NodeCheckAcceptsGpuJobs == (AssignedGPUs != "{SECOND}")')
    pool.wait_for_ad("NodeCheckGpusUsable == 3")
    pool.ep.sh(f"nodecheck gpu online {SECOND}")
    pool.wait_for_ad('NodeCheckStatus == "ok" && NodeCheckAcceptsGpuJobs')


def test_gpu_jobs_run_while_only_the_management_library_is_broken(one_pool):
    pool = one_pool
    start(pool)
    pool.ep.sh("echo 18 > /run/gpu/nvml-error")
    pool.wait_for_ad('regexp("gpu.driver", NodeCheckWarned) && NodeCheckAcceptsGpuJobs')
    pool.run_job("request_gpus = 1")
    assert "/libnvidia-ml.so.1 does not work" in pool.ep.nodecheck()["gpu.driver"]["summary"]
    pool.ep.sh("touch /run/gpu/mismatch")
    pool.wait_for_ad('NodeCheckFailed == "gpu.driver" && !NodeCheckAcceptsGpuJobs')


def test_a_slow_wake_is_no_hang(one_pool):
    pool = one_pool
    start(pool)
    pool.ep.sh("echo 25 > /run/gpu/asleep")

    def warns():
        assert own_ad(pool, "NodeCheckAcceptsGpuJobs") != "false"
        return own_ad(pool, "NodeCheckCode") == "gpu.persistence:slow-wake"

    wait_until(warns, "the warning", 150)
    pool.run_job("request_gpus = 1")
    hurried = pool.ep.nodecheck("--only gpu --timeout 6")
    assert (hurried.having("fail"), hurried["gpu.driver"]["status"]) == (set(), "unknown")


def test_a_jobs_process_is_no_leftover_and_one_that_outlives_it_is(one_pool):
    pool = one_pool
    start(pool, settings=AUTOMATIC)
    pool.ep.sh("touch /run/gpu/linger /run/gpu/exclusive.1")
    load(pool, copies=1)
    find_the_job = "pgrep --oldest -u nobody,alice -x job"  # its forks have its name
    pid = int(wait_until(lambda: pool.ep.run(find_the_job).stdout, "the job"))
    pool.ep.sh(f"echo {pid} > /run/gpu/held-by.1")
    assert pool.ep.nodecheck()["gpu.processes"]["status"] == "ok"

    pool.ep.sh("rm /run/gpu/linger")
    pid = pool.ep.sh("sleep 999 >&- 2>&- & echo $!", "alice")
    pool.ep.sh(f"echo {pid} > /run/gpu/held-by.1")
    is_claimed = 'State == "Claimed" || NumDynamicSlots > 0'
    wait_until(lambda: "true" not in own_ad(pool, is_claimed), "the claim to end")
    timer_fires(pool)
    assert offline(pool) == {FIRST}
    assert f"process {pid} (sleep) of alice" in pool.ep.nodecheck()["gpu.processes"]["summary"]
    pool.ep.sh(f"kill {pid}; rm /run/gpu/held-by.1")  # it was still there to kill
    timer_fires(pool)
    assert offline(pool) == set()


def test_the_hook_loads_opencl_again_only_when_a_file_has_changed(one_pool):
    pool, ep = one_pool, one_pool.ep
    ep.sh(POCL_VENDOR)
    pool.start()
    library = ep.sh("realpath /usr/lib/*/libpocl.so.2")
    folder, _, name = library.rpartition("/")
    ep.sh(f"ln -s {folder} /opt/lib; echo /opt/lib/{name} > /etc/OpenCL/vendors/pocl.icd")

    def hook():
        """Its word for the GPUs, and whether it started a process to ask OpenCL."""
        said = ep.run("nodecheck cron --debug", "condor")
        status = re.search(r'NodeCheckGpuStatus = "(\w+)"', said.stdout)[1]
        return status, "view_opencl condor" in said.stderr

    assert [hook(), hook()] == [("ok", True), ("ok", False)]
    for fault, repair in (
        (f"chmod 600 {library}", f"chmod 644 {library}"),
        ("echo gone.so > /etc/OpenCL/vendors/new.icd", "rm /etc/OpenCL/vendors/new.icd"),
        ("ln -sfn gone /opt/lib", f"ln -sfn {folder} /opt/lib"),
        ("chmod 700 /etc/OpenCL", "chmod 755 /etc/OpenCL"),
    ):
        ep.sh(fault)
        assert hook()[0] != "ok", fault
        ep.sh(repair)
        assert hook()[0] == "ok"
