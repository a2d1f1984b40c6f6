"""What the guard costs a large schedd, and how often it is wrong in a small simulated pool."""

import json
import statistics
import time
from collections import Counter

from guarded_pool import careless_hour
from simulated_pool import START, SimulatedPool

from bench_watching import PYTHON
from nodecheck.model.closure import Closure, Scope
from nodecheck.pool.guard.exclusions import EXCLUDED, Exclusion
from nodecheck.pool.guard.guard import GuardState
from nodecheck.store import GUARD_STATE
from testpool.host import wait_until
from testpool.pool import Pool

NODES, ENDS_A_SECOND, RUNNING = 10_000, 50, 30_000
# Adds to the record of each attempt as shadows would: first what fills the guard's memory.
FEED = """
import json, os, sys, time
PATH, rest = "/var/spool/condor/epoch_history", open("/opt/rest").read()
attempts, at_once, rate = json.load(open("/opt/attempts")), int(sys.argv[1]), int(sys.argv[2])
began = time.time()
for number, (owner, program, cluster, process, host, seconds, status) in enumerate(attempts):
    late = max(0, number - at_once) / rate + min(number, at_once) / 2000
    time.sleep(max(0, began + late - time.time()))
    now = int(time.time()) - max(0, at_once - number) // rate
    with open(PATH, "a") as file:
        file.write(f'''Owner = "{owner}"
Cmd = "/home/{owner}/{program}"
ClusterId = {cluster}
ProcId = {process}
JobStatus = 2
RemoteHost = "slot1_{process % 4 + 1}@{host}"
JobCurrentStartDate = {now - seconds}
JobCurrentStartExecutingDate = {now - seconds}
EpochWriteDate = {now}
ExitBySignal = false
ExitCode = {status}
{rest}*** EPOCH ClusterId={cluster} ProcId={process}
''')
        if file.tell() > 20 * 2**20:
            os.rename(PATH, PATH + ".old")
"""
# No schedd here can run so many jobs. So this lists them, and leaves the rest to the real one.
CONDOR_Q = """#!/bin/sh
case "$*" in
*"JobStatus == 2 && true"*) exec cat /opt/running ;;
*"Owner == "*) all="$*"; owner=${all#*Owner == ?}; exec cat "/opt/running-${owner%%[!a-z0-9]*}" ;;
esac
exec /usr/bin/condor_q.real "$@"
"""
SLOT = """MyType = "Machine"
Name = "slot1@n{0}.test"
Machine = "n{0}.test"
MyAddress = "<10.0.0.1:9618>"
SlotID = 1
State = "Unclaimed"
CpuFamily = 6
CpuModelNumber = {1}
ClassAdLifetime = 3600
"""


def _letters(program):
    """The judge takes programs that differ only in their numbers for one."""
    return "".join(chr(ord("a") + int(c)) if c.isdigit() else c for c in program)


def _lay_out_a_large_pool(pool, seconds):
    simulated = SimulatedPool(1, NODES, hours=6, broken=20)
    ended = sorted(simulated.attempts, key=lambda one: one.ended)[
        : 50_000 + ENDS_A_SECOND * seconds
    ]
    rows = [
        (
            a.work.owner,
            _letters(a.work.program),
            a.cluster,
            a.process,
            a.seat.node.host,
            a.seconds,
            int(not a.has_succeeded),
        )
        for a in ended
    ]
    then, now = ended[50_000].ended, int(time.time())
    running = [
        {
            "Owner": a.work.owner,
            "Cmd": _letters(a.work.program),
            "ClusterId": a.cluster,
            "ProcId": a.process,
            "JobStatus": 2,
            "RemoteHost": f"slot1@{a.seat.node.host}",
            **dict.fromkeys(
                ("JobCurrentStartDate", "JobCurrentStartExecutingDate"), now - a.seconds
            ),
        }
        for a in simulated.seen_at(then - START)
        if a.ended == then
    ][:RUNNING]
    pool.cm.write("/opt/attempts", json.dumps(rows))
    for owner in {"", *(row[0] for row in rows)}:
        own = json.dumps([ad for ad in running if owner in ("", ad["Owner"])], indent=1)
        pool.cm.write(f"/opt/running-{owner}".rstrip("-"), own.replace("\n ", "\n"))
    real = pool.cm.sh("condor_history -long").splitlines()
    pool.cm.write(
        "/opt/rest", "".join(f"{one}\n" for one in real if f"{one.split()[0]} = " not in FEED)
    )
    pool.cm.write("/opt/feed.py", FEED)
    pool.cm.sh("mv /usr/bin/condor_q /usr/bin/condor_q.real")
    pool.cm.write("/usr/bin/condor_q", CONDOR_Q, "755")
    ads = (SLOT.format(number, len(node.kind)) for number, node in enumerate(simulated.nodes))
    pool.cm.sh("condor_advertise -multiple UPDATE_STARTD_AD", stdin="\n".join(ads))
    return len(running)


