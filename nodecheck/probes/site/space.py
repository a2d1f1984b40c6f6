"""Kinds of declared check: mounts, and the room on any path."""

import errno
import os
import re
import stat

from nodecheck.model.declared import Declared, Form, Measure, Unit
from nodecheck.model.facts import NotApplicable
from nodecheck.model.mount import Mount
from nodecheck.model.patterns import is_one_of, unmet
from nodecheck.model.text import listing
from nodecheck.probes.host.mounts import visit_path
from nodecheck.probes.site.kind import Figure, Keys, Sight, Sights, kind
from nodecheck.system.mounts import mount_table
from nodecheck.system.overlay import lacks_blocks, lacks_inodes

_ROOM: Keys = {
    "writable": Form.FLAG,
    "size": Measure(Unit.BYTES),
    "free": Measure(Unit.BYTES, scales=("%",)),
    "used": Measure(Unit.BYTES, is_a_ceiling=True, scales=("%",)),
    "inodes": Measure(Unit.COUNT),
    "free_inodes": Measure(Unit.COUNT, scales=("%",)),
    "used_inodes": Measure(Unit.COUNT, is_a_ceiling=True, scales=("%",)),
}
_OF_A_MOUNT = dict.fromkeys(("type", "source", "options"), Form.PATTERNS)


@kind({"mount": Form.PATHS}, {**_OF_A_MOUNT, **_ROOM}, can_hang=True, as_condor=True)
def mounts(asked: Declared) -> Sights:
    for path in asked.words["mount"]:
        found = visit_path(path)
        mount, look = found.mount, ("findmnt", "-T", path)
        # The root of an indirect map is all that there is of it; elsewhere autofs has failed.
        awaits_autofs = mount.type == "autofs" and "indirect" not in mount.options
        if mount.point != found.real_path or awaits_autofs:
            yield Sight(f"{path} is not mounted", "not-mounted", path, look)
        elif found.is_broken:
            yield Sight(f"{path} does not work: {found.message}", "not-working", path, look)
        else:
            yield Sight(f"{path} is mounted ({mount.type}), and answers")
            for words in _differences(asked, mount):
                yield Sight(f"{path} {words}", "differs", path, look)
            yield from _room(asked, path)


def _differences(asked: Declared, mount: Mount) -> list[str]:
    found = [
        f"has the {key} {value}; it should have {' or '.join(asked.words[key])}"
        for key, value in (("type", mount.type), ("source", mount.source))
        if not is_one_of(asked.words.get(key, ()), [value])
    ]
    # The mount and its file system each say "rw" or "ro", and one "ro" is enough.
    mode = "ro" if "ro" in mount.options else "rw"
    options = dict.fromkeys([mode, *(one for one in mount.options if one != "rw")])
    wanted = (
        option
        for one in asked.words.get("options", ())
        for option in (one.split(",") if re.fullmatch(r"[\w=.,-]+", one) else [one])
    )
    if lacks := unmet(wanted, [*options, ",".join(options)]):
        found.append(f"has the options {listing(options, 12)}; it should have {listing(lacks)}")
    return found


@kind({"path": Form.PATHS}, _ROOM, can_hang=True, as_condor=True)
def paths(asked: Declared) -> Sights:
    for path in asked.words["path"]:
        if (found := visit_path(path)).is_broken:
            code = "missing" if found.error == "ENOENT" else "not-working"
            yield Sight(f"{path} does not work: {found.message}", code, path, ("namei", "-l", path))
        else:
            yield Sight(f"{path} answers")
            yield from _room(asked, path)


@kind({"file_systems": Form.PATTERNS}, _ROOM, can_hang=True)
def file_systems(asked: Declared) -> Sights:
    """Those that are mounted. A wildcard takes only local disks that can be written."""
    patterns = [_as_a_mount_point(one) for one in asked.words["file_systems"]]
    points = [
        point
        for point, mount in mount_table().items()
        if point in patterns or (mount.source.startswith("/dev/") and "ro" not in mount.options)
        if is_one_of(patterns, [point])
    ]
    if not points:
        raise NotApplicable(f"no writable local disk is mounted at {listing(patterns)}")
    for point in points:
        yield Sight(f"{point} is mounted")
        try:
            yield from _room(asked, point)
        except PermissionError:
            raise
        except OSError as error:
            yield Sight(f"{point} does not work: {error.strerror}", "not-working", point)


def _as_a_mount_point(pattern: str) -> str:
    """A folder with a slash at its end is not meant as a /regular expression/."""
    return pattern[:-1] if re.fullmatch(r"!?(/[\w.-]+)+/", pattern) else pattern


def _room(asked: Declared, path: str) -> Sights:
    if "writable" in asked:
        yield _try_writing(path) if asked.flags["writable"] else _as_read_only(path)
    if not any(key in asked.bounds for key in _ROOM):
        return
    space = os.statvfs(path)
    free, used = (space.f_frsize * n for n in (space.f_bavail, space.f_blocks - space.f_bfree))
    of_space, of_inodes = {"%": (free + used) / 100}, {"%": space.f_files / 100}
    if space.f_blocks:  # some file systems give no figures
        yield Figure("size", f"the size of {path}", space.f_blocks * space.f_frsize, subject=path)
        yield Figure("free", f"free space on {path}", free, of_space, path)
        yield Figure("used", f"used space on {path}", used, of_space, path)
    if inodes := space.f_files:
        yield Figure("inodes", f"the number of inodes on {path}", inodes, subject=path)
        for which, number in (("free", space.f_favail), ("used", inodes - space.f_ffree)):
            what = f"the number of {which} inodes on {path}"
            yield Figure(f"{which}_inodes", what, number, of_inodes, path)


def _as_read_only(path: str) -> Sight:
    if os.statvfs(path).f_flag & os.ST_RDONLY:
        return Sight(f"{path} is read-only")
    return Sight(f"{path} is not mounted read-only", "differs", path, ("findmnt", "-T", path))


def _try_writing(folder: str) -> Sight:
    trial, look = f"{folder}/.nodecheck-{os.urandom(6).hex()}", ("findmnt", "-T", folder)
    try:
        with open(trial, "xb", buffering=0) as file:
            os.unlink(trial)  # first, so that a run that is killed leaves nothing
            file.write(b"\n")
    except PermissionError:
        if obstacle := _obstacle_for_all(folder):
            return Sight(f"{folder} cannot be written: it {obstacle}", "not-working", folder, look)
        status = os.stat(folder)
        mode = stat.S_IMODE(status.st_mode)
        words = f"{folder} is not read-only, but its mode {mode:o} lets"
        if mode & (stat.S_IWGRP | stat.S_IWOTH) or (status.st_uid and mode & stat.S_IWUSR):
            return Sight(f"{words} only other accounts write")
        return Sight(f"{words} no job write in it", "closed", folder, ("ls", "-ld", folder))
    except OSError as error:
        if error.errno != errno.EDQUOT:  # that is this account's alone
            words = f"{folder} cannot be written: {error.strerror}"
            return Sight(words, "not-working", folder, look)
    return Sight(f"{folder} is writable")


def _obstacle_for_all(folder: str) -> str:
    """The kernel tests permissions first, and so does not get to tell this account of it."""
    space = os.statvfs(folder)
    if space.f_flag & os.ST_RDONLY:
        return "is read-only"
    return "is full" if lacks_blocks(space) or lacks_inodes(space) else ""
