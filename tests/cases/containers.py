from cases.case import LOST, fault, look_alike
from testpool.roots import APPTAINER

NEWEST = ("25",)
CONTAINER = ("container",)

INSTALL_APPTAINER = f"""
ln -s {APPTAINER}/bin/apptainer /usr/bin/singularity
mkdir -p /opt/image/bin /opt/image/proc /opt/image/dev /opt/image/tmp /opt/image/var/tmp
for name in sh sleep; do cp /usr/bin/busybox /opt/image/bin/$name; done
echo '#!/bin/sh' | install -D /dev/fd/0 /opt/image/.singularity.d/actions/test
"""
_CONF, _STARTER = f"{APPTAINER}/etc/apptainer/apptainer.conf", f"{APPTAINER}/libexec/apptainer/bin"
# With the first it does not even tell its version. With the second it does, and starts nothing.
BAD_CONF = (
    f"sed -i 's/^mount proc = yes/mount proc = maybe/' {_CONF}",
    f"sed -i s/maybe/yes/ {_CONF}",
)
NO_STARTER = f"chmod -x {_STARTER}/starter", f"chmod +x {_STARTER}/starter"
# A test host cannot give a container a PID namespace, so this does without, until told to refuse.
PRETEND_PID_NAMESPACES = f"""
{INSTALL_APPTAINER}
install /dev/fd/0 /usr/bin/singularity <<'END'
#!/bin/bash
[[ " $* " != *" -C "* || ! -e /run/no-pids ]] || {{ echo no PID namespace >&2; exit 255; }}
exec {APPTAINER}/bin/apptainer "${{@/#-C/--contain}}"
END
"""
CONTAINER_JOB = """
container_image = /opt/image
transfer_container = false
transfer_executable = false
"""
# Limits on user namespaces belong to a user namespace, but a chroot forbids them for one process.
JAIL = "mkdir /run/jail; mount --rbind / /run/jail"


def broken(name, steps, *says, **details):
    details = {"blocks": CONTAINER, "after": steps[0], "by_hand": steps[1], **details}
    return fault(name, "containers.apptainer", *says, **{"before": INSTALL_APPTAINER, **details})


CASES = [
    look_alike(
        "Apptainer works",
        *("containers.apptainer", "starts a container"),
        before=INSTALL_APPTAINER,
        options="--deep",
    ),
    look_alike(
        "Apptainer failed the startd's own test",
        *("containers.apptainer", "does not advertise HasSingularity, and says"),
        status="skip",
        before=f"{INSTALL_APPTAINER}{NO_STARTER[0]}",
        versions=NEWEST,
    ),
    broken("Apptainer breaks", BAD_CONF, "apptainer.conf"),
    broken(
        "Apptainer breaks where every job needs it",
        BAD_CONF,
        blocks=("all",),
        config="SINGULARITY_JOB = true",
        job=LOST,
        versions=NEWEST,
    ),
    broken(
        "Apptainer loses the PID namespaces that HTCondor asks for",
        ("touch /run/no-pids", "rm /run/no-pids"),
        "no PID namespace",
        before=PRETEND_PID_NAMESPACES,
        config="SINGULARITY_USE_PID_NAMESPACES = true",
        options="--deep",
    ),
    broken("Apptainer answers, and starts nothing", NO_STARTER, "starter", options="--deep"),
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
