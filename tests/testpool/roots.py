"""Builds and caches the file trees that test hosts boot from."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from testpool import own_build
from testpool.cache import CACHE, CHECKOUT, OF_THIS_CHECKOUT, building, digest, run

VENV = "opt/nodecheck"
APPTAINER = "/opt/apptainer"

# HTCondor release -> the Debian suite that packages it.
SUITES = {"23.9": "trixie", "25": "forky"}

DEBIAN_PACKAGES = """
    condor mount procps iproute2 tini python3-venv dnsmasq-base nftables faketime bindfs
    pocl-opencl-icd ocl-icd-libopencl1 systemd-sysv dbus busybox-static
    libvirt-daemon libvirt-daemon-driver-qemu libvirt-daemon-driver-network libvirt-clients
    qemu-system-x86 promtool prometheus prometheus-node-exporter iptables rpm python3-apt
"""
PYTHON_PACKAGES = "click dnspython htcondor msgspec nvidia-ml-py psutil pyopencl rich"

LAUNCHER = f"""#!/{VENV}/bin/python
from nodecheck.__main__ import main

main()
"""


def why_unavailable():
    """The reason that test hosts cannot boot on this machine, or None."""
    if os.geteuid() != 0:
        return "the test pool needs root"
    for program in (
        "mmdebstrap",
        "unshare",
        "nsenter",
        "ip",
        "cc",
        "git",
        "rpmbuild",
        "micromamba",
    ):
        if not shutil.which(program):
            return f"the test pool needs {program}"
    if subprocess.run(["unshare", "--mount", "--net", "--pid", "--fork", "true"]).returncode:
        return "the test pool needs the right to create namespaces"
    return None


@cache
def layers(version):
    """Overlay layers, topmost first: this checkout's nodecheck, Apptainer, Debian with HTCondor."""
    if own_build.FOLDER:
        system = _system(SUITES["23.9"])
        return _product(system), Path(own_build.FOLDER), _apptainer(), system
    system = _system(SUITES[version])
    return _product(system), _apptainer(), system


def _apptainer():
    """Debian has none. It stands aside until a test links it into PATH."""
    return from_conda_forge("apptainer", APPTAINER, "apptainer")


def from_conda_forge(name, prefix, *packages):
    """A layer that has them under `prefix`."""
    with building(layer := CACHE / name) as draft:
        if draft:
            places = (f"--prefix={draft}{prefix}", f"--relocate-prefix={prefix}")
            run("micromamba", "create", "--yes", *places, "--channel=conda-forge", *packages)
    return layer


def _system(suite):
    packages = ",".join(DEBIAN_PACKAGES.split())
    root = CACHE / f"{suite}-{digest([packages.encode(), PYTHON_PACKAGES.encode()])}"
    with building(root) as draft:
        if draft:
            # A lagging mirror makes the index of a suite in development look expired.
            lenient = '--aptopt=Acquire::Check-Valid-Until "false"'
            run("mmdebstrap", "--variant=apt", lenient, f"--include={packages}", suite, draft)
            run("chroot", draft, "/usr/bin/python3", "-m", "venv", "--without-pip", f"/{VENV}")
            run("chroot", draft, "useradd", "--create-home", "--shell=/bin/sh", "alice")
            target = _site_packages(draft)
            run(
                *(sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--no-compile"),
                f"--python-version={target.parent.name.removeprefix('python')}",
                f"--target={target}",
                *PYTHON_PACKAGES.split(),
            )
            run("chroot", draft, "/usr/bin/python3", "-m", "compileall", "-q", f"/{VENV}/lib")
    return root


def _product(system):
    source = CHECKOUT / "nodecheck"
    files = sorted(p for p in source.rglob("*") if p.is_file() and p.suffix != ".pyc")
    layer = OF_THIS_CHECKOUT / f"{system.name}-{digest(p.read_bytes() for p in files)}"
    with building(layer) as draft:
        if draft:
            package = package_in(system)
            shutil.copytree(source, draft / package, ignore=shutil.ignore_patterns("__pycache__"))
            launcher = draft / VENV / "bin/nodecheck"
            launcher.parent.mkdir()
            launcher.write_text(LAUNCHER)
            launcher.chmod(0o755)
            (draft / "usr/local/bin").mkdir(parents=True)
            (draft / "usr/local/bin/nodecheck").symlink_to(f"/{VENV}/bin/nodecheck")
            compile_for(system, draft)
    return layer


def package_in(system):
    """Where a host has nodecheck, relative to its root."""
    return _site_packages(system).relative_to(system) / "nodecheck"


def compile_for(system, layer):
    """As an installer would, since `condor` cannot write bytecode."""
    package = package_in(system)
    compile_there = (
        f"mount --bind {layer} {system}/mnt && "
        f"chroot {system} /usr/bin/python3 -m compileall -q -s /mnt -p / /mnt/{package}"
    )
    run("unshare", "--mount", "sh", "-c", compile_there)


def _site_packages(root):
    return next((root / VENV / "lib").glob("python3*/site-packages"))
