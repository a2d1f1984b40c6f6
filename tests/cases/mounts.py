from cases.case import fault, look_alike

ALL = ("all",)
NEWEST = ("25",)
REQUIRED = '[mounts]\nrequired = ["/data/deep/path"]'
HANG, RESUME = "pkill -STOP -o bindfs", "pkill -CONT bindfs"


def fuse(source, point):
    """A real FUSE mount with no caches. Stopping its daemon hangs it, as a dead server would."""
    options = "attr_timeout=0,entry_timeout=0,allow_other"
    return f"mkdir -p {source}/deep/path {point}; bindfs -o {options} {source} {point}"


DATA = fuse("/srv/export", "/data")

CASES = [
    look_alike(
        "a required mount answers",
        "mounts.required",
        settings=REQUIRED,
        before=DATA,
        versions=NEWEST,
    ),
    look_alike(
        "a hung mount that nothing needs",
        "mounts.required",
        status="skip",
        after=f"{DATA}; {HANG}",
        job=None,
        versions=NEWEST,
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
