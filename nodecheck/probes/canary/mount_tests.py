"""Finds where a site's scripts ask whether a folder is mounted. Containment can mislead them.

An overlay makes a plain folder look like a mount. Without one, the folder takes no write.
"""

import os
import re
from collections.abc import Sequence

from nodecheck.model.record import Record
from nodecheck.probes.canary.named_paths import paths_in
from nodecheck.system.mounts import is_local, is_within, mount_of

_ASKS = r"""(?x)
    \b(?:mountpoint|findmnt|ismount|mtab|st_dev)\b | /proc/(?:self/)?mount
    | \bmount\ *\| | \bstat\b.*(?:%[dDm]|\ -f\b)
    | \bdf\b.*(?:grep|target|source|fstype|\$[16]\b|\$NF|\ -\w*[tT]\b)  # not for free space
"""
# Such as /data$n, /data* or ${disk}1. What the line spells out is then only the path's start.
_BUILDS_A_PATH = r"""(?:\$\w+|/[\w.-]*\w)"?(?:\$[\w{(]|[*?\[])|\$\{\w+\}"?[\w$*?\[]"""
_MOST_LINES = 50


class MountTests(Record):
    not_mounted: tuple[str, ...] = ()  # plain folders that they ask about
    asks_of_others: bool = False  # that no line spells out

    def cover(self, path: str) -> bool:
        return any(is_within(path, folder) for folder in self.not_mounted)


def mount_tests_in(lines: Sequence[str], jobs_own: Sequence[str]) -> MountTests:
    """`jobs_own` are the folders that the starter mounts afresh for each real job."""
    asking = [line for line in lines if re.search(_ASKS, line)][:_MOST_LINES]
    asked = [[*filter(_is_a_folder, paths_in(_spelt_out(line, lines)))] for line in asking]
    folders = dict.fromkeys(path for some in asked for path in some if path not in jobs_own)
    plain = (path for path in folders if is_local(path) and mount_of(path).point != path)
    builds_one = any(re.search(_BUILDS_A_PATH, line) for line in asking)
    return MountTests(tuple(plain), builds_one or not all(asked))


def _spelt_out(line: str, lines: Sequence[str]) -> str:
    """With the lines that set its variables, and without a pattern's escapes."""
    variables = set(re.findall(r"\$\{?(\w+)", line))
    setting = (one for one in lines if variables & {*re.findall(r"\b(\w+)(?:=| in )", one)})
    return re.sub(r"\\\w", " ", "\n".join([line, *setting]))


def _is_a_folder(path: str) -> bool:
    """One on a server is not looked at, since that may hang."""
    is_the_kernels = is_within(path, "/proc") or is_within(path, "/dev")
    return not is_the_kernels and (not is_local(path) or os.path.isdir(path))
