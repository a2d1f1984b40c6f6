"""`make bench`: what nodecheck costs, as medians of whole processes that are run in turn."""

import argparse
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from bench_guard import at_scale, false_exclusions, with_exclusions
from bench_suspects import detection, reading, simulation

from bench_growth import growth
from bench_watching import PYTHON, an_hour, reacting, watching
from cases.mounts import DATA, HANG, REQUIRED, RESUME
from cases.network import filtering
from testpool import roots
from testpool.host import wait_until
from testpool.pool import POCL_VENDOR, Pool

# Runs on the test host. It adopts every orphan, since wait4 knows only of processes waited for.
STOPWATCH = """
import ctypes, json, os, statistics, subprocess, sys, time
rounds, commands = json.load(sys.stdin)
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)

def peaks_of_orphans():
    time.sleep(0.1)  # for those that were just killed; a hung one is not waited for
    try:
        while (ended := os.wait4(-1, os.WNOHANG))[0]:
            yield ended[2].ru_maxrss
    except ChildProcessError:
        pass

samples = {name: [] for name in commands}
for _ in range(rounds + 1):
    for name, command in commands.items():
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        peak = os.wait4(process.pid, 0)[2].ru_maxrss
        seconds = time.perf_counter() - start
        samples[name].append((seconds, max([peak, *peaks_of_orphans()]) / 1024))
print(json.dumps({
    name: [statistics.median(seconds for seconds, _ in runs[1:]), max(peak for _, peak in runs)]
    for name, runs in samples.items()
}))
"""
CRON = ["nodecheck", "cron"]
NHC_CHECKS = """
* || check_ps_service -u condor -m /condor_master/ condor_master
* || check_ps_service -u condor -m /condor_startd/ condor_startd
* || check_ps_service -u root -m /condor_procd/ condor_procd
* || check_fs_mount_rw -f /
* || check_fs_free /tmp 1%
* || check_fs_free /var/log/condor 1%
* || check_fs_ifree /tmp 1
* || check_hw_physmem 1k 100TB
* || check_hw_mem_free 1MB
* || check_hw_eth lo
* || check_file_test -r -w -x -d /tmp
"""
BIG_NODE = "NUM_CPUS = 256\nSLOT_TYPE_1 = cpus=1\nNUM_SLOTS_TYPE_1 = 256\nMAX_DEFAULT_LOG = 0"
FILL_THE_NODE = """
cd /var/log/condor
line='01/01/20 00:00:00 slot1: Changing activity: Busy -> Idle, as logs of any age are full of'
for log in MasterLog StartLog; do yes "$line" | head -c 400M >> $log; done
for slot in $(seq 256); do yes "$line" | head -c 900K > StarterLog.slot$slot; done
chown condor StarterLog.slot*
for process in $(seq 10000); do busybox sleep 9999 & done >/dev/null 2>&1
"""


def measure(host, user, rounds, **commands):
    host.write("/opt/stopwatch.py", STOPWATCH)
    script = f"{PYTHON} -S /opt/stopwatch.py"
    done = host.run(script, user, stdin=json.dumps([rounds, commands]), timeout=900)
    return json.loads(done.stdout)


def row(what, figure, limit=None, unit=""):
    verdict = (
        ""
        if limit is None
        else f"at most {limit:g}{unit}: {'met' if figure <= limit else 'MISSED'}"
    )
    print(f"{what:52}{figure:8.2f}{unit:5} {verdict}", flush=True)
    return limit is None or figure <= limit


def healthy_cron(pool):
    wait_until(lambda: 'NodeCheckUnknown = ""' in pool.ep.sh("nodecheck cron", "condor"), "answers")


def cost_of_cron(pool):
    healthy_cron(pool)
    return measure(pool.ep, "condor", 5, cron=CRON)["cron"]


def hook(options):
    with Pool("25") as pool:
        pool.ep.sh(POCL_VENDOR)
        pool.start()
        healthy_cron(pool)
        commands = {"cron": CRON, "imports": [PYTHON, "-c", "import click, psutil, htcondor2"]}
        if options.nhc:
            commands["nhc"] = install_nhc(pool.ep, options.nhc)
        small = measure(pool.ep, "condor", 100, **commands)
        pool.ep.sh("touch /etc/OpenCL/vendors/pocl.icd")
        _, with_pocl_loaded = measure(pool.ep, "condor", 1, cron=CRON)["cron"]
    for name, (seconds, _) in small.items():
        row(name, 1000 * seconds, unit=" ms")
    yield row(
        "cron against the imports, with PoCL installed", small["cron"][0] / small["imports"][0], 1.5
    )
    yield row("cron's largest process", small["cron"][1], 40, " MiB")
    yield row("... in a run that loads PoCL", with_pocl_loaded, 40, " MiB")
    with Pool("25") as pool:
        pool.configure(f"{BIG_NODE}\nUPDATE_INTERVAL = 300")
        pool.start()
        pool.ep.run(FILL_THE_NODE, timeout=600).check_returncode()
        healthy_cron(pool)
        seconds, peak = measure(pool.ep, "condor", 15, cron=CRON)["cron"]
    yield row("10,000 processes, 256 slots, 1 GB of logs: times", seconds / small["cron"][0], 4)
    yield row("its largest process", peak, 40, " MiB")


def copy_nhc(host, checkout):
    host.copy(checkout / "nhc", "/usr/sbin/nhc")
    for script in (checkout / "scripts").iterdir():
        host.copy(script, f"/etc/nhc/scripts/{script.name}")


