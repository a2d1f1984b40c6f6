"""The packaged gate, evaluated by HTCondor's ClassAd library with no daemon."""

import re
from pathlib import Path

import classad2

from nodecheck import condor

JOBS = {
    "plain": {"JobUniverse": 5},
    "gpu": {"JobUniverse": 5, "RequestGPUs": 1},
    "vm": {"JobUniverse": 13},
    "container": {"JobUniverse": 5, "WantContainer": True},
}
HOOK = {
    "STARTD_CRON_JOBLIST": "NODECHECK",
    "STARTD_CRON_NODECHECK_EXECUTABLE": "/usr/bin/nodecheck",
    "STARTD_CRON_NODECHECK_MODE": "WaitForExit",
    "STARTD_CRON_NODECHECK_PERIOD": "10s,5m",
    "STARTD_CRON_NODECHECK_JOB_LOAD": "0",
}
_TEXT = Path(condor.__path__[0], "gate.conf").read_text().replace("\\\n", "")
_PACKAGED = dict(re.findall(r"(?m)^(\w+) = (.*)", _TEXT))


def expanded(name, knobs):
    """A knob that gate.conf sets outside any `if`, on a node that runs the hook and has `knobs`."""
    values = {**_PACKAGED, **HOOK, **knobs}

    def value_of(macro):
        return expand(values.get(macro[1]) or macro[2] or "")

    def expand(value):
        return re.sub(r"\$\((\w+)(?::(\w+))?\)", value_of, value)

    return expand(values[name])


def admits(slot, job, term="MY.NodeCheckGate", **knobs):
    """`slot` is the lines of its ad, and `job` its attributes."""
    ad = classad2.parseOne(f"{slot}\nNodeCheckGate = {expanded('NodeCheckGate', knobs)}\n")
    answer = classad2.ExprTree(term).simplify(ad, classad2.ClassAd(job)).eval()
    assert isinstance(answer, bool), answer  # Value.Error would pass for True
    return answer
