"""Boots real systemd inside a test host."""

import os
import subprocess
from pathlib import Path

import pytest

from testpool.host import ENVIRONMENT, wait_until

# The host shares the machine's kernel, so nothing that sets a kernel up may run.
BOOT = """
cd /usr/lib/systemd/system
rm -rf /usr/local/bin/systemctl /etc/systemd/system/*.wants ../system-generators
find sysinit.target.wants multi-user.target.wants sockets.target.wants timers.target.wants \\
    -type l ! -name 'systemd-journald*' ! -name 'dbus*' -delete
echo "127.0.1.1 $(hostname)" >> /etc/hosts
exec unshare --mount --pid --cgroup --kill-child sh -ec '
    mount -t proc proc /proc
    mount --bind -o ro /proc/sys /proc/sys
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    container=nodecheck exec /usr/lib/systemd/systemd --unit=multi-user.target'
"""


def boot_systemd(pool):
    """From now on, the execute node's commands run under it."""
    group = _own_cgroup() / f"nodecheck-test-{pool.ep.init}"
    group.mkdir()
    join = ["sh", "-c", f'echo $$ > {group}/cgroup.procs; exec "$@"', "sh"]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen([*join, *pool.ep.command(BOOT)], env=ENVIRONMENT, **quiet)
    pool.callback(_remove, group, process)
    scope = group / "init.scope/cgroup.procs"

    def systemd_pid():
        pids = scope.read_text().split() if scope.exists() else ()
        return next((p for p in pids if Path(f"/proc/{p}/comm").read_text() == "systemd\n"), None)

    pool.ep.init = int(wait_until(systemd_pid, "systemd to start"))
    wait_until(lambda: pool.ep.run("systemctl is-active multi-user.target").returncode == 0, "boot")


def _own_cgroup():
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    root = next((fields[1] for fields in mounts if fields[2] == "cgroup2"), None)
    if not root or not os.access(root, os.W_OK):
        pytest.skip("systemd needs a writable cgroup2 hierarchy")
    own = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    return next(path for path in (Path(root + own), Path(root)) if path.exists())


def _remove(group, process):
    """Only what was started above is in this cgroup."""
    (group / "cgroup.kill").write_text("1")
    process.wait()
    wait_until(lambda: "populated 0" in (group / "cgroup.events").read_text(), "systemd to end")
    for folder, _, _ in os.walk(group, topdown=False):
        os.rmdir(folder)
