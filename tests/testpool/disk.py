"""Builds and caches the disk and the kernel of the emulated machine. It has no nodecheck yet."""

import shlex
from functools import cache

from testpool import roots
from testpool.cache import CACHE, building, digest, run
from testpool.confinement import CONFINED, SHIELD_PROC

VERSION = "23.9"  # the suite of the newer one has no autofs
PACKAGES = """
    linux-image-cloud-amd64 tiny-initramfs udev kmod qemu-guest-agent e2fsprogs
    nfs-kernel-server autofs docker.io docker-cli lvm2 dmsetup thin-provisioning-tools firewalld
"""
# An emulated boot is slow, so a service starts only when a test asks for it.
BUILD = f"""
layer=$1/machine
mkdir -p "$layer"
mount -t tmpfs -o size=3g scratch /mnt
mkdir /mnt/upper /mnt/work /mnt/root
mount -t overlay -o "lowerdir=$2,upperdir=/mnt/upper,workdir=/mnt/work" root /mnt/root
cd /mnt/root
mount -t proc proc proc
{SHIELD_PROC}
inside() {{ {shlex.join(CONFINED)} chroot . "$@"; }}
printf '#!/bin/sh\\nexit 101\\n' | install /dev/stdin usr/sbin/policy-rc.d
export DEBIAN_FRONTEND=noninteractive
inside apt-get update -qq
inside apt-get install -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io $3
inside sh -c 'systemd-machine-id-setup; ldconfig; /usr/lib/systemd/systemd-update-done'
umount --recursive proc
mv boot/vmlinuz-* "$layer/kernel"
rm -r usr/sbin/policy-rc.d etc/systemd/system/*.wants etc/OpenCL/vendors/* opt/nodecheck
rm -rf boot/* var/lib/apt/lists/* var/cache/apt usr/share/doc usr/share/locale usr/lib/gcc
rm -rf usr/bin/prom* usr/lib/llvm-* usr/lib/*/libclang* usr/lib/*/libLLVM*
mke2fs -q -t ext4 -d . "$layer/disk" 6G
"""


@cache
def machine_layer():
    """A layer for the host that runs the emulator, with /machine/disk and /machine/kernel."""
    lower = ":".join(map(str, roots.layers(VERSION)[1:]))
    layer = CACHE / f"machine-{digest(part.encode() for part in (lower, PACKAGES, BUILD))}"
    with building(layer) as draft:
        if draft:
            run("unshare", "--mount", "sh", "-ec", BUILD, "build", draft, lower, PACKAGES)
    return layer
