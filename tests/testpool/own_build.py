"""An HTCondor that was built elsewhere, which every host then has in place of Debian's."""

import os
import re
from pathlib import Path

from nodecheck.condor.features import Feature

# It has the build's usr/, laid out as Debian's is.
FOLDER = os.environ.get("NODECHECK_TEST_HTCONDOR")
_NEVER = (99,)
# Part of a test's id -> the first release on which it can pass.
_NEEDS = {
    "test_every_one_of_many_mounts": _NEVER,  # it needs the bindfs of the newer root
    "message_that_the_blahp_threw_away": _NEVER,  # the build may have no gridmanager
    "test_pool_uses_the_library": _NEVER,  # the newest wheel cannot authenticate to older daemons
    "test_long_jobs_need_not_end": _NEVER,  # it ends with that wheel too
    "test_guard.py": Feature.VACATE_REASONS.version,
    "test_a_node_that_vanishes": Feature.VACATE_REASONS.version,
    "a_missing_volume_group": Feature.LVM_KNOBS.version,
    "disk.volumes": Feature.LVM_KNOBS.version,
    "EXECUTE_is_changed": Feature.FIXED_EXECUTE.version,
    "a_node_that_the_guard_keeps_out": Feature.VACATE_REASONS.version,
    "advertised-with-no-driver-at-all": Feature.GPU_DETECTION.version,
    "own-health-expression": Feature.HEALTH_EXPRESSIONS.version,
    "lacks-a-slot": Feature.BROKEN_SLOTS.version,
}


def release():
    library = next(Path(FOLDER).glob("usr/lib/libcondor_utils_*.so"))
    return tuple(map(int, re.findall(r"\d+", library.name)))


def lacks(feature: Feature):
    return bool(FOLDER) and release() < feature.version


def played_of(tests):
    """One of each test that is played on both of Debian's versions, if it fits the build."""
    twins = {one.nodeid.replace("23.9", "25") for one in tests if "23.9" in one.nodeid}
    unfit = [name for name, first in _NEEDS.items() if release() < first]
    return [
        one
        for one in tests
        if one.nodeid not in twins and not any(name in one.nodeid for name in unfit)
    ]
