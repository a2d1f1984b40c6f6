from cases.case import LOST, RUNS, fault, look_alike, warning
from testpool.host import wait_until
from testpool.pool import EXECUTE, RUNNING

ALL = ("all",)
LOG = "/var/log/condor"
STATIC_SLOTS = "SLOT_TYPE_1 = cpus=1\nNUM_SLOTS_TYPE_1 = 2"
LVM = """STARTD_ENFORCE_DISK_LIMITS = true
LVM_USE_THIN_PROVISIONING = false
LVM_VOLUME_GROUP_NAME"""
VGS = """#!/bin/sh
[ "$1" = --readonly ] && echo '  system'
"""

# Hardware cannot be pulled, so the host is shown other copies of the kernel's tables.
HALF_THE_MEMORY = """
awk '/^Mem/ { $2 = int($2 / 2) } 1' /proc/meminfo > /run/meminfo
mount --bind /run/meminfo /proc/meminfo
"""
A_LITTLE_LESS_MEMORY = HALF_THE_MEMORY.replace("int($2 / 2)", "$2 - 8192")
ONE_MORE_CPU = """
{ cat /proc/cpuinfo; printf 'processor\\t: 9999\\n\\n'; } > /run/cpuinfo
mount --bind /run/cpuinfo /proc/cpuinfo
"""


def small(path, options="size=64m"):
    return f"mkdir -p {path}; mount -t tmpfs -o {options},mode=755,uid=condor small {path}"


def fill(path):
    return f"cat /dev/zero > {path}/filler || true"


def install_lvm(pool):
    """The hosts have no device mapper. This one lists a group, and can make no volume."""
    pool.ep.write("/usr/sbin/vgs", VGS, mode="755")


def restart_with_64_threads(pool):
    pool.ep.sh("OMP_NUM_THREADS=64 systemctl restart condor")
    pool.wait_for_ad("DetectedCpus == 64")


def start_a_big_job(pool):
    job = pool.submit("arguments = 600\nrequest_memory = 2048\nrequest_disk = 20M")
    wait_until(lambda: pool.job(job, "JobStatus") == RUNNING, "the job to start")


