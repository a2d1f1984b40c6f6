"""Faults that need systemd, cgroup v2 or a kernel's module, with the gate enforced and real jobs.

The node is emulated, and so very slow.
"""

from cases.containers import CONTAINER_JOB, INSTALL_APPTAINER
from cases.vm import VM_JOB
from stand_ins.vm import GAHP, VM_CONFIG
from testpool.gate import assert_kept_away
from testpool.host import wait_until
from testpool.pool import EP_ADDRESS, EXECUTE, HELD

SETTINGS, SITE = "/etc/nodecheck/nodecheck.toml", "/etc/condor/config.d/50-site.conf"
CGROUP = "/sys/fs/cgroup/system.slice/condor.service"
SERVE_NFS = f"""
mkdir -p /export/data/a/b /export/home/alice /data
touch /export/data/a/b/file /export/home/alice/file
echo '/export/data {EP_ADDRESS}(rw,no_subtree_check,fsid=1)' > /etc/exports
echo '/export/home {EP_ADDRESS}(rw,no_subtree_check,fsid=2)' >> /etc/exports
printf '[nfsd]\\ngrace-time=10\\nlease-time=10\\n' > /etc/nfs.conf
systemctl start nfs-server
"""
# Without nobind, autofs would see that the server is this host, and bind the folder.
AUTOMOUNT = f"""
echo '/auto /etc/auto.site nobind' > /etc/auto.master
echo 'home -fstype=nfs4 {EP_ADDRESS}:/export/home' > /etc/auto.site
systemctl restart autofs
"""
START_DOCKER = """
systemctl start docker
usermod -aG docker condor
mkdir -p /tmp/image/bin
cp /usr/bin/busybox /tmp/image/bin/sleep
tar -C /tmp/image -c . | docker import - site/sleep:1
"""
DOCKER_JOB = """
universe = docker
docker_image = site/sleep:1
transfer_executable = false
request_memory = 128
"""
A_DISK = "rm -f /srv/disk; truncate -s 1G /srv/disk; losetup /dev/loop0 /srv/disk"


def reading(path):
    return f"executable = /usr/bin/cat\narguments = {path}"


def looked_at(pool, check, options=""):
    return pool.ep.nodecheck(f"--only {check} --timeout 400 {options}")[check]


def assert_closed(pool, blocker, *words, job=""):
    """Gives a job that is kept away."""
    pool.wait_for_ad(f'NodeCheckBlockedBy == "{blocker}"')
    reason = pool.advertised("NodeCheckReason")[0]
    assert [one for one in words if one not in reason] == [], reason
    pool.cm.run("condor_rm -all", "alice")
    assert_kept_away(pool, kept := pool.submit(f"{job}\nrequest_memory = 256"))
    return kept


def assert_open(pool):
    pool.look_again()
    assert pool.advertised('NodeCheckGate && NodeCheckFailed == ""') == ["true"], reason_of(pool)


def reason_of(pool):
    return pool.advertised("NodeCheckReason")


def test_a_withdrawn_nfs_export_closes_the_node(pool):
    pool.ep.sh(f"{SERVE_NFS}\nmount -t nfs4 {EP_ADDRESS}:/export/data /data")
    pool.ep.write(SETTINGS, '[mounts]\nrequired = ["/data"]')
    assert_open(pool)
    pool.ep.sh(f"exportfs -u {EP_ADDRESS}:/export/data; exportfs -f")
    pool.look_again()
    job = assert_closed(pool, "mounts.required:all", "/data", job=reading("/data/a/b/file"))
    pool.ep.sh("exportfs -r")
    pool.wait_until_finished(job)
    pool.ep.sh(f": > {SETTINGS}; umount --lazy /data")


def test_a_limit_on_cgroups_closes_the_node_and_is_named(pool):
    pool.ep.sh(f"echo 0 > {CGROUP}/cgroup.max.descendants")
    pool.submit(copies=10)
    job = assert_closed(pool, "jobs.starters:all", f"Cannot mkdir {CGROUP}")
    pool.ep.sh(f"echo max > {CGROUP}/cgroup.max.descendants; touch {SITE}; condor_reconfig")
    pool.wait_until_finished(job)


def test_slowness_alone_closes_nothing(pool):
    pool.ep.sh("systemd-run --unit=busy sh -c 'for n in 1 2 3 4; do yes & done >/dev/null; wait'")
    pool.submit("arguments = 5", copies=100)
    for _ in range(3):
        assert_open(pool)
    pool.ep.sh("systemctl stop busy")


