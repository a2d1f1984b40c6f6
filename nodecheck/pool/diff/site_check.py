"""The site check that would catch a difference on the node itself. No I/O."""

import json
import re
from typing import Optional

from nodecheck.pool.diff.differences import Mismatch
from nodecheck.pool.diff.ranking import Lead

# A job has its own, or the hook's account may not look there.
_NOT_THE_NODES = r"/(tmp|var/tmp|dev/shm|home/[^/]+)(/|$)"


def site_check_for(lead: Lead) -> str:
    """Empty if no table can say it."""
    one = lead.first
    if len(lead.differences) > 1 or not one.is_a_loss or not (found := _test_for(one)):
        return ""
    key, value = found
    if not re.fullmatch(r"[\w/.:+@-]+", value, re.ASCII) or re.match(_NOT_THE_NODES, value):
        return ""
    name = re.sub(r"[^a-z0-9]+", "-", value.rpartition("/")[2].lower()).strip("-") or "root"
    return f'[site.{name}]\n{key} = {json.dumps(value)}\nblocks = ["all"]'


def _test_for(one: Mismatch) -> Optional[tuple[str, str]]:
    is_gone = one.bad is None or one.bad.startswith(("!missing", "!a link to nothing"))
    if one.topic in ("program", "library", "module") and is_gone:
        return "file", one.good or ""
    if one.topic in ("path", "device", "etc") and is_gone:
        return "file", one.key
    if one.topic == "mount" or (one.topic == "mount-state" and one.good != "not mounted"):
        return "mount", one.key
    return ("connect", one.key) if one.topic == "connection" else None
