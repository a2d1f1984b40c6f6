"""Shortens the waits of nodecheck and of HTCondor, which would be most of the tests' time.

A test that is marked `real_waits` keeps them, and so do the benchmarks and the packages.
"""

import importlib
from functools import cache

from testpool import roots
from testpool.cache import building, digest

# A starter that has failed can linger on its slot until the startd kills it.
KNOBS = """
KILLING_TIMEOUT = 2
UPDATE_INTERVAL = 1
NEGOTIATOR_INTERVAL = 1
NEGOTIATOR_MIN_INTERVAL = 0
NEGOTIATOR_CYCLE_DELAY = 0
SCHEDD_INTERVAL = 3
SCHEDD_MIN_INTERVAL = 0
"""
SHORT_PAUSE, GUARDS_PAUSE = 25, 15
# Module -> its constants, and what they become.
_SHORTENED = {
    "checks.jobs._retry": {"SHORT_PAUSE": SHORT_PAUSE},
    "pool.guard.exclusions": {"RETRY": f"Retry(first={GUARDS_PAUSE})"},
    "pool.guard.rule": {"_GRACE_SECONDS": 5},
    "pool.nodes": {"_LEEWAY_SECONDS": 4},
    "condor.job_runs": {"WRAPPER_SECONDS": 3},
    "actions.canary.send": {"_SHARE_OF_THE_RUN": 0.1},
    "node.schedule": {"_RECHECK_SECONDS": 2, "_ALARM_GAP_SECONDS": 3},
    "node.log_watcher": {"_BATCH_SECONDS": 1, "_CALM_BATCH_SECONDS": 2},
    "node.watch": {"_GLANCE_SECONDS": 1},
}


@cache
def layer(version):
    """Goes over the product's. It has those modules, each with the new values at its end."""
    product, *_, system = roots.layers(version)
    folder = product.with_name(f"{product.name}-{digest([repr(_SHORTENED).encode()])}")
    with building(folder) as draft:
        if draft:
            for module, constants in _SHORTENED.items():
                file = roots.package_in(system) / f"{module.replace('.', '/')}.py"
                (draft / file).parent.mkdir(parents=True, exist_ok=True)
                (draft / file).write_text((product / file).read_text() + _lines(module, constants))
            roots.compile_for(system, draft)
    return folder


def _lines(module, constants):
    gone = constants.keys() - vars(importlib.import_module(f"nodecheck.{module}"))
    assert not gone, f"nodecheck.{module} no longer has {gone}"
    return "".join(f"{name} = {value}\n" for name, value in constants.items())
