from cases.case import fault, look_alike

NEWEST = ("25",)
CONTAINER = ("container",)

# Stand-ins that pass the startd's own tests, and take their faults from files.
APPTAINER = """#!/bin/sh
[ ! -e /run/broken ] || { echo 'FATAL: could not parse apptainer.conf' >&2; exit 255; }
case "$*" in
--version) echo 'apptainer version 1.4.5' ;;
*exit_37*)
    [ ! -e /run/no-start ] || { echo 'FATAL: container creation failed' >&2; exit 255; }
    exit 37 ;;
esac
"""
DOCKER = """#!/bin/sh
[ ! -e /run/broken ] || { echo 'Cannot connect to the Docker daemon' >&2; exit 1; }
case "$1" in
-v) echo 'Docker version 28.2.2, build e6534b4' ;;
info) echo ' Server Version: 28.2.2' ;;
load | rmi) echo done ;;
run) echo ran; exit 37 ;;
esac
"""
# Limits on user namespaces belong to a user namespace, but a chroot forbids them for one process.
JAIL = "mkdir /run/jail; mount --rbind / /run/jail"


def installed(name, script):
    return lambda pool: pool.ep.write(f"/usr/bin/{name}", script, mode="755")


def broken(name, check, *says, file="broken", **details):
    details = {"blocks": CONTAINER, "before": installed("singularity", APPTAINER), **details}
    steps = {"after": f"touch /run/{file}", "by_hand": f"rm /run/{file}"}
    return fault(name, check, *says, versions=NEWEST, **steps, **details)


CASES = [
    look_alike(
        "Apptainer and Docker work",
        *("containers.apptainer", "starts a container"),
        before=lambda pool: (
            installed("singularity", APPTAINER)(pool),
            installed("docker", DOCKER)(pool),
        ),
        options="--deep",
        job=None,
    ),
    broken("Apptainer breaks", "containers.apptainer", "apptainer.conf"),
    broken(
        "Apptainer breaks where every job needs it",
        "containers.apptainer",
        blocks=("all",),
        config="SINGULARITY_JOB = true",
    ),
    broken(
        "Apptainer answers, and starts nothing",
        *("containers.apptainer", "creation failed"),
        file="no-start",
        options="--deep",
    ),
    broken(
        "the Docker daemon dies",
        "containers.docker",
        "Cannot connect",
        before=installed("docker", DOCKER),
    ),
    fault(
        "user namespaces are refused",
        *("containers.userns", "refused"),
        blocks=CONTAINER,
        after=JAIL,
        environment="chroot /run/jail",
        as_condor=False,
        by_hand=lambda pool: pool.ep.write(
            "/usr/local/sbin/chroot", '#!/bin/sh\nshift; exec "$@"', "755"
        ),
        versions=NEWEST,
        in_the_ad="ok",
    ),
]
