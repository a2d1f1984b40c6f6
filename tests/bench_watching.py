"""The part of `make bench` that measures how soon the gate reacts, and what watching costs."""

import json
import subprocess
import time
from operator import truediv
from statistics import median

from cases.black_holes import BLACK_HOLES, VANISHED_FILE, BlackHole
from cases.resources import small
from testpool.cache import CHECKOUT
from testpool.host import ENVIRONMENT, wait_until
from testpool.pool import EXECUTE, POCL_VENDOR, Pool

PYTHON = "/opt/nodecheck/bin/python"
RELEASE = "8d3169d"  # whose hook ran once a period, and did not watch
RUNS_AN_HOUR, TURNS = 12, 7
WATCHING_HOOK = ("nodecheck", "cron", "--watch")
HOLES = [
    VANISHED_FILE,
    next(hole for hole in BLACK_HOLES if "ENABLE_CHIRP" in hole.fault),
    BlackHole(
        "EXECUTE turns read-only",
        before=small(EXECUTE),
        fault=f"until mount -o remount,ro {EXECUTE}; do sleep 0.05; done",
        repair=f"mount -o remount,rw {EXECUTE}",
    ),
]
LOSSES = "cat /var/log/condor/StarterLog.slot* | grep -cE 'status=2|ERROR \"|Unable to start'"
GATE = (
    'condor_status -direct "$(head -n 1 /var/log/condor/.startd_address)" -af NodeCheckAcceptsJobs'
)
# Runs on the test host. It adopts every orphan, so that no process's time is lost.
METER = """
import ctypes, json, os, psutil, resource, subprocess, sys, threading, time
command, rounds, seconds = json.load(sys.stdin)
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)

def spent():
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass
    total = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for child in psutil.Process().children(recursive=True):
        total += sum(child.cpu_times()[2:4])
        total += int(open(f"/proc/{child.pid}/schedstat").read().split()[0]) / 1e9
    return total

if "--watch" in command:
    hook = subprocess.Popen(command, stdout=subprocess.PIPE)
    ads = (line for line in hook.stdout if line.startswith(b"-"))
    next(ads), time.sleep(1)
    before = spent()
    for _ in range(rounds):
        next(ads)
    threading.Thread(target=list, args=[ads], daemon=True).start()
    time.sleep(seconds or 1)
    print(spent() - before, flush=True)
    hook.terminate()
else:
    for _ in range(rounds):
        subprocess.run(command, stdout=subprocess.DEVNULL)
        time.sleep(1)
    print(spent())
"""


def reacting(row):
    for hole in HOLES:
        closing, lost, opening = map(max, zip(*_rounds(hole, 2)))
        print(f"With a full queue, {hole.name}; the worse of 2:")
        yield row("  from the first lost job to a closed gate", closing, 10, " s")
        row("  jobs lost", lost)
        yield row("  from the repair to an open gate", opening, 60, " s")


def _rounds(hole, number):
    with Pool("25") as pool:
        hole.set_up(pool)
        pool.install_hook("--enforce", period="5m")
        pool.start()
        pool.submit("arguments = 1", copies=2000)
        for _ in range(number):
            done = _finished(pool)
            wait_until(lambda: _finished(pool) > done + 5, "jobs to succeed")  # noqa: B023
            time.sleep(30)
            before = pool.ep.run(LOSSES).stdout.strip()
            pool.ep.sh(f"{hole.fault}\nwhile [ $({LOSSES}) = {before} ]; do sleep 0.1; done")
            closing = _seconds_until(pool, "false")
            time.sleep(3)
            lost = int(pool.ep.run(LOSSES).stdout) - int(before)
            pool.ep.sh(hole.repair)
            yield closing, lost, _seconds_until(pool, "true")


def _finished(pool):
    return pool.cm.sh("condor_history -af ExitCode", "alice").split().count("0")


def _seconds_until(pool, value):
    began = time.monotonic()
    pool.ep.run(f"until {GATE} | grep -q {value}; do sleep 0.2; done", timeout=600)
    return time.monotonic() - began


def watching(row):
    for state, jobs in (("idle", ""), ("jobs of 1 s succeed", "arguments = 1")):
        with _node(jobs) as pool:
            release = ["env", "PYTHONPATH=/opt/release", PYTHON, "-m", "nodecheck", "cron"]
            then = _an_hours_runs(pool, "5m", release)
            looks = _an_hours_runs(pool, "4")
            between = 3600 * _cpu_seconds(pool, "1h", seconds=60) / 60
        print(f"CPU an hour, {state}:")
        row(f"  the hook of {RELEASE}", then, unit=" s")
        row("  watching, between the looks", between, unit=" s")
        yield row("  the looks and the watching", looks + between, round(then, 2), " s")
    with _node("executable = /bin/false") as pool:
        share = _cpu_seconds(pool, "5m", seconds=150) / 150
    yield row("Of a core, while a user's jobs fail without pause", 100 * share, 1, " %")


def an_hour(row, install_nhc):
    """As on a real worker: with 1,000 processes, and an OpenCL vendor."""
    with _node("") as pool:
        pool.ep.sh(f"{POCL_VENDOR}; for n in $(seq 1000); do busybox sleep 9999 & done >&- 2>&-")
        nhc = install_nhc and install_nhc(pool.ep)
        between = 3600 * _cpu_seconds(pool, "1h", seconds=60) / 60
        ours, theirs = [], []
        for _ in range(TURNS):  # a shared processor's speed drifts from minute to minute
            ours.append(between + _an_hours_runs(pool, "4"))
            if nhc:
                theirs.append(_an_hours_runs(pool, "5m", nhc))
    row("CPU an hour of the hook and its watching", median(ours), unit=" s")
    if nhc:
        row("CPU an hour of NHC", median(theirs), unit=" s")
        ratios = sorted(map(truediv, ours, theirs))
        print("The hook against NHC, turn by turn:", *(f"{ratio:.2f}" for ratio in ratios))
        yield row("  their median", median(ratios), 1)


def _an_hours_runs(pool, period, command=WATCHING_HOOK):
    return _cpu_seconds(pool, period, command, rounds=RUNS_AN_HOUR)


def _node(jobs):
    pool = Pool("25")
    archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", RELEASE, "nodecheck"])
    unpack = f"mkdir /opt/release; tar -x -C /opt/release; {PYTHON} -m compileall -q /opt/release"
    subprocess.run(pool.ep.command(unpack), input=archive, env=ENVIRONMENT, check=True)
    pool.ep.write("/opt/meter.py", METER)
    pool.configure("STARTD_CRON_NODECHECK_PERIOD = 5m", name="91-period.conf")
    pool.start()
    if jobs:
        pool.submit(jobs, copies=3000)
        time.sleep(45)  # for the logs and the history to fill
    return pool


def _cpu_seconds(pool, period, command=WATCHING_HOOK, rounds=0, seconds=0):
    pool.ep.write("/etc/condor/config.d/91-period.conf", f"STARTD_CRON_NODECHECK_PERIOD = {period}")
    pool.ep.sh("sleep 1; condor_reconfig; sleep 2")
    request = json.dumps([command, rounds, seconds])
    done = pool.ep.run(f"{PYTHON} /opt/meter.py", "condor", stdin=request, timeout=900)
    assert done.returncode == 0, done.stderr
    return float(done.stdout)
