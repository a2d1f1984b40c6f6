from cases.case import LOST, fault, look_alike, warning

ALL = ("all",)
GPU_SLOTS = "SLOT_TYPE_1 = cpus=1, gpus=1\nNUM_SLOTS_TYPE_1 = 2"
QUICK_RESTARTS = "MASTER_BACKOFF_CONSTANT = 1\nMASTER_BACKOFF_CEILING = 1"

# Processes with the daemons' names, under a starter, as a glidein's are.
GLIDEIN = """
mkdir /tmp/glidein; cd /tmp/glidein
for name in starter master startd; do cp /bin/dash condor_$name; done
./condor_starter -c './condor_master -c "./condor_startd -c \\"sleep 999; :\\"; :"; :' >&- 2>&- &
"""


def signalled(signal, daemon):
    return lambda pool: pool.ep.sh(f"kill -{signal} {pool.pid(daemon)}")


def startd_gone_for_good(pool):
    pool.ep.sh(f"mv /usr/sbin/condor_startd /root; kill -KILL {pool.pid('startd')}")


def stopped_beside_a_glidein(pool):
    pool.ep.sh(f"{GLIDEIN}\nkill -QUIT {pool.pid('master')}")
    pool.ep.sh("while [ -e /var/log/condor/.master_address ]; do sleep 0.2; done")


def crash_three_times(pool):
    pool.ep.sh("""
        for life in 1 2 3; do
            until pid=$(pgrep --oldest --exact condor_startd); do sleep 0.2; done
            kill -KILL "$pid"
            while [ -e "/proc/$pid" ]; do sleep 0.1; done
        done
    """)


CASES = [
    look_alike("a healthy node", "daemons.startd"),
    fault(
        "startd killed and cannot be restarted",
        *("daemons.startd", "Cannot execute"),
        blocks=ALL,
        config=QUICK_RESTARTS,
        after=startd_gone_for_good,
        job=LOST,
        by_hand="mv /root/condor_startd /usr/sbin",
        published=False,
    ),
    fault(
        "slots ask for GPUs that are not there, and the startd exits",
        *("daemons.startd", "procd run", "GPUs that discovery did not find", "50-site.conf"),
        blocks=ALL,
        config=GPU_SLOTS,
        joins=False,
        versions=("23.9",),
        published=False,
    ),
    fault(
        "a slot type is mistyped, and the startd exits",
        *("daemons.startd", 'Unknown attribute "licences"', "SLOT_TYPE_1", "50-site.conf"),
        blocks=ALL,
        config="SLOT_TYPE_1 = cpus=1, licences=1\nNUM_SLOTS_TYPE_1 = 1",
        joins=False,
        versions=("23.9",),
        published=False,
    ),
    fault(
        "slots ask for GPUs that are not there, and are broken",
        *("daemons.slots", "GPUs that discovery did not find", "50-site.conf"),
        config=GPU_SLOTS,
        job=LOST,
        versions=("25",),
    ),
    fault(
        "more slots than fit, so some are left out",
        *("daemons.slots", "SLOT_TYPE_1"),
        config="SLOT_TYPE_1 = memory=60%\nNUM_SLOTS_TYPE_1 = 2",
        versions=("25",),
    ),
    fault(
        "startd frozen",
        *("daemons.startd", "frozen", "kill -CONT"),
        blocks=ALL,
        after=signalled("STOP", "startd"),
        job=LOST,
        published=False,
    ),
    fault(
        "procd frozen",
        *("daemons.procd", "frozen"),
        blocks=ALL,
        after=signalled("STOP", "procd"),
        job=LOST,
        published=False,
    ),
    fault(
        "shared port frozen",
        *("daemons.shared_port", "frozen"),
        blocks=ALL,
        after=signalled("STOP", "shared_port"),
        job=LOST,
        published=False,
    ),
    fault("master frozen", "daemons.master", "frozen", after=signalled("STOP", "master")),
    fault(
        "no startd in DAEMON_LIST",
        *("daemons.startd", "DAEMON_LIST = MASTER", "50-site.conf, line 1"),
        blocks=ALL,
        config="DAEMON_LIST = MASTER",
        joins=False,
        published=False,
    ),
    fault(
        "HTCondor stopped, while a glidein's daemons run",
        *("daemons.master", "not running"),
        config="USE_SHARED_PORT = false",
        after=stopped_beside_a_glidein,
        published=False,
    ),
    fault(
        "startd in a restart loop",
        *("daemons.restarts", "died 3 times", "signal 9"),
        config=QUICK_RESTARTS,
        after=crash_three_times,
        by_hand="systemctl restart condor",
    ),
    look_alike(
        "hidepid hides the daemons from the hook",
        "daemons.startd",
        after="mount -o remount,hidepid=invisible /proc",
        versions=("25",),
    ),
    look_alike("procd killed", "daemons.procd", after=signalled("KILL", "procd")),
    look_alike("a glidein beside the node's own daemons", "daemons.startd", after=GLIDEIN),
    look_alike("no shared port", "daemons.master", config="USE_SHARED_PORT = false"),
    look_alike("no procd wanted", "daemons.procd", status="skip", config="USE_PROCD = false"),
    warning(
        "PREEMPT refers to START",
        *("config.gate", "PREEMPT"),
        before=lambda pool: gated(pool, "PREEMPT = !($(START))"),
    ),
    look_alike(
        "a later START adds to the gate",
        *("config.gate", "enforces"),
        before=lambda pool: gated(pool, 'START = $(START) && (TARGET.Owner != "mallory")'),
    ),
]


def gated(pool, later_lines):
    pool.ep.sh("nodecheck condor-config --enforce > /etc/condor/config.d/90-nodecheck.conf")
    pool.ep.write("/run/hook/turn", "0", mode="666")  # for the verdict that opens the gate
    pool.configure(later_lines, name="95-late.conf")
