from cases.case import fault, look_alike, warning
from stand_ins.cut_off import RECONNECT, cut_off, mount_data

ALL = ("all",)
NEWEST = ("25",)
REQUIRED = '[mounts]\nrequired = ["/data/deep/path"]'
HANG, RESUME = "pkill -STOP -o bindfs", "pkill -CONT bindfs"


def fuse(source, point):
    """A real FUSE mount with no caches. Stopping its daemon hangs it, as a dead server would."""
    options = "attr_timeout=0,entry_timeout=0,allow_other"
    return f"mkdir -p {source}/deep/path {point}; bindfs -o {options} {source} {point}"


DATA = fuse("/srv/export", "/data")
ROOT_ALONE = '[mounts]\nrequired = ["/data"]'
# The server's own disk hangs, two levels down. That mount is root's alone, and so is not tried.
HANGS_BELOW = f"""
mkdir -p /srv/disk /srv/export/deep/path /data
bindfs --no-allow-other -o attr_timeout=0,entry_timeout=0 /srv/disk /srv/export/deep/path
bindfs --multithreaded -o attr_timeout=0,entry_timeout=0 /srv/export /data
{HANG}; ls /data; df /data
"""
# In place of an NFS server: once its daemon may not enter the export, every call is refused.
SERVED_BY_ALICE = """
mkdir -p /srv/export/deep/path; install -d -o alice /data; echo user_allow_other > /etc/fuse.conf
runuser -u alice -- bindfs -o attr_timeout=0,entry_timeout=0 /srv/export /data
"""
IN_FSTAB = "echo '/srv/export /data none bind,_netdev' > /etc/fstab"


def mount_with_a_file(pool):
    mount_data(pool.ep)
    pool.ep.sh("echo x > /srv/export/deep/file")


CASES = [
    look_alike(
        "a required mount answers",
        "mounts.required",
        settings=REQUIRED,
        before=DATA,
        versions=NEWEST,
    ),
    look_alike(
        "a mount that is not listed answers",
        "mounts.remote",
        "1 network",
        after=DATA,
        job=None,
        versions=NEWEST,
    ),
    warning(
        "a mount that is not listed hangs below its root",
        *("mounts.remote", "/data (fuse", "hangs"),
        after=HANGS_BELOW,
        by_hand=RESUME,
        versions=NEWEST,
    ),
    warning(
        "a mount that is not listed is dead",
        *("mounts.remote", "not connected", "umount --lazy /data"),
        after=f"{DATA}; pkill -KILL bindfs",
        job=None,
        versions=NEWEST,
    ),
    fault(
        "only the root is listed, and it hangs below that",
        *("mounts.required", "no answer from /data"),
        blocks=ALL,
        settings=ROOT_ALONE,
        after=HANGS_BELOW,
        options="--timeout 6",
        by_hand=RESUME,
        versions=NEWEST,
        silent=True,
    ),
    warning(
        "a mount that is not listed opens no file",
        *("mounts.remote", "no file on it opens", "shutdown"),
        before=mount_with_a_file,
        after=cut_off(),
        by_hand=RECONNECT,
        versions=NEWEST,
    ),
    warning(
        "an export that is not listed is withdrawn",
        *("mounts.remote", "refuses this host"),
        before=SERVED_BY_ALICE,
        after="chmod 700 /srv/export",
        by_hand="chmod 755 /srv/export",
        job=None,
        versions=NEWEST,
    ),
    look_alike(
        "a mount that is not listed is closed to condor",
        "mounts.remote",
        after=f"{DATA}; chmod 700 /srv/export",
        job=None,
        versions=NEWEST,
    ),
    warning(
        "a network file system of fstab is not mounted",
        *("mounts.fstab", "/data (none", "mount /data"),
        before=f"mkdir -p /srv/export /data; {IN_FSTAB}",
        versions=NEWEST,
    ),
    look_alike(
        "fstab has a network file system that is mounted only by hand",
        "mounts.fstab",
        status="skip",
        before="echo 'nfs:/data /data nfs noauto' > /etc/fstab",
        versions=NEWEST,
    ),
    fault(
        "a required mount point of fstab holds a stray file",
        *("mounts.required", "/data is not mounted"),
        blocks=ALL,
        settings=ROOT_ALONE,
        before=f"mkdir -p /srv/export /data; touch /data/stray; {IN_FSTAB}",
        versions=NEWEST,
    ),
    warning(
        "a required path is an ordinary folder with one file",
        *("mounts.required", "ordinary path"),
        settings=ROOT_ALONE,
        before="mkdir /data; touch /data/licence",
        by_hand="rm /etc/nodecheck/nodecheck.toml",
        versions=NEWEST,
    ),
    fault(
        "a required export is withdrawn",
        *("mounts.required", "refuses this host"),
        blocks=ALL,
        settings=REQUIRED,
        before=SERVED_BY_ALICE,
        after="chmod 700 /srv/export",
        by_hand="chmod 755 /srv/export",
        versions=NEWEST,
    ),
    *(
        look_alike(
            f"{folder} of a required mount is closed to condor",
            "mounts.required",
            settings=REQUIRED,
            before=f"{DATA}; chmod 700 {path}",
            versions=NEWEST,
        )
        for folder, path in (("the root", "/srv/export"), ("a folder", "/srv/export/deep"))
    ),
    warning(
        "jobs share a small /tmp",
        *("disk.tmp", "400 MiB", "MOUNT_UNDER_SCRATCH"),
        config="MOUNT_UNDER_SCRATCH =",
        before="mount -t tmpfs -o size=400m small /tmp",
    ),
    fault(
        "a required mount hangs",
        *("mounts.required", "no answer from /data/deep/path"),
        blocks=ALL,
        settings=REQUIRED,
        before=DATA,
        after=HANG,
        options="--timeout 6",
        by_hand=RESUME,
        versions=NEWEST,
        silent=True,
    ),
    fault(
        "a required mount's daemon dies",
        *("mounts.required", "not connected", "umount --lazy /data"),
        blocks=ALL,
        settings=REQUIRED,
        before=f"{DATA}; echo '/srv/export /data none bind' > /etc/fstab",
        after="pkill -KILL bindfs",
        versions=NEWEST,
    ),
    fault(
        "a required mount is not mounted",
        *("mounts.required", "not mounted"),
        blocks=ALL,
        settings=REQUIRED,
        before="mkdir -p /data/deep/path",
        by_hand=DATA,
        versions=NEWEST,
    ),
    fault(
        "EXECUTE hangs",
        *("disk.execute", "no answer from /scratch"),
        blocks=ALL,
        config="EXECUTE = /scratch",
        before=fuse("/srv/export", "/scratch") + "; chown condor /srv/export",
        after=HANG,
        options="--timeout 9",
        published=False,
        by_hand=RESUME,
        versions=NEWEST,
        silent=True,
    ),
]
