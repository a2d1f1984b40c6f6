"""The paths that jobs need."""

import errno
import os
import stat

from nodecheck.model.facts import Attempt, NoAnswer, NotApplicable
from nodecheck.model.mount import Mount
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import REQUIRED_MOUNTS_CHECK, Request
from nodecheck.probes.host.accounts import Identities
from nodecheck.system.mounts import is_within, listed_mounts, mount_of
from nodecheck.system.remote_fs import ask_the_server, is_withdrawn


class RequiredPath(Record):
    mount: Mount
    error: str = ""  # such as ESTALE
    message: str = ""
    empty: bool = False
    awaited: str = ""  # the mount point that /etc/fstab has for it, if that is not mounted
    real_path: str = ""
    is_withdrawn: bool = False  # its server refuses this host

    @property
    def is_broken(self) -> bool:
        """A folder that is closed to this account has answered, and jobs have other accounts."""
        return self.is_withdrawn or self.error not in ("", "EACCES", "EPERM")


def paths_checked_by_name(request: Request, *keys: str) -> list[str]:
    """The required ones, and those under these keys of the site's tables, unless turned off."""
    settings = request.settings
    paths = list(settings.mounts.required) if request.allows(REQUIRED_MOUNTS_CHECK) else []
    for name, asked in settings.site.items():
        if asked.is_for(request.host) and request.allows(f"site.{name}"):
            paths += (path for key in keys for path in asked.words.get(key, ()))
    return paths


def _each_required(request: Request, identities: Attempt[Identities]) -> list[Target]:
    if not request.settings.mounts.required:
        raise NotApplicable("not set up: the settings list no required mount")
    as_whom = Target if isinstance(identities, NoAnswer) else identities.target
    return [as_whom(path) for path in request.settings.mounts.required]


@probe(plan=_each_required, deadline=10, quick=True)
def visit(target: Target) -> RequiredPath:
    """{}"""
    return visit_path(target.key)


def visit_path(path: str) -> RequiredPath:
    code, message, empty = "", "", False
    try:
        path = os.path.realpath(path)
        empty = _is_empty(path)
        ask_the_server(path)
    except OSError as error:
        code, message = errno.errorcode.get(error.errno or 0, "EIO"), error.strerror or ""
    mount = mount_of(path)
    if withdrawn := code in ("EACCES", "EPERM") and is_withdrawn(mount):
        message = "its server refuses this host"
    return RequiredPath(mount, code, message, empty, _awaited_point(path), path, withdrawn)


def _is_empty(path: str) -> bool:
    if stat.S_ISREG(mode := os.stat(path).st_mode):
        with open(path, "rb") as file:
            file.read(1)
    if not stat.S_ISDIR(mode):
        return False
    with os.scandir(path) as entries:  # opening it is also what makes autofs mount it
        return next(entries, None) is None


def _awaited_point(path: str) -> str:
    points = (os.path.realpath(one.point) for one in listed_mounts() if is_within(path, one.point))
    deepest = max(points, key=len, default="/")
    return "" if is_within(mount_of(path).point, deepest) else deepest
