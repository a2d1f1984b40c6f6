"""Gives a test host two stand-in NVIDIA cards."""

import subprocess
import tempfile
from pathlib import Path

FIRST, SECOND = "GPU-11111111", "GPU-22222222"
LIBRARIES = "/usr/local/lib"


def install_cards(host, folder=LIBRARIES):
    with tempfile.TemporaryDirectory() as build:
        source = Path(__file__).with_suffix(".c")
        for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
            library = f"{build}/{name}"
            flags = ("-shared", "-fPIC", f"-Wl,-soname,{name}")
            subprocess.run(["cc", *flags, "-o", library, source], check=True)
            host.copy(library, f"{folder}/{name}")
    host.sh(f"""
        ln -s libcuda.so.1 {folder}/libcuda.so
        ldconfig
        mkdir -m 777 /run/gpu
        for node in nvidiactl nvidia0 nvidia1 nvidia-uvm; do mknod -m 666 /dev/$node c 1 3; done
        : > /dev/kmsg
    """)


def fake_pci_bus(*cards):
    """A script that shows the host these cards, each as (address, vendor, class)."""
    lines = ["mount -t tmpfs -o mode=755 pci /sys/bus", "mkdir -p /sys/bus/pci/devices"]
    for address, vendor, kind in cards:
        folder = f"/sys/bus/pci/devices/{address}"
        lines.append(
            f"mkdir {folder}; echo {vendor} > {folder}/vendor; echo {kind} > {folder}/class"
        )
    return "\n".join(lines)