CASES = [
    fault(
        "EXECUTE turns read-only",
        *("disk.execute", "read-only"),
        blocks=ALL,
        before=small(EXECUTE),
        after=f"mount -o remount,ro {EXECUTE}",
        job=LOST,
    ),
    fault(
        "EXECUTE mounted noexec",
        *("disk.execute", "noexec", f"mount -o remount,exec {EXECUTE}"),
        blocks=ALL,
        before=small(EXECUTE, "size=64m,noexec"),
        job=LOST,
    ),
    fault(
        "EXECUTE fills after start",
        *("disk.execute", "full"),
        blocks=ALL,
        before=small(EXECUTE),
        after=fill(EXECUTE),
        job=LOST,
        by_hand=f"rm {EXECUTE}/filler",
    ),
    fault(
        "EXECUTE runs out of inodes",
        *("disk.execute", "inodes"),
        blocks=ALL,
        before=small(EXECUTE, "size=64m,nr_inodes=100"),
        after=f"cd {EXECUTE}; mkdir many; seq 200 | (cd many; xargs touch) || true",
        job=LOST,
        by_hand=f"rm -r {EXECUTE}/many",
    ),
    fault(
        "EXECUTE owned by root",
        *("disk.execute", "condor may not write", "chown condor"),
        blocks=ALL,
        before=f"install -d -o root -g root -m 755 {EXECUTE}",
        joins=False,
        by_hand=f"chown condor {EXECUTE}; systemctl restart condor",
        published=False,
    ),
    fault(
        "EXECUTE closed to the jobs' accounts",
        *("disk.execute", "jobs cannot enter"),
        blocks=ALL,
        after=f"chmod 700 {EXECUTE}",
        job=LOST,
    ),
    fault(
        "EXECUTE removed",
        *("disk.execute", "does not exist"),
        blocks=ALL,
        before="sleep 1",
        after=f"rm -r {EXECUTE}",
        job=LOST,
    ),
    fault(
        "one slot's own EXECUTE turns read-only",
        *("disk.execute", "/scratch2 is read-only"),
        blocks=ALL,
        config=f"{STATIC_SLOTS}\nSLOT2_EXECUTE = /scratch2",
        before=small("/scratch2"),
        after="mount -o remount,ro /scratch2",
    ),
    fault(
        "most of the advertised disk is gone",
        *("disk.advertised", "idle slots offer 64 MiB"),
        before=small(EXECUTE),
        after=f"fallocate -l 50M {EXECUTE}/filler",
    ),
    fault(
        "LOG fills",
        *("disk.log", "full"),
        blocks=ALL,
        before=small(LOG, "size=2m"),
        after=fill(LOG),
        job=LOST,
        by_hand=f"rm {LOG}/filler; systemctl restart condor",
        published=False,
    ),
    fault(
        "the starters' logs are root's",
        *("disk.log", "StarterLog.slot1_1", "chown"),
        blocks=ALL,
        after=f"touch {LOG}/StarterLog.slot1_1; chown root {LOG}/StarterLog*; condor_reconfig",
        job=LOST,
    ),
    fault(
        "/dev/null is root's alone",
        *("disk.null", "mode 600"),
        blocks=ALL,
        after="chmod 600 /dev/null",
        job=LOST,
    ),
    fault(
        "/tmp fills",
        *("disk.tmp", "full"),
        before="mount -t tmpfs -o size=8m small /tmp",
        after=fill("/tmp"),
        by_hand="rm /tmp/filler",
    ),
    fault(
        "MEMORY far above the hardware",
        *("memory.overcommit", "MEMORY = 99000000", "50-site.conf, line 1", "offers 99000000 MiB"),
        config="MEMORY = 99000000",
    ),
    fault(
        "DISK far above the hardware",
        *("disk.overcommit", "DISK = 900000000", "50-site.conf, line 1"),
        config="DISK = 900000000",
    ),
    fault(
        "memory lost since the startd began",
        *("memory.installed", "when it started"),
        blocks=ALL,
        after=HALF_THE_MEMORY,
        by_hand="umount /proc/meminfo",
    ),
    fault(
        "a CPU lost since the startd began",
        *("cpu.count", "when it started"),
        blocks=ALL,
        before=ONE_MORE_CPU,
        after="umount /proc/cpuinfo",
        by_hand="systemctl restart condor",
    ),
    warning(
        "memory and CPUs overcommitted on purpose",
        *("memory.overcommit", "MEMORY = ", "50-site.conf, line 1"),
        also_warns=("cpu.overcommit",),
        config="MEMORY = $(DETECTED_MEMORY) * 3 / 2\nNUM_CPUS = $(DETECTED_CPUS) * 2",
    ),
    look_alike(
        "an EXECUTE that no slot uses is noexec",
        "disk.execute",
        config="SLOT1_EXECUTE = /scratch",
        before=f"{small('/scratch')}; {small(EXECUTE, 'noexec')}",
        versions=("25",),
    ),
    fault(
        "OMP_NUM_THREADS in the daemons' environment",
        *("cpu.overcommit", "offers 64 CPUs", "OMP_NUM_THREADS=64 in the startd's environment"),
        joins=False,
        after=restart_with_64_threads,
        job=RUNS,
    ),
    look_alike(
        "OMP_NUM_THREADS in the shell of whoever runs nodecheck",
        "config.slots",
        config=STATIC_SLOTS,
        environment="OMP_NUM_THREADS=1",
    ),
    fault(
        "the volume group is not there",
        *("disk.volumes", "LVM does not have the volume group gone", "50-site.conf, line 1"),
        blocks=ALL,
        config=f"{LVM} = gone",
        before=install_lvm,
        joins=False,
        as_condor=False,
        versions=("23.9",),
    ),
    look_alike("a few MiB less memory", "memory.installed", after=A_LITTLE_LESS_MEMORY),
    look_alike(
        "reserved memory and disk on static slots",
        "disk.advertised",
        config=f"{STATIC_SLOTS}\nRESERVED_MEMORY = 1024\nRESERVED_DISK = 256",
    ),
    look_alike(
        "a busy partitionable slot",
        "memory.installed",
        before=small(EXECUTE),
        after=start_a_big_job,
        job=None,
    ),
    look_alike("a small LOCK", "disk.lock", before=small("/run/lock/condor", "size=5m")),
]