def test_a_silent_nfs_server_and_a_dead_automounter(pool):
    pool.ep.sh(SERVE_NFS + AUTOMOUNT)
    pool.ep.write(SETTINGS, '[mounts]\nrequired = ["/auto/home"]')
    pool.run_job(job := reading("/auto/home/alice/file"))
    assert "nfs4" in pool.ep.sh("findmnt /auto/home")
    rule = "{ type filter hook input priority 0; tcp dport 2049 drop; }"
    pool.ep.sh(f"nft add table lost; nft 'add chain lost in {rule}'")
    pool.look_again()
    pool.look_again()  # a first timeout is doubted
    kept = assert_closed(pool, "mounts.required:all", "/auto/home", job=job)
    pool.ep.sh("nft delete table lost")
    pool.wait_until_finished(kept)

    pool.ep.sh("umount --lazy /auto/home; systemctl kill --signal=KILL autofs")
    found = looked_at(pool, "mounts.required")
    assert (found["blocks"], "automounter is not running" in found["summary"]) == (["all"], True)
    pool.paste(found["remedy"])
    pool.run_job(job)
    pool.ep.sh(f": > {SETTINGS}; umount --lazy /auto/home")


def test_docker_that_cannot_start_a_container_keeps_only_its_jobs_away(pool):
    pool.configure("DOCKER_PERFORM_TEST = false")  # the startd gives its own test too little time
    pool.restart(START_DOCKER)
    pool.run_job(DOCKER_JOB)
    missing = pool.submit(f"{DOCKER_JOB}executable = /bin/missing")
    wait_until(lambda: pool.job(missing, "JobStatus") in ("", HELD), "its end", pool.patience)
    assert_open(pool)

    pool.ep.sh("chmod -x /usr/sbin/runc")
    since = pool.ep.sh("date +%s")
    pool.submit(DOCKER_JOB)
    job = assert_closed(pool, "jobs.starters:container", "runc", job=DOCKER_JOB)
    pool.ep.sh("chmod +x /usr/sbin/runc")  # before the pause is over
    assert "import" not in pool.ep.sh(f"docker events --since {since} --until 0s")
    pool.run_job()
    pool.wait_until_finished(job)
    pool.ep.sh("mv $(command -v docker-init) /root; systemctl restart docker")
    assert looked_at(pool, "containers.docker")["code"] == "no-init"
    assert "docker-init" in looked_at(pool, "containers.docker", "--deep")["summary"]
    assert pool.ep.sh("docker images --format '{{.Repository}}'") == "site/sleep"
    pool.ep.sh("mv /root/docker-init /usr/bin; ip link delete docker0")
    assert "docker0" in looked_at(pool, "containers.docker", "--deep")["summary"]
    pool.ep.sh("systemctl restart docker")

    pool.ep.sh(AUTOMOUNT)
    for option, status in (("ro", "warn"), ("ro,rslave", "ok")):
        volume = f"DOCKER_VOLUME_DIR_A = /auto:/auto:{option}"
        pool.ep.write(SITE, f"DOCKER_VOLUMES = A\nDOCKER_MOUNT_VOLUMES = A\n{volume}\n")
        assert looked_at(pool, "containers.docker")["status"] == status
    pool.restart(f": > {SITE}; systemctl stop docker.socket docker containerd autofs")


def test_apptainer_without_user_namespaces_keeps_only_its_jobs_away(pool):
    pool.restart(INSTALL_APPTAINER)
    pool.ep.sh("sysctl user.max_user_namespaces=0")
    pool.look_again()
    job = assert_closed(pool, "containers.userns:container", job=CONTAINER_JOB)
    pool.ep.sh("sysctl user.max_user_namespaces=9999; condor_reconfig")  # which tests it again
    pool.wait_until_finished(job)
    pool.restart("rm /usr/bin/singularity")


def test_a_full_volume_group_closes_the_node(pool):
    pool.configure("STARTD_ENFORCE_DISK_LIMITS = true\nLVM_VOLUME_GROUP_NAME = jobs")
    pool.configure("LVM_USE_THIN_PROVISIONING = false")
    pool.restart(f"{A_DISK}; vgcreate jobs /dev/loop0")
    pool.run_job(size := "request_disk = 32M")
    assert_open(pool)
    pool.ep.sh("lvcreate --yes --extents 100%FREE --name forgotten jobs")
    pool.submit(size, copies=6)
    job = assert_closed(pool, "jobs.starters:all", "insufficient free space", job=size)
    pool.ep.sh(f"lvremove --yes jobs/forgotten; touch {SITE}; condor_reconfig")
    pool.wait_until_finished(job)
    pool.restart(f": > {SITE}; umount {EXECUTE}/* || :; vgremove --yes jobs; losetup -D")


