"""One test host: its own mounts, network, processes and name, all gone when its init ends."""

import json
import shlex
import subprocess
import time
from pathlib import Path

from testpool.confinement import CONFINED, MKNOD, SHIELD_PROC, devices

ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "LANG": "C.UTF-8"}
PATIENCE = 150

# Init lives while its stdin is open, so a test run that is killed leaves no host behind.
BOOT = f"""
set -e
mount -t tmpfs -o size=$3 scratch /mnt
mkdir /mnt/upper /mnt/work /mnt/root
mount -t overlay -o "lowerdir=$1,upperdir=/mnt/upper,workdir=/mnt/work" root /mnt/root
cd /mnt/root
mount -t proc proc proc
echo 1 > proc/sys/net/ipv4/ip_forward
echo 1 > proc/sys/net/ipv6/conf/all/forwarding
{SHIELD_PROC}
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o size=256m,mode=755 run run
mount -t tmpfs -o size=64m,mode=755 dev dev
mkdir -m 1777 run/lock
cp -a "$5/." dev
echo "$4" | install /dev/stdin usr/local/sbin/mknod
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
hostname "$2"
echo "$2" > etc/hostname
pivot_root . mnt
umount -l /mnt
ip link set lo up
exec {shlex.join(CONFINED)} tini -- sh -c 'echo booted; exec cat'
"""


def wait_until(condition, what, seconds=PATIENCE):
    """Poll until `condition` returns something true, and return that."""
    deadline, pause = (tried := time.monotonic()) + seconds, 0.1
    while not (result := condition()):
        if (now := time.monotonic()) > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        pause = min(0.4, pause * 1.15)  # each try costs CPU that other tests need
        time.sleep(min(pause, 0.02 + 10 * (now - tried)))
        tried = time.monotonic()
    return result


def options_to_become(user):
    """Those of setpriv."""
    return [] if user == "root" else [f"--reuid={user}", f"--regid={user}", "--init-groups"]


class Host:
    def __init__(self, name, layers, disk="1g"):
        """`layers` are the folders of its root, topmost first. `disk` holds what it writes."""
        self.name = name
        lower = ":".join(map(str, layers))
        namespaces = ("--mount", "--net", "--pid", "--uts", "--ipc", "--kill-child")
        self._unshare = subprocess.Popen(
            ["unshare", *namespaces, "sh", "-c", BOOT, "boot", lower, name, disk, MKNOD, devices()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=ENVIRONMENT,
        )
        assert self._unshare.stdout.readline() == b"booted\n", f"{name} did not boot"
        outer = self._unshare.pid
        self.init = int(Path(f"/proc/{outer}/task/{outer}/children").read_text())

    def close(self):
        self._unshare.communicate(timeout=60)

    def command(self, script, user="root"):
        """The argument list that runs `script` on this host."""
        enter = ["nsenter", f"--target={self.init}", "--mount", "--net", "--pid", "--uts", "--ipc"]
        return [*enter, *CONFINED, *options_to_become(user), "sh", "-ec", script]

    def run(self, script, user="root", stdin="", timeout=120):
        return subprocess.run(
            self.command(script, user),
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            env=ENVIRONMENT,
            timeout=timeout,
        )

    def sh(self, script, user="root", stdin=""):
        """Run `script`, which must succeed, and return what it printed."""
        done = self.run(script, user, stdin)
        assert done.returncode == 0, f"{self.name}: {script}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def write(self, path, text, mode="644"):
        self.sh(f"install -D -m {mode} /dev/fd/0 {path}", stdin=text)

    def peek(self, path):
        """What a file holds, or "". It starts no process, and so is cheap to poll."""
        try:
            return Path(f"/proc/{self.init}/root{path}").read_text(errors="replace")
        except FileNotFoundError:
            return ""

    def copy(self, source, path):
        """Copy a file of the real machine onto this host."""
        script = f"install -D -m 755 /dev/fd/0 {path}"
        with open(source, "rb") as content:
            subprocess.run(self.command(script), stdin=content, env=ENVIRONMENT, check=True)

    def nodecheck(self, arguments="", user="root", environment=""):
        """Run nodecheck and return its JSON report."""
        done = self.run(f"{environment} nodecheck {arguments} --format json", user)
        assert done.stdout, done.stderr
        return Report(json.loads(done.stdout), done.returncode)


class Report:
    """nodecheck's JSON, arranged for assertions."""

    def __init__(self, document, exit_status):
        self.document = document
        self.exit_status = exit_status
        self.checks = {check["id"]: check for check in document["checks"]}

    def __getitem__(self, check_id):
        return self.checks[check_id]

    def having(self, *statuses):
        return {id_ for id_, check in self.checks.items() if check["status"] in statuses}

    def __repr__(self):
        return "\n".join(
            f"{check['status']:7} {id_}: {check['summary']}"
            for id_, check in self.checks.items()
            if check["status"] not in ("ok", "skip")
        )
