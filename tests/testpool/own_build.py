"""An HTCondor that was built elsewhere, which every host then has in place of Debian's."""

import os
import re
from pathlib import Path

from nodecheck.condor.features import Feature

# It has the build's usr/, laid out as Debian's is.
FOLDER = os.environ.get("NODECHECK_TEST_HTCONDOR")
_NEVER = (99,)
# The first release on which they can pass -> part of each test's id.
_NEEDS = {
    _NEVER: (
        "test_every_one_of_many_mounts",  # it needs the bindfs of the newer root
        "message_that_the_blahp_threw_away",  # the build may have no gridmanager
        "test_pool_uses_the_library",  # the newest wheel cannot authenticate to older daemons
        "test_long_jobs_need_not_end",  # it ends with that wheel too
    ),
    Feature.LVM_KNOBS.version: (
        *("a_missing_volume_group", "disk.volumes"),
        # GPUs are detected by default from the same release.
        *("advertised-with-no-driver-at-all", "started-before-the-driver", "STARTD_DETECT_GPUS"),
        *("no-unversioned-libOpenCL", "lead_to_opencls_closed_folder"),
    ),
    Feature.FIXED_EXECUTE.version: ("EXECUTE_is_changed",),
    Feature.VACATE_REASONS.version: (
        *("test_guard.py", "test_a_node_that_vanishes", "a_node_that_the_guard_keeps_out"),
        "the_commands_of_the_manual",  # which set the guard up
    ),
    (23, 9): (
        *("OMP_NUM_THREADS-in-the-daemons", "omp_num_threads_in_the_masters"),  # 23.0 ignores it
        "a_hung_group_database",  # which hangs 23.0 itself
        "a-token-of-another-trust-domain",  # 23.0 does not tell the pool's
        "output is never made",  # 23.0 logs that hold as a shadow's failure
    ),
    Feature.BROKEN_SLOTS.version: ("lacks-a-slot", "some-are-left-out", "and-are-broken"),
    (25,): ("update_hook_is_writable",),  # no job finishes there, even while the hook is in order
    Feature.HEALTH_EXPRESSIONS.version: (
        *("own-health-expression", "later_START_for_a_backfill", "passes-over-that-knob"),
    ),
}
# The first on which they no longer can.
_OUTLIVED = {
    Feature.BROKEN_SLOTS.version: (
        *("and-the-startd-exits", "with-that-line-and-exits", "why_a_startd_is_dead"),
    ),
    Feature.STRICT_EXECUTE.version: ("does_not_make[23.9--install",),
}


def release():
    library = next(Path(FOLDER).glob("usr/lib/libcondor_utils_*.so"))
    return tuple(map(int, re.findall(r"\d+", library.name)))


def lacks(feature: Feature):
    return bool(FOLDER) and release() < feature.version


def played_of(tests):
    """One of each test that is played on both of Debian's versions, if it fits the build."""
    twins = {one.nodeid.replace("23.9", "25") for one in tests if "23.9" in one.nodeid}
    unfit = [name for first, names in _NEEDS.items() if release() < first for name in names]
    unfit += (name for first, names in _OUTLIVED.items() if release() >= first for name in names)
    return [
        one
        for one in tests
        if one.nodeid not in twins and not any(name in one.nodeid for name in unfit)
    ]