def test_a_failing_disk_closes_the_node(pool):
    table = 'dmsetup {} scratch --table "0 2097152 {}"'.format
    pool.restart(f"""
        {A_DISK}; {table("create", "linear /dev/loop0 0")}
        mke2fs -q -F -t ext4 /dev/mapper/scratch
        mount /dev/mapper/scratch {EXECUTE}; chown condor: {EXECUTE}
    """)
    pool.run_job()
    pool.ep.sh(f"{table('reload', 'error')}; dmsetup resume scratch")
    pool.look_again()
    assert_closed(pool, "disk.execute:all", EXECUTE)
    pool.restart(f"umount --lazy {EXECUTE}; dmsetup remove scratch; losetup -D")


def test_a_lost_cpu_closes_the_node(pool):
    pool.ep.sh("echo 0 > /sys/devices/system/cpu/cpu1/online")
    pool.look_again()
    job = assert_closed(pool, "cpu.count:all", "the node now has 1")
    pool.ep.sh("echo 1 > /sys/devices/system/cpu/cpu1/online")
    pool.wait_until_finished(job)


def test_memory_that_a_stray_process_holds_is_a_warning(pool):
    hold = "import time; held = b'x' * 1700 * 2**20; open('/run/held', 'w'); time.sleep(999)"
    pool.ep.sh(f'systemd-run --unit=stray python3 -c "{hold}"')
    pool.ep.sh("until [ -e /run/held ]; do sleep 1; done")
    found = looked_at(pool, "memory.available")
    assert (found["status"], "(python3)" in found["summary"]) == ("warn", True), found
    pool.ep.sh("systemctl stop stray")
    assert looked_at(pool, "memory.available")["status"] == "ok"


def test_a_declared_unit_fails_once_it_stops(pool):
    pool.ep.write(SETTINGS, '[site.unit]\nunit = "site-daemon"')
    pool.ep.sh("systemd-run --unit=site-daemon sleep 999")
    for user in ("root", "condor"):
        assert pool.ep.nodecheck("--only site --timeout 400", user).having("ok") == {"site.unit"}
    pool.ep.sh("systemctl stop site-daemon")
    assert looked_at(pool, "site.unit")["status"] == "fail"
    pool.ep.sh(f": > {SETTINGS}")


def test_firewalld_is_named_and_its_remedy_lets_jobs_in(pool):
    pool.ep.sh("systemctl start firewalld")
    found = looked_at(pool, "network.firewall")
    assert (found["status"], found["evidence"]["table"]) == ("warn", "inet firewalld")
    pool.paste(found["remedy"])
    assert looked_at(pool, "network.firewall")["status"] == "ok"
    pool.run_job()
    pool.ep.sh("systemctl stop firewalld")


def test_libvirt_that_cannot_start_a_guest_keeps_only_vm_jobs_away(pool):
    pool.ep.write("/usr/sbin/gahp", GAHP, mode="755")
    pool.configure(VM_CONFIG)
    pool.restart("modprobe kvm_amd; systemctl start libvirtd; virsh capabilities")
    pool.wait_for_ad("HasVM && NodeCheckAcceptsVmJobs")
    assert looked_at(pool, "vm.guest", "--deep")["status"] == "ok"
    assert pool.ep.sh("virsh list --all --name") == ""

    agent = "nodecheck agent --deep --only vm --timeout 400"
    pool.ep.run(f"chattr +i /var/lib/libvirt/qemu; {agent}")
    pool.look_again()
    job = assert_closed(pool, "vm.guest:vm", "/var/lib/libvirt/qemu", job=VM_JOB)
    pool.run_job()
    pool.ep.sh(f"chattr -i /var/lib/libvirt/qemu; {agent}")
    wait_until(lambda: pool.job(job, "LastMatchTime").isdigit(), "a match", pool.patience)
    pool.restart(f": > {SITE}; rm /run/nodecheck/report.json; systemctl stop libvirtd")


def test_after_a_reboot_the_preflight_unit_keeps_a_broken_node_out(pool):
    pool.ep.sh(f"""
        echo 'scratch {EXECUTE} tmpfs noexec,size=1g,mode=755,uid=condor' > /etc/fstab
        systemctl enable condor nodecheck-preflight nodecheck-agent.timer
        sed -i 's/--wait 120/--timeout 120/' /usr/lib/systemd/system/nodecheck-preflight.service
    """)
    pool.ep.reboot()
    pool.ep.run("systemctl is-system-running --wait")
    assert pool.ep.run("systemctl is-active condor").returncode != 0
    assert "mounted noexec" in pool.ep.sh("journalctl --boot --unit nodecheck-preflight")
    pool.ep.sh(f"mount -o remount,exec {EXECUTE}; systemctl start condor")
    pool.run_job()
