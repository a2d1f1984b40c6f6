"""The test pool itself: it cannot hurt this machine, and it has the nodes that a test asks for."""

import re
from collections import Counter

from testpool.confinement import DROPPED_CAPABILITIES
from testpool.host import wait_until

# In linux/capability.h.
BITS = {
    "sys_module": 16,
    "sys_rawio": 17,
    "sys_boot": 22,
    "sys_time": 25,
    "mknod": 27,
    "syslog": 34,
}
HARMLESS_DEVICES = {"1:3", "1:5", "1:7", "1:8", "1:9", "5:0", "5:2", "10:200", "10:229"}
MOST_KIB = 2**20


def test_a_host_has_no_power_over_this_machine(one_pool):
    """It only looks: a try that the confinement failed to stop would do the harm."""
    one_pool.start()
    assert set(BITS) <= set(DROPPED_CAPABILITIES)
    for host in (one_pool.gw, one_pool.cm, one_pool.ep):
        masks = host.sh("grep --no-filename ^Cap /proc/[0-9]*/status 2>&- || :").split()[1::2]
        held = {name for name, bit in BITS.items() for mask in masks if int(mask, 16) >> bit & 1}
        assert (held, len(masks) >= 15) == (set(), True)

        devices = host.sh(r"find /dev -xdev \( -type b -o -type c \) -exec stat -c %Hr:%Lr {} +")
        assert set(devices.split()) == HARMLESS_DEVICES
        for mknod in ("mknod", "/usr/bin/mknod"):
            assert "not permitted" in host.run(f"{mknod} -m 600 /dev/made c 1 5").stderr

        for path in (
            "/proc/sysrq-trigger",
            "/proc/sys/kernel/panic",
            "/sys/power",
            "/sys/fs/cgroup",
        ):
            assert host.run(f"test -w {path}").returncode == 1, path
        assert "cgroup" not in host.sh("findmnt --noheadings --output FSTYPE")

        sizes = host.sh("df --all --type tmpfs --type overlay --block-size 1K --output=size")
        assert max(map(int, re.findall(r"\d+", sizes))) <= MOST_KIB


def test_four_nodes_run_the_jobs_of_three_users_and_one_can_break_alone(boot):
    pool = boot("25", nodes=4)
    users = ("alice", "bob", "carol")
    for user in users[1:]:
        pool.add_user(user)
    pool.install_hook("--enforce", period="5m")
    pool.start()
    pool.nodes[1].sh(f"busybox ping -c 1 {pool.nodes[3].name}")
    for node in pool.nodes:
        for user in users:
            pool.submit(f'requirements = Machine == "{node.name}"', user=user)

    def runs():
        lines = pool.cm.sh("condor_history -af Owner LastRemoteHost ExitCode").splitlines()
        return Counter(re.sub(r"\S+@", "", line) for line in lines)

    wait_until(lambda: sum(runs().values()) == 12, "the jobs")
    assert set(runs()) == {f"{user} {node.name} 0" for user in users for node in pool.nodes}

    pool.nodes[2].sh("mount --bind -o ro /var/lib/condor /var/lib/condor; condor_reconfig")
    pool.wait_for_ad('NodeCheckAcceptsJobs == (Machine != "ep3.pool.test")')
