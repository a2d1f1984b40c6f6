"""VM jobs through HTCondor's own gahp, which Debian lacks. `make test-vm` runs this file."""

import pytest

from cases.vm import DEFINE_NETWORK, STOP_LIBVIRT
from testpool.gate import assert_kept_away
from testpool.host import wait_until
from testpool.pool import HELD, RUNNING

CONFIG = "VM_TYPE = kvm\nVM_MEMORY = 512\nVM_STATUS_INTERVAL = 30"
NAT = "VM_NETWORKING = true\nVM_NETWORKING_TYPE = nat"
ONLY_WATCH = "NODECHECK_ENFORCE = false"
JOB = """
universe = vm
executable = guest
vm_type = kvm
vm_memory = 64
request_memory = 128
request_disk = 16M
log = vm.log
"""
OWN_DISK = "vm_disk = disk.img:vda:w\ntransfer_input_files = disk.img\n"
NODES_DISK = "vm_disk = /srv/images/disk.img:vda:w\n"
# A boot sector. Through the BIOS it copies itself to the next sector; then it turns the power off.
GUEST = bytes.fromhex("31c08ec0 b80103bb007cb90200b600cd13 ba0406b80020ef f4ebfd")
CHECKS = "--only vm,jobs.starters --timeout 400"


@pytest.fixture
def start(pool, tmp_path):
    (disk := tmp_path / "disk").write_bytes(
        (GUEST.ljust(510, b"\0") + b"U\xaa").ljust(2**20, b"\0")
    )
    for host, folder in ((pool.cm, "/home/alice"), (pool.ep, "/srv/images")):
        host.copy(disk, f"{folder}/disk.img")
        host.sh(f"chown -R alice {folder}; chmod 755 {folder}")

    def started(*config):
        pool.ep.write("/etc/condor/config.d/50-site.conf", "\n".join((CONFIG, *config, "")))
        pool.ep.sh("modprobe kvm_amd; systemctl start libvirtd; virsh capabilities")
        pool.restart("for guest in $(virsh list --name); do virsh destroy $guest; done")
        pool.wait_for_ad("HasVM")

    return started


def why(pool, job):
    return " ".join(pool.cm.run(f"nodecheck why {job}", "alice").stdout.split())


def see_it_named(pool, job, check, words):
    """On the node, and on the access point. Gives the node's report."""
    pool.look_again()
    report = pool.ep.nodecheck(CHECKS)
    assert words in report[check]["summary"], report
    assert words in (answer := why(pool, job)), answer
    return report


def wait_for_the_guest(pool, job):
    started = "sleep 2; grep -s 'StartJob for VM succeeded' /var/log/condor/StarterLog.slot*"
    wait_until(lambda: pool.ep.run(started).stdout, "the guest", pool.patience)
    assert pool.job(job, "JobStatus") == RUNNING


def see_it_run_after_the_remedies(pool, job, report):
    for check in report.having("fail"):
        pool.paste(report[check]["remedy"])
    pool.look_again()
    wait_for_the_guest(pool, job)
    report = pool.ep.nodecheck(CHECKS)
    assert report.having("fail", "warn", "unknown") == set(), report
    pool.wait_for_ad("HasVM && NodeCheckAcceptsVmJobs")


def test_a_guest_boots_writes_its_disk_and_ends(pool, start):
    start()
    job = pool.submit(JOB + OWN_DISK)
    wait_for_the_guest(pool, job)
    assert "it is running on ep.pool.test" in why(pool, job)
    pool.wait_until_finished(job)
    second_sector = pool.cm.sh(f"od -An -v -tx1 -j512 -N{len(GUEST)} /home/alice/disk.img")
    assert bytes.fromhex(second_sector) == GUEST
    report = pool.ep.nodecheck(f"--deep {CHECKS}")
    assert report.having("fail", "warn", "unknown") == set(), report
    assert report["jobs.starters"]["summary"] == "1 recent job, of which 0 did not start"


def test_qemu_may_not_open_the_disk(pool, start):
    start()
    pool.ep.sh("chmod 700 /srv/images")
    job = pool.submit(JOB + NODES_DISK)
    pool.wait_for_ad("!HasVM")
    words = "Could not open '/srv/images/disk.img': Permission denied"
    report = see_it_named(pool, job, "vm.advertised", words)
    pool.run_job()
    pool.ep.sh("chmod 755 /srv/images")
    see_it_run_after_the_remedies(pool, job, report)


def test_jobs_that_name_a_missing_disk_are_held_and_the_node_is_not_blamed(pool, start):
    start()
    first = pool.submit(f"{JOB}vm_disk = /nowhere.img:vda:w", copies=3)
    states = "condor_q -af JobStatus"
    wait_until(lambda: pool.cm.sh(states, "alice").split() == 3 * [HELD], "holds", pool.patience)
    assert "a file in its vm_disk is missing there" in why(pool, first)
    report = pool.ep.nodecheck(CHECKS)
    assert report.having("fail", "warn", "unknown") == set(), report


def test_the_network_is_missing(pool, start):
    start(NAT, ONLY_WATCH)
    job = pool.submit(f"{JOB}{OWN_DISK}vm_networking = true\nvm_networking_type = nat")
    pool.wait_for_ad("!HasVM")
    report = see_it_named(pool, job, "vm.advertised", "no network with matching name 'default'")
    assert "network default does not exist" in report["vm.network"]["summary"]
    pool.cm.sh("condor_rm -all", "alice")
    pool.ep.sh(DEFINE_NETWORK)
    see_it_run_after_the_remedies(pool, pool.submit(JOB + OWN_DISK), report)


def test_the_hypervisor_is_down(pool, start):
    start(ONLY_WATCH)
    pool.ep.sh(STOP_LIBVIRT)
    job = pool.submit(JOB + OWN_DISK)
    wait_until(lambda: pool.job(job, "NumShadowStarts") == "2", "a second try", pool.patience)
    report = see_it_named(pool, job, "vm.libvirt", "libvirt does not answer")

    pool.cm.sh("condor_rm -all", "alice")
    pool.configure("NODECHECK_ENFORCE = true")
    pool.look_again()
    wait_until(lambda: "Claimed" not in pool.cm.sh("condor_status -af State"), "the claim's end")
    assert_kept_away(pool, job := pool.submit(JOB + OWN_DISK))
    see_it_run_after_the_remedies(pool, job, report)
