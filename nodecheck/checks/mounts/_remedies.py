"""What to do about a mount that hangs, or is dead."""

from nodecheck.model.mount import Mount
from nodecheck.model.text import advice, shell


def is_cvmfs(mount: Mount) -> bool:
    return mount.source == "cvmfs2" or (mount.point.startswith("/cvmfs/") and "fuse" in mount.type)


def advice_if_hung(path: str) -> str:
    note = f"Mend the server behind {path}; if the mount stays hung, mount it afresh"
    return advice(note, "dmesg | tail")


def advice_to_export(mount: Mount) -> str:
    return advice(f"On its server, export {mount.source} to this host again (exportfs -v shows it)")


def advice_to_remount(mount: Mount) -> str:
    if is_cvmfs(mount):
        name = mount.point.rpartition("/")[2]
        note = (
            "Do not unmount it by hand. If this does not help, drain and run cvmfs_config killall"
        )
        reload = shell("cvmfs_config reload {}", name)
        return advice(note, reload, shell("cvmfs_config probe {}", name))
    remount = shell("umount --lazy {}", mount.point), shell("mount {}", mount.point)
    return advice("Mount it afresh; under autofs, the first line is enough", *remount)