def install_nhc(host, checkout):
    copy_nhc(host, checkout)
    host.write("/etc/nhc/nhc.conf", NHC_CHECKS)
    command = ["nhc", "-l", "-", "-t", "0", "MARK_OFFLINE=0", "NHC_RM=none"]
    host.sh(" ".join(command), "condor")
    return command


def steadiness(_):
    with Pool("25") as pool:
        pool.install_hook("--enforce")
        pool.start()
        pool.submit("arguments = 1", copies=2000)
        spin = [sys.executable, "-c", "while True: pass"]
        spinners = [subprocess.Popen(spin) for _ in range(os.cpu_count())]
        try:
            ads = [pool.ep.sh("nodecheck cron", "condor") for _ in range(200)]
        finally:
            for spinner in spinners:
                spinner.kill()
                spinner.wait()
        jobs = len(pool.cm.sh("condor_history -af ProcId", "alice").split())
    bad = [ad for ad in ads if "= false" in ad]
    print(*bad[:1], end="")
    yield row(f"failed or closed, of 200 runs beside {jobs} jobs", len(bad), 0)
    row("not ok", sum('NodeCheckStatus = "ok"' not in ad for ad in ads))


def sickness(_):
    with Pool("25") as pool:
        pool.start()
        pool.gw.sh(filtering("input", "udp dport 53 drop"))
        seconds, _ = measure(pool.ep, "root", 3, manual=["nodecheck"])["manual"]
        yield row("a whole report with DNS dead", seconds, 10, " s")
    with Pool("25") as pool:
        pool.ep.write("/usr/bin/condor_config_val", "#!/bin/sh\ntrap '' TERM; sleep 999", "755")
        pool.ep.write("/etc/nodecheck/checks.d/slow", "#!/bin/sh\nsleep 999", "755")
        pool.ep.write("/etc/nodecheck/nodecheck.toml", REQUIRED)
        pool.ep.sh(f"{DATA}; {HANG}")
        seconds, _ = measure(pool.ep, "condor", 3, cron=[*CRON, "--timeout=5"])["cron"]
        pool.ep.sh(RESUME)
        yield row("HTCondor, a mount and a script hung; timeout 5 s", seconds, 6, " s")


def large_pool(_):
    with Pool("25") as pool:
        pool.start()
        hook_ad = pool.ep.sh("nodecheck cron", "condor").rpartition("\n")[0]
        broken = hook_ad.replace('NodeCheckStatus = "ok"', 'NodeCheckStatus = "fail"')
        broken = broken.replace('Reason = ""', 'Reason = "disk.execute: /scratch is full"')
        broken = broken.replace('Code = ""', 'Code = "disk.execute:full"')
        for first in range(0, 10_000, 500):
            nodes = range(first, first + 500)
            ads = (
                slot_ad(n, s, hook_ad if n % 50 else broken) for n in nodes for s in range(1, 11)
            )
            pool.cm.sh("condor_advertise -multiple UPDATE_STARTD_AD", stdin="\n".join(ads))
        wait_until(lambda: len(pool.advertised("SlotID")) > 100_000, "the collector")
        assert "10001 nodes: 200 failing" in pool.cm.run("nodecheck pool", "alice").stdout
        assert "pool.less-memory on 100 nodes" in pool.cm.sh("nodecheck pool --compare", "alice")
        ours = {one: ["nodecheck", *one.split()] for one in ("pool", "pool --compare")}
        results = measure(pool.cm, "alice", 5, status=["condor_status"], **ours)
    row("condor_status, 100,000 slots", results["status"][0], unit=" s")
    for name in ours:
        yield row(f"{name} against condor_status", results[name][0] / results["status"][0], 2)
        yield row("its largest process", results[name][1], 300, " MiB")


def slot_ad(node, slot, verdict):
    address = f"10.{node // 250}.{node % 250}.1:9618"
    return f"""MyType = "Machine"
Name = "slot{slot}@n{node}.pool.test"
Machine = "n{node}.pool.test"
MyAddress = "<{address}?alias=n{node}.pool.test&noUDP&sock=startd_59_5c95>"
SlotID = {slot}
SlotType = "Static"
OpSys = "LINUX"
Arch = "X86_64"
State = "Claimed"
Activity = "Busy"
EnteredCurrentActivity = 1700000000
CondorLoadAvg = 1.0
Memory = 2048
TotalCpus = 10
TotalMemory = {20480 if node % 100 else 10240}
{verdict}
"""


PARTS = {
    "hook": hook,
    "steadiness": steadiness,
    "sickness": sickness,
    "pool": large_pool,
    "suspects": lambda _: reading(row, measure),
    "false-suspects": lambda _: simulation(row),
    "true-suspects": lambda _: detection(row),
    "guard": lambda _: at_scale(row),
    "exclusions": lambda _: with_exclusions(row),
    "false-exclusions": lambda _: false_exclusions(row),
    "growth": lambda _: growth(row, cost_of_cron),
    "reacting": lambda _: reacting(row),
    "watching": lambda _: watching(row),
    "hour": lambda options: an_hour(
        row, options.nhc and partial(install_nhc, checkout=options.nhc)
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--nhc", type=Path, help="a checkout of LBNL NHC, to time as well")
    options = parser.parse_args()
    if reason := roots.why_unavailable():
        sys.exit(f"No benchmark: {reason}.")
    parts = [PARTS[options.only]] if options.only else PARTS.values()
    met = [result for part in parts for result in part(options)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
