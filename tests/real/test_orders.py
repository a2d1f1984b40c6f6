"""An order is never lost, and never reported done when it is not."""

import pytest

from cases.mounts import DATA, HANG, RESUME
from testpool.gate import assert_kept_away, own_ad, wait_for_a_later_verdict
from testpool.host import wait_until

FOLDER = "/var/lib/nodecheck"
RECORD = f"{FOLDER}/maintenance.json"
ORDERS = (
    "close --reason x",
    "open",
    "silence disk.log --reason x --until 1h",
    "unsilence disk.log",
)


@pytest.fixture
def gated(one_pool):
    one_pool.install_hook("--enforce")
    one_pool.start()
    one_pool.wait_for_ad("NodeCheckAcceptsJobs")
    return one_pool


def test_an_order_that_a_reboot_would_undo_is_not_called_done(gated):
    ep = gated.ep
    ep.sh("nodecheck silence disk.tmp --reason x --until 1h")
    ep.sh(f"mount --bind -o ro {FOLDER} {FOLDER}")
    for order in ("unsilence disk.tmp", *ORDERS, ORDERS[0]):
        done = ep.run(f"nodecheck {order}")
        assert (done.returncode, "a reboot would undo" in done.stdout) == (3, True), done
    assert_kept_away(gated, job := gated.submit())

    ep.sh(f"umount {FOLDER}; nodecheck agent")  # which catches up
    gated.reboot()
    wait_for_a_later_verdict(gated)
    assert own_ad(gated, "NodeCheckBlockedBy") == "maintenance:all"
    ep.sh("nodecheck open")
    gated.wait_until_finished(job)


def test_an_order_that_the_startd_has_not_heard_is_not_called_done(gated):
    gated.ep.sh("nodecheck close --reason x; pkill -STOP --exact condor_startd")
    assert [gated.ep.run(f"nodecheck {order}").returncode for order in ORDERS] == [3] * 4
    gated.ep.sh("pkill -KILL '^condor_'")
    assert [gated.ep.run(f"nodecheck {order}").returncode for order in ORDERS] == [0] * 4


def test_a_closure_that_cannot_be_read_keeps_the_node_closed_until_it_is_opened(gated):
    ep, later = gated.ep, """sed -i 's/"format": 1/"format": 2/'"""
    for harm in (f"{later} {RECORD}", f"truncate -s 20 {RECORD}", f"chmod 600 {RECORD}"):
        ep.sh("nodecheck close --reason x")
        gated.reboot(meanwhile=harm)
        wait_for_a_later_verdict(gated)
        gated.wait_for_ad('NodeCheckCode == "config.maintenance:unreadable-closure"')
        assert_kept_away(gated, job := gated.submit())
        if "chmod" not in harm:
            assert ep.run("nodecheck --only config --format nagios").returncode == 2
            assert ep.run(f"nodecheck {ORDERS[2]}").returncode == 1
        ep.sh("nodecheck open")
        gated.wait_until_finished(job)
    assert '"format": 2' in ep.sh(f"cat {RECORD}.unreadable")
    assert ep.sh(f"wc -c < {RECORD}.unreadable.2") == "20"


def test_a_record_out_of_the_hooks_reach_closes_only_a_node_that_was_closed(gated):
    ep = gated.ep
    ep.sh("nodecheck close --reason x; nodecheck open")
    gated.reboot(meanwhile=f"chmod 600 {RECORD}; chmod 700 {FOLDER}")
    gated.run_job()
    gated.wait_for_ad('NodeCheckStatus == "ok"')

    ep.sh("nodecheck close --reason x")
    gated.reboot(meanwhile="nodecheck agent || :")
    wait_for_a_later_verdict(gated)
    assert own_ad(gated, "NodeCheckMaintenance") == "x"


def test_a_disk_that_hangs_closes_no_node_and_stops_no_order(gated):
    ep = gated.ep
    ep.sh(f"{DATA}; ln -s /data/kept {FOLDER}; {HANG}")
    try:
        wait_until(lambda: "config.maintenance" in own_ad(gated, "NodeCheckUnknown"), "the hang")
        assert own_ad(gated, "NodeCheckAcceptsJobs") == "true"
        gated.run_job()
        assert ep.run("nodecheck close --reason x").returncode == 1  # what it holds is not known
    finally:
        ep.sh(RESUME)
    ep.run("nodecheck open")
    ep.sh(HANG)
    try:
        assert ep.run("nodecheck close --reason x").returncode == 3
        assert own_ad(gated, "NodeCheckBlockedBy") == "maintenance:all"
    finally:
        ep.sh(RESUME)
