"""What keeps a test host, and the remedies that are pasted into it, away from this machine."""

import fcntl
import time
from contextlib import contextmanager, suppress
from itertools import cycle

from testpool.cache import CACHE, building, digest, run

# Those that act on the kernel or the hardware, which no namespace divides.
DROPPED_CAPABILITIES = (
    *("sys_module", "sys_time", "sys_boot", "sys_rawio", "syslog", "mknod", "sys_pacct"),
    *("sys_tty_config", "wake_alarm", "block_suspend", "audit_control", "mac_admin", "bpf"),
    "perfmon",
)
_DROP = ",".join(f"-{name}" for name in DROPPED_CAPABILITIES)
CONFINED = ["setpriv", f"--bounding-set={_DROP}", f"--inh-caps={_DROP}"]

# Run in a host's root folder, once its /proc is mounted.
SHIELD_PROC = """
for part in sys sysrq-trigger irq bus fs; do
    [ ! -e proc/$part ] || mount --bind -o ro proc/$part proc/$part
done
"""
# A host may make no device file, or it could reach any of this machine's. It gets a stock of
# harmless ones, which this hands out.
MKNOD = """#!/bin/sh
# mknod -m MODE PATH c MAJOR MINOR
for spare in /dev/.spare/$5.$6.*; do
    [ ! -e "$spare" ] || { mv "$spare" "$3" && exec chmod "$2" "$3"; }
done
echo "mknod: $3: Operation not permitted" >&2
exit 1
"""
_MAKE_DEVICES = """
mkdir -m 755 "$1"; cd "$1"
mkdir -m 1777 shm
mkdir -m 755 pts
for node in null:1:3 zero:1:5 full:1:7 random:1:8 urandom:1:9 tty:5:0 ptmx:5:2 fuse:10:229; do
    mknod -m 666 "${node%%:*}" c $(echo "${node#*:}" | tr : ' ')
done
ln -s /proc/self/fd fd
for stream in 0:in 1:out 2:err; do ln -s "fd/${stream%:*}" "std${stream#*:}"; done
mkdir -m 700 .spare
for copy in $(seq 16); do mknod .spare/1.3.$copy c 1 3; done
mknod .spare/1.7.1 c 1 7
mknod .spare/10.200.1 c 10 200
"""
# Machines have restarted with more than this at once.
MOST_POOLS = 2


def devices():
    """The folder of which each host's /dev is a copy."""
    with building(folder := CACHE / f"dev-{digest([_MAKE_DEVICES.encode()])}") as draft:
        if draft:
            run("sh", "-ec", _MAKE_DEVICES, "devices", draft)
    return folder


@contextmanager
def room_for_a_pool():
    """Waits for its turn among all runs on this machine, from whichever checkout."""
    for place in cycle(range(MOST_POOLS)):
        with open(f"/run/lock/nodecheck-test-pool.{place}", "w") as lock:
            if _has_locked(lock):
                yield
                return
        time.sleep(0.05)


def _has_locked(file):
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
