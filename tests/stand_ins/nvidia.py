"""Gives a test host stand-in NVIDIA cards."""

import subprocess
import tempfile
from pathlib import Path

from nodecheck.condor.features import Feature
from testpool import own_build
from testpool.cache import CACHE, building, digest, run

FIRST, SECOND, THIRD, FOURTH = (f"GPU-{digit * 8}" for digit in "1234")
LIBRARIES = "/usr/local/lib"

_FEATURES = ("HAS_ECC", "REMAPS", "HAS_MIG", "HAS_FABRIC", "PERSISTENT")
# The driver's version, and what nvidia-smi shows such cards to have. The rest is "N/A" there.
PROFILES = {
    "consumer": (595, ""),  # as a GeForce RTX 3080
    "older": (515, "HAS_ECC"),  # as a T4, which retires pages
    "data-centre": (550, "HAS_ECC REMAPS HAS_MIG PERSISTENT"),  # as an A100; MIG is a fault file
    "nvswitch": (580, "HAS_ECC REMAPS HAS_MIG HAS_FABRIC PERSISTENT"),  # as an H100 or a GB200
}


def _library(name, count, profile):
    driver, features = PROFILES[profile]
    macros = {"CARDS": count, "DRIVER": driver, **{f: int(f in features) for f in _FEATURES}}
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{name}"]
    flags += (f"-D{macro}={value}" for macro, value in macros.items())
    source = Path(__file__).with_suffix(".c")
    key = digest([source.read_bytes(), *map(str.encode, flags)])
    with building(library := CACHE / "nvidia" / key) as draft:
        if draft:
            run("cc", *flags, "-o", draft, source)
    return library


def install_cards(host, folder=LIBRARIES, *, count=2, profile="data-centre"):
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        host.copy(_library(name, count, profile), f"{folder}/{name}")
    nodes = " ".join(f"nvidia{index}" for index in range(count))
    host.sh(f"""
        ln -s libcuda.so.1 {folder}/libcuda.so
        ldconfig
        mkdir -m 777 /run/gpu
        for node in nvidiactl nvidia-uvm {nodes}; do mknod -m 666 /dev/$node c 1 3; done
        : > /dev/kmsg
    """)
    if own_build.lacks(Feature.GPU_DETECTION):
        host.write("/etc/condor/config.d/11-gpus.conf", "use FEATURE : GPUs\n")


_HELPER = """
#include <fcntl.h>
#include <sys/stat.h>
int main(void) {
    open("/dev/nvidia-uvm", O_CREAT | O_RDWR, 0666);
    return chmod("/dev/nvidia-uvm", 0666) | chmod("/dev/nvidia1", 0666);
}
"""


def install_helper(host):
    """A setuid nvidia-modprobe, which creates one device file and opens another to all."""
    with tempfile.TemporaryDirectory() as build:
        command = ["cc", "-x", "c", "-o", f"{build}/helper", "-"]
        subprocess.run(command, input=_HELPER, text=True, check=True)
        host.copy(f"{build}/helper", "/usr/bin/nvidia-modprobe")
    host.sh("chown root /usr/bin/nvidia-modprobe; chmod 4755 /usr/bin/nvidia-modprobe")


def kernel_says(words):
    """A script that adds to the kernel's log."""
    microseconds = "$(cut -d' ' -f1 /proc/uptime | tr -d .)0000"
    return f'echo "4,9,{microseconds},-;NVRM: {words}" >> /dev/kmsg'


def xid(code, card=2, words="pid=1"):
    return kernel_says(f"Xid (PCI:0000:0{card}:00): {code}, {words}")


def fake_pci_bus(*cards, driver=""):
    """A script that shows the host these cards, each as (address, vendor, class)."""
    lines = ["mount -t tmpfs -o size=1m,mode=755 pci /sys/bus", "mkdir -p /sys/bus/pci/devices"]
    for address, vendor, kind in cards:
        folder = f"/sys/bus/pci/devices/{address}"
        lines.append(
            f"mkdir {folder}; echo {vendor} > {folder}/vendor; echo {kind} > {folder}/class"
        )
        if driver:
            lines.append(f"ln -s ../../drivers/{driver} {folder}/driver")
    return "\n".join(lines)
