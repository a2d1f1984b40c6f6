"""The judge in a simulated pool, and `nodecheck suspects` on a million records."""

import json
import statistics

from simulated_pool import DAY, START, SimulatedPool

from bench_watching import PYTHON
from nodecheck.pool.outliers import judge
from testpool.pool import Pool

# Writes a history on the test host. Each ad has the rest of its attributes from standard input.
WRITE_A_HISTORY = r'''
import random, sys, time
records, draw = int(sys.argv[1]), random.Random(1)
start, rest = int(time.time()) - 80_000, sys.stdin.read()
with open("/var/spool/condor/history", "w") as history:
    for number in range(records):
        began, node = start + number * 70_000 // records, draw.randrange(10_000)
        batch, process = divmod(number, 500)
        cluster, process = (batch * 500, process) if batch % 4 else (number, 0)
        status = int(node < 5 or draw.random() < (0.3 if batch % 5 == 0 else 0.01))
        seconds, owner = 1 if status else draw.randint(300, 900), f"user{batch % 60}"
        history.write(f"""{rest}ClusterId = {cluster}
ProcId = {process}
Owner = "{owner}"
Cmd = "/home/{owner}/analysis/run.sh"
Iwd = "/home/{owner}/analysis"
Err = "logs/{cluster}.{process}.err"
Out = "logs/{cluster}.{process}.out"
UserLog = "/home/{owner}/analysis/events.log"
JobStatus = 4
JobUniverse = 5
RequestCpus = 1
RequestMemory = 2048
NumShadowStarts = 1
TotalSuspensions = 0
LastRemoteHost = "slot1_{process % 32}@n{node}.pool.test"
LastPublicClaimId = "<10.{node // 250}.{node % 250}.1:9618?sock=startd_1>#{start}#{number}#..."
JobCurrentStartDate = {began}
JobCurrentStartExecutingDate = {began}
ActivationExecutionDuration = {seconds}
RemoteWallClockTime = {seconds}.0
LastRemoteWallClockTime = {seconds}.0
CompletionDate = {began + seconds}
EnteredCurrentStatus = {began + seconds}
ExitCode = {status}
ExitBySignal = false
*** Offset = 0 ClusterId = {cluster} ProcId = {process} Owner = "{owner}" CompletionDate = {began}
""")
'''
ATTRIBUTES = "from nodecheck.condor.job_record import ATTRIBUTES; print(*ATTRIBUTES, sep=',')"


def false_suspects(days, nodes):
    """Each day is judged once, at another time of its last hours."""
    for day in range(days):
        pool = SimulatedPool(day, nodes)
        attempts = pool.seen_at(DAY - 1 - day * 977 % 20_000)
        yield len(attempts), len(judge(attempts, pool.kinds).suspects)


def attempts_until_found(pool, steps):
    """For each broken node, the first of `steps` attempts since it broke at which it is named.

    The judge is shown the pool up to the day's end, and each such node up to that attempt.
    """
    everything, found = pool.seen_at(pool.end), {}
    since = {node.name: START + node.breaks_at for node in pool.broken}
    starts = {name: [] for name in since}
    for one in everything:
        if one.began >= since.get(one.seat.node.host, float("inf")):
            starts[one.seat.node.host].append(one.began)
    for step in steps:
        until = {name: sorted(own)[:step][-1] for name, own in starts.items() if own}
        shown = [one for one in everything if one.began <= until.get(one.seat.node.host, one.began)]
        for suspect in judge(shown, pool.kinds).suspects:
            found.setdefault(suspect.node.host, step)
    return [found.get(name) for name in starts if starts[name]]


def simulation(row, days=100, nodes=10_000):
    sizes, false = zip(*false_suspects(days, nodes))
    row(f"attempts a day on {nodes:,} simulated nodes, in thousands", statistics.mean(sizes) / 1000)
    yield row(f"false suspects in {days} days", sum(false), days / 100)


def detection(row, nodes=10_000):
    steps = (4, 6, 12, 30, 100, 10**6)
    for is_calm in (True, False):
        for loses in (1, 0.5, 0.1):
            pool = SimulatedPool(1, nodes, broken=40, loses=loses, is_calm=is_calm)
            needed = attempts_until_found(pool, steps)
            found = sorted(filter(None, needed))
            whose = "careful users" if is_calm else "all users"
            print(f"{whose}, losing {loses:.0%}: {len(found)} of {len(needed)} found, by {found}")
            if is_calm and loses == 1:
                yield row("attempts that it takes, at most", max(n or 10**6 for n in needed), 6)


def reading(row, measure):
    figures = {}
    with Pool("25") as pool:
        pool.cm.sh("mkdir -p /var/spool/condor")
        pool.cm.sh("mount -t tmpfs -o size=5g,uid=condor spool /var/spool/condor")
        pool.start()
        pool.cm.write("/opt/write.py", WRITE_A_HISTORY)
        attributes = pool.cm.sh(f'{PYTHON} -c "{ATTRIBUTES}"')
        commands = {
            "history": ["condor_history", "-attributes", attributes, "-json"],
            "suspects": ["nodecheck", "suspects"],
        }
        pool.run_job()
        real = pool.cm.sh("condor_history -long").splitlines()
        rest = "".join(
            f"{line}\n" for line in real if f"{line.split()[0]} = " not in WRITE_A_HISTORY
        )
        for name, records, more in (
            ("tenth", 10**5, rest),
            ("all", 10**6, rest),
            ("bare", 10**6, ""),
        ):
            script = f"{PYTHON} /opt/write.py {records}"
            pool.cm.run(script, stdin=more, timeout=300).check_returncode()
            figures[name] = measure(pool.cm, "alice", 1, **commands)
        said = pool.cm.run("nodecheck suspects --format json", "alice", timeout=900).stdout
    found = json.loads(said)
    assert (found["attempts"] >= 10**6, len(found["suspects"])) == (True, 5)
    ratio = {name: one["suspects"][0] / one["history"][0] for name, one in figures.items()}
    seconds, peak = figures["all"]["suspects"]
    row(
        f"condor_history, a million ads of {len(real)} attributes",
        seconds / ratio["all"],
        unit=" s",
    )
    yield row("suspects against that", ratio["all"], 1.5)
    yield row("its largest process", peak, 300, " MiB")
    yield row("against condor_history, with a tenth of the ads", ratio["tenth"], 1.5)
    row("against condor_history, with ads of 25 attributes", ratio["bare"])
