"""Ways to break the start of a job, and odd ways that work. tests/real/test_jobs.py plays them."""

from dataclasses import dataclass, field

WRAPPER = "USER_JOB_WRAPPER = /opt/site/wrapper"
HOOKS = "STARTER_JOB_HOOK_KEYWORD = SITE\nSITE_HOOK_PREPARE_JOB = /opt/site/prepare"
TYPED_SLOTS = "SLOT_TYPE_1 = 100%\nNUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1_PARTITIONABLE = true"
LATER = "/etc/condor/config.d/60-later.conf"


def sh(body):
    return f"#!/bin/sh\n{body}\n"


PASS_ON = sh('exec "$@"')


@dataclass(frozen=True)
class Site:
    name: str
    config: str = ""
    scripts: dict[str, str] = field(default_factory=dict)  # in /opt/site
    before: str = ":"
    submit: str = ""

    def set_up(self, pool):
        pool.configure(self.config)
        for name, text in self.scripts.items():
            pool.ep.write(f"/opt/site/{name}", text, "755")
        pool.ep.sh(self.before)


@dataclass(frozen=True)
class BlackHole(Site):
    fault: str = ""
    repair: str = ""
    says: tuple[str, ...] = ()
    check: str = "jobs.canary"


def moved(path):
    return {"fault": f"mv {path} /root/moved", "repair": f"mv /root/moved {path}"}


def setting(line):
    return {"fault": f"cat > {LATER} <<'END'\n{line}\nEND", "repair": f"rm {LATER}"}


VANISHED_FILE = BlackHole(
    "the wrapper sources a file that has vanished",
    WRAPPER,
    {"wrapper": sh('. /opt/site/env.sh\nexec "$@"'), "env.sh": ""},
    **moved("/opt/site/env.sh"),
    says=("/opt/site/env.sh", "No such file", "USER_JOB_WRAPPER", "50-site.conf, line 1"),
)
UNKNOWN_OWNER = BlackHole(
    "the jobs' owner has no account",
    fault="userdel alice",
    repair="useradd alice",
    says=("SOFT_UID_DOMAIN",),
    check="jobs.starters",
)
BLACK_HOLES = [
    VANISHED_FILE,
    UNKNOWN_OWNER,
    BlackHole(
        "the prepare hook is missing",
        HOOKS,
        {"prepare": sh(":")},
        **moved("/opt/site/prepare"),
        says=("SITE_HOOK_PREPARE_JOB", "/opt/site/prepare"),
    ),
    BlackHole(
        "the prepare hook puts a launcher that is gone in the job's place",
        HOOKS,
        {"prepare": sh("cat > /dev/null")},
        fault="""echo "echo 'Cmd = \\"/opt/site/launcher\\"'" >> /opt/site/prepare""",
        repair="sed -i '$d' /opt/site/prepare",
        says=("/opt/site/launcher",),
    ),
    BlackHole(
        "a boolean that only a real job's starter reads",
        **setting("ENABLE_CHIRP = no"),
        says=("ENABLE_CHIRP = no", "60-later.conf, line 1"),
        check="jobs.starters",
    ),
    BlackHole(
        "a slot type's own wrapper is missing",
        f"{TYPED_SLOTS}\nSLOT_TYPE_1.{WRAPPER}",
        {"wrapper": PASS_ON},
        **moved("/opt/site/wrapper"),
        says=("SLOT_TYPE_1.USER_JOB_WRAPPER", "does not exist"),
        check="config.job_wrapper",
    ),
    BlackHole(
        "the jobs' environment shadows a library of bash",
        'STARTER_JOB_ENVIRONMENT = "LD_LIBRARY_PATH=/opt/site/lib"',
        before="mkdir -p /opt/site/lib",
        submit="executable = /bin/bash\narguments = -c :\ntransfer_executable = false",
        fault="echo junk > /opt/site/lib/libtinfo.so.6",
        repair="rm /opt/site/lib/libtinfo.so.6",
        says=("STARTER_JOB_ENVIRONMENT", "error while loading shared libraries"),
    ),
    BlackHole(
        "the wrapper drops each job and exits 0",
        WRAPPER,
        {"wrapper": sh('[ -e /opt/site/ready ] || exit 0\nexec "$@"'), "ready": ""},
        submit="arguments = 1",
        **moved("/opt/site/ready"),
        says=("never ran (exit status 0)",),
    ),
    BlackHole(
        "the wrapper's launcher is gone",
        WRAPPER,
        {"wrapper": sh('exec /opt/site/numactl "$@"'), "numactl": PASS_ON},
        **moved("/opt/site/numactl"),
        says=("/opt/site/numactl: not found", "exit status 127"),
    ),
    BlackHole(
        "the prepare hook fails",
        HOOKS,
        {"prepare": sh("cat /opt/site/token > /dev/null || exit 3"), "token": ""},
        **moved("/opt/site/token"),
        says=("/opt/site/token: No such file", "status 3", "SITE_HOOK_PREPARE_JOB"),
    ),
    BlackHole(
        "a wrapper that writes is edited to fail without a word",
        WRAPPER,
        {"wrapper": sh('mkdir -p "/var/tmp/site/$(id -un)" || exit 9\nexec "$@"')},
        before="mkdir -m 1777 /var/tmp/site",
        fault="sed -i '2a exit 4' /opt/site/wrapper",
        repair="sed -i 3d /opt/site/wrapper",
        says=("exit status 4", "ended the same way"),
    ),
    BlackHole(
        "starts fail, and the starter logs everything",
        "STARTER_DEBUG = D_ALL:2",
        **setting("ENABLE_CHIRP = no"),
        says=("ENABLE_CHIRP = no",),
        check="jobs.starters",
    ),
    BlackHole(
        "the update hook is writable by all",
        "STARTER_JOB_HOOK_KEYWORD = SITE\nSITE_HOOK_UPDATE_JOB_INFO = /opt/site/update",
        {"update": sh(":")},
        fault="chmod 777 /opt/site/update",
        repair="chmod 755 /opt/site/update",
        says=("SITE_HOOK_UPDATE_JOB_INFO", "world-writable"),
    ),
    BlackHole(
        "the jobs' environment has an open quote",
        **setting('STARTER_JOB_ENVIRONMENT = "A=\'b"'),
        says=("Unbalanced quote", "60-later.conf, line 1"),
    ),
    BlackHole(
        "jobs get one MiB of address space",
        **setting("STARTER_RLIMIT_AS = 1"),
        says=("STARTER_RLIMIT_AS = 1",),
    ),
    BlackHole(
        "the wrapper waits for a file that is gone",
        WRAPPER,
        {"wrapper": sh('until [ -e /opt/site/go ]; do sleep 1; done\nexec "$@"'), "go": ""},
        **moved("/opt/site/go"),
        says=("hung", "USER_JOB_WRAPPER"),
    ),
    BlackHole(
        "MOUNT_UNDER_SCRATCH is no list",
        **setting("MOUNT_UNDER_SCRATCH = 1 + 1"),
        says=("MOUNT_UNDER_SCRATCH", "60-later.conf, line 1"),
    ),
    BlackHole(
        "the wrapper's scratch disk turns read-only",
        WRAPPER,
        {"wrapper": sh('set -e\nrmdir "$(mktemp -d -p /local)"\nexec "$@"')},
        before="mkdir /local; mount -t tmpfs -o size=1m local /local",
        fault="mount -o remount,ro /local",
        repair="mount -o remount,rw /local",
        says=("Read-only file system", "USER_JOB_WRAPPER"),
    ),
    BlackHole(
        "the wrapper's scratch disk fills",
        WRAPPER,
        {"wrapper": '#!/bin/bash\nset -e; date > /local/job.$$\nexec "$@"\n'},
        before="mkdir /local; mount -t tmpfs -o size=1m local /local",
        fault="cat /dev/zero > /local/filler || :",
        repair="rm /local/filler",
        says=("No space left", "USER_JOB_WRAPPER"),
    ),
    BlackHole(
        "the first process of a job's PID namespace is gone",
        "USE_PID_NAMESPACES = true",
        **moved("/usr/libexec/condor/condor_pid_ns_init"),
        says=("condor_pid_ns_init",),
        check="jobs.starters",
    ),
]


