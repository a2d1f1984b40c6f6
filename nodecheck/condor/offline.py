"""The lines that take GPUs out of a running startd, and that no other process heeds.

A startd that finds a card offline when it starts may exit, and can never take the card back. So
the list is named after the process id of the one that runs, and a new startd sees none.
"""

import re
from collections.abc import Sequence

from nodecheck.condor.gpus import OFFLINE_KNOB

OFFLINE_FILE = "/run/nodecheck/offline.conf"  # hook.conf includes it
# For a node that has no hook, or sets the knob in a later file.
POINTER_NAME = "zz-nodecheck-gpus.conf"
POINTER = f"""\
# Written by nodecheck while it keeps a GPU out of service, and removed afterwards.
include ifexist : {OFFLINE_FILE}
"""


def offline_lines(startd: int, ids: Sequence[str]) -> str:
    """They add to the site's value. Raises ValueError if an id could be read as more than that."""
    if odd := [one for one in ids if not re.fullmatch(r"[\w.:/-]+", one, re.ASCII)]:
        raise ValueError(f"HTCondor's configuration cannot hold {odd[0]!r}")
    return f"""\
# Written by nodecheck. To put a card back, run nodecheck gpu online ID.
NODECHECK_OFFLINE_{startd} = {" ".join(ids)}
if defined STARTD.{OFFLINE_KNOB}
  STARTD.{OFFLINE_KNOB} = $(STARTD.{OFFLINE_KNOB}) $(NODECHECK_OFFLINE_$(PID))
else
  {OFFLINE_KNOB} = $({OFFLINE_KNOB}) $(NODECHECK_OFFLINE_$(PID))
endif
"""
