"""An HTCondor that was built elsewhere, which every host then has in place of Debian's."""

import os
import re
from pathlib import Path

from nodecheck.condor.features import Feature

# It has the build's usr/, laid out as Debian's is.
FOLDER = os.environ.get("NODECHECK_TEST_HTCONDOR")


def release():
    library = next(Path(FOLDER).glob("usr/lib/libcondor_utils_*.so"))
    return tuple(map(int, re.findall(r"\d+", library.name)))


def lacks(feature: Feature):
    return bool(FOLDER) and release() < feature.version


def played_of(tests):
    """One of each test that is played on both of Debian's versions."""
    twins = {one.nodeid.replace("23.9", "25") for one in tests if "23.9" in one.nodeid}
    return [one for one in tests if one.nodeid not in twins]