def wrapped(name, body, **details):
    return Site(name, WRAPPER, {"wrapper": body if body[:2] == "#!" else sh(body)}, **details)


CHOOSY = wrapped(
    "it demands an attribute",
    'grep -q ^ProjectName "$_CONDOR_JOB_AD" || { echo no project >&2; exit 1; }\nexec "$@"',
    submit='+ProjectName = "p"',
)
ODD_SITES = [
    Site(
        "it reads both ads",
        f'{WRAPPER}\nRack = "r7"\nSTARTD_ATTRS = $(STARTD_ATTRS) Rack',
        {
            "wrapper": sh("""set -eu
                for name in Cpus Memory Name SlotID Rack; do
                    grep -q "^$name = " "$_CONDOR_MACHINE_AD"
                done
                for name in Owner RequestMemory; do grep -q "^$name = " "$_CONDOR_JOB_AD"; done
                : "$OMP_NUM_THREADS" "$_CONDOR_SLOT"
                exec "$@"
            """)
        },
    ),
    CHOOSY,
    wrapped("it demands an account", '[ "$(id -un)" = alice ] || exit 1\nexec "$@"'),
    wrapped("it sends the output elsewhere", 'exec "$@" > job.log 2>&1'),
    wrapped(
        "it waits for the job behind a pipe", 'set -e; echo hello > /dev/fd/2\n"$@" | cat &\nwait'
    ),
    wrapped(
        "it is Python", "#!/usr/bin/python3\nimport os, sys\nos.execv(sys.argv[1], sys.argv[1:])"
    ),
    wrapped("it is slow", 'sleep 8\nexec "$@"'),
    wrapped("it leaves a monitor running", 'setsid tail -f /dev/null &\nexec "$@"'),
    wrapped(
        "it reads the owner's profile",
        '. "$(getent passwd "$(id -u)" | cut -d: -f6)/.profile"\nexec "$@"',
    ),
    Site(
        "hooks change the ad, and the wrapper needs that",
        f"{WRAPPER}\n{HOOKS}\nSITE_HOOK_PREPARE_JOB_BEFORE_TRANSFER = /opt/site/early",
        {
            "early": sh("echo 'Early = true'"),
            "prepare": sh("grep -q '^Early = true' && echo 'Environment = \"READY=1\"'"),
            "wrapper": sh('[ "$READY" ] && exec "$@"'),
        },
    ),
    Site(
        "a slot type's wrapper overrides a missing one",
        f"USER_JOB_WRAPPER = /nowhere\n{TYPED_SLOTS}\nSLOT_TYPE_1.{WRAPPER}",
        {"wrapper": PASS_ON},
    ),
]
