"""An execute node with a kernel of its own: QEMU emulates it inside the router host."""

import subprocess
import time
from pathlib import Path

from testpool.guest_agent import GuestAgent
from testpool.host import ENVIRONMENT, Host, options_to_become, wait_until

# The CPU has AMD's virtualisation, so the machine has a /dev/kvm even where this one has none.
QEMU = """
mkdir /dev/net; mknod -m 600 /dev/net/tun c 10 200
ip tuntap add ep mode tap
ip link set ep master {switch} up
exec qemu-system-x86_64 -nodefaults -display none -serial file:/var/log/console -m 3G -smp 2 \\
    -machine q35,accel=tcg -cpu Nehalem,vendor=AuthenticAMD,+svm,+npt \\
    -kernel /machine/kernel -append "{options}" \\
    -drive if=none,id=disk,format=raw,snapshot=on,file=/machine/disk \\
    -device nvme,drive=disk,serial=root -device virtio-rng-pci \\
    -netdev tap,id=net,ifname=ep,script=no -device virtio-net-pci,netdev=net,romfile= \\
    -chardev socket,id=agent,path=/run/agent,server=on,wait=off -device virtio-serial-pci \\
    -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0
"""
# Programs at the same addresses each time spare the emulator much work.
KERNEL_OPTIONS = "root=/dev/nvme0n1 rw console=ttyS0 quiet mitigations=off norandmaps net.ifnames=0"
# Of the time that a host of namespaces needs.
SLOWNESS = 10


class Machine(Host):
    def __init__(self, name, router, switch):
        self.name, self._router = name, router
        self.agent = GuestAgent(f"/proc/{router.init}/root/run/agent")
        command = router.command(
            QEMU.format(switch=switch, options=f"{KERNEL_OPTIONS} systemd.hostname={name}")
        )
        self._qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL, env=ENVIRONMENT)
        self._await_boot()

    def close(self):
        self._router.run("pkill --exact qemu-system-x86")
        self._qemu.wait(60)

    def reboot(self):
        """As after a loss of power, but with the disk written."""
        before = self.sh("sync; cat /proc/sys/kernel/random/boot_id")
        self.agent.start(["sh", "-c", "sleep 1; echo b > /proc/sysrq-trigger"])
        time.sleep(3)
        self._await_boot()
        assert self.sh("cat /proc/sys/kernel/random/boot_id") != before

    def run(self, script, user="root", stdin="", timeout=120):
        command = ["setpriv", *options_to_become(user), "sh", "-ec", script]
        done = self.agent.run(command, stdin.encode(), SLOWNESS * timeout)
        stdout, stderr = (one.decode(errors="replace") for one in (done.stdout, done.stderr))
        return subprocess.CompletedProcess(script, done.returncode, stdout, stderr)

    def copy(self, source, path):
        command = ["install", "-D", "/dev/fd/0", path]
        self.agent.run(command, Path(source).read_bytes()).check_returncode()

    def _await_boot(self):
        def answers():
            assert self._qemu.poll() is None, "the emulator has ended"
            return self.agent.answers()

        wait_until(answers, "the machine to boot", seconds=600)