def _with_500_out(pool):
    """Their pauses end one after the other, within the hour."""
    now = int(time.time())
    scopes = (Scope("all", host=f"n{n}.test", owner=f"user{n % 60}") for n in range(0, NODES, 20))
    closures = (
        Closure(s, EXCLUDED, since=now, seen=now, until=now + 7 * n) for n, s in enumerate(scopes)
    )
    state = GUARD_STATE.encode(GuardState(tuple(map(Exclusion, closures))))
    pool.cm.sh(
        "mkdir -p /var/log/condor/nodecheck; cat > /var/log/condor/nodecheck/guard.json",
        "condor",
        state.decode(),
    )


def _cpu_seconds(pool, pid):
    """With those of its children."""
    return sum(map(int, pool.cm.sh(f"cut -d' ' -f14-17 /proc/{pid}/stat").split())) / 100


def at_scale(row, warming=120, measured=300):
    with Pool("25") as pool:
        pool.start()
        pool.run_job()
        running = _lay_out_a_large_pool(pool, warming + measured)
        _with_500_out(pool)
        pool.install_guard("--enforce")
        pool.cm.sh("condor_restart -fast -schedd; sleep 20")
        guard = pool.cm.sh("pgrep --oldest -f 'nodecheck [g]uard'")
        feed = f"{PYTHON} /opt/feed.py 50000 {ENDS_A_SECOND}"
        pool.cm.sh(f"runuser -u condor -- {feed} > /dev/null 2>&1 &")
        time.sleep(warming)
        before = _cpu_seconds(pool, guard)
        time.sleep(measured)
        share = (_cpu_seconds(pool, guard) - before) / measured
        peak = int(pool.cm.sh(f"awk '/VmHWM/ {{print $2}}' /proc/{guard}/status")) / 1024
        state = json.loads(pool.cm.sh("cat /var/log/condor/nodecheck/guard.json"))
        reconfigs = pool.cm.run("grep -c 'Loading classad userMap' /var/log/condor/SchedLog").stdout
    print(f"{running} jobs run; {len(state['exclusions'])} exclusions; {int(reconfigs)} reconfigs")
    yield row(f"the guard, at {ENDS_A_SECOND} job ends a second: of one core", 100 * share, 5, " %")
    yield row("its memory, at most", peak, 150, " MiB")


def with_exclusions(row, rounds=5, jobs=240):
    """The schedd's own time for each start, and the time that all take."""
    hosts = " ".join(f"node{number:05}.cluster.example.org" for number in range(500))
    maps = {"none": "", "500": f'* until 9999999999\n* all "{hosts}"\n* /.*/ -\n'}
    samples = {name: [] for name in ("no rule", *maps)}
    with Pool("25") as pool:
        pool.configure("NUM_CPUS = 16\nMEMORY = 16000")
        pool.install_guard("--enforce")
        pool.configure(
            "SCHEDD_CRON_JOBLIST =\nCLASSAD_USER_MAPFILE_NodeCheck = /opt/map", pool.cm, "zz.conf"
        )
        pool.start()
        schedd = pool.cm.sh("pgrep --oldest condor_schedd")
        for name in [*samples] * rounds:
            pool.cm.write("/opt/map", maps.get(name, ""))
            off = "START_VANILLA_UNIVERSE =" if name == "no rule" else ""
            pool.cm.write("/etc/condor/config.d/zzz.conf", f"{off}\n")
            pool.cm.sh("condor_reconfig -schedd; sleep 2")
            used = f"cut -d' ' -f1 /proc/{schedd}/schedstat"
            before, cluster = int(pool.cm.sh(used)), pool.submit("", jobs).partition(".")[0]
            wait_until(
                lambda: time.sleep(2) or not pool.cm.sh("condor_q -all -af ProcId"), "them", 300
            )
            times = pool.cm.sh(f"condor_history {cluster} -af JobStartDate").split()
            span = max(map(int, times)) - min(map(int, times))
            samples[name].append(((int(pool.cm.sh(used)) - before) / 1e6 / jobs, span))
    cpu, span = (
        {k: statistics.mean(one[n] for one in v) for k, v in samples.items()} for n in (0, 1)
    )
    for name in samples:
        print(f"{name}: {cpu[name]:.2f} ms of the schedd a job; {jobs} start in {span[name]:.1f} s")
    yield row(
        "job starts with 500 exclusions, against no rule", span["500"] / span["no rule"], 1.05
    )
    row("the schedd's own time for each", cpu["500"] / cpu["no rule"])


def false_exclusions(row, hours=100):
    habits, attempts = Counter(), 0
    for seed in range(hours):
        pool, habit_of = careless_hour(seed)
        attempts += len(pool.ended)
        for one in (*pool.guard.state.past, *pool.guard.exclusions):
            lost = [a for a in pool.on(one.host, one.owner) if a.began == one.closure.since]
            habits[habit_of[lost[0].cluster] if one.owner else "for all owners"] += 1
    print(f"{attempts} attempts; exclusions by the jobs' habit: {dict(habits)}")
    row(f"false exclusions in {hours} simulated careless hours", sum(habits.values()))
    yield row("of those, for all owners", habits["for all owners"], 0)
