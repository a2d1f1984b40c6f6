"""The state of one daemon's process."""

from nodecheck.model.finding import Finding, fail, ok
from nodecheck.model.text import advice, duration, shell
from nodecheck.probes.condor.processes import Daemons, Process

HIDDEN = "needs root: /proc hides other accounts' processes"
FOLDER_CHECKS = ("disk.execute", "disk.log", "disk.lock")
FROZEN_CODES = {"frozen": "Let the process continue, with kill -CONT or by thawing its cgroup."}


def judge_process(process: Process, daemons: Daemons) -> Finding:
    if not process.frozen:
        age = duration(daemons.time - process.started)
        return ok(f"{_program(process)} has run for {age}", pid=process.pid)
    if process.frozen == "signal":
        how, thaw = "stopped by a signal or a debugger", f"kill -CONT {process.pid}"
    else:
        value = "0" if process.frozen.endswith(".freeze") else "THAWED"
        how, thaw = "in a frozen cgroup", shell("echo {} > {}", value, process.frozen)
    summary = f"{_program(process)} (pid {process.pid}) is frozen: {how}"
    remedy = advice("Let it continue", thaw)
    return fail("frozen", summary, remedy, pid=process.pid).about(_program(process))


def _program(process: Process) -> str:
    return process.name.replace("shared_p", "shared_port")  # the kernel keeps 15 characters
