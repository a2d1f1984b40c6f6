"""A view of the node's files in which what is written is thrown away.

Every mount becomes read-only, which asks nothing of a server that may hang. Local folders then get
an overlay in memory. It takes their writes, and cuts their sockets, pipes and locks off from the
real ones. Only root may lay one over a mount point, so it goes on the folders beside those.
"""

import errno
import os
import shutil
import stat
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from nodecheck.model.mount import LOCAL_TYPES, Mount
from nodecheck.model.probe import Account
from nodecheck.model.record import Record
from nodecheck.system.mounts import is_within, lineage, mount_of, mount_table

MAX_WRITTEN_MIB, MAX_OVERLAYS = 256, 1000
_MAX_COPIED_BYTES = 1024 * 1024
_HARMLESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_READ_ONLY, _NO_SETUID, _NO_DEVICES, _NO_EXEC, _BIND = 1, 2, 4, 8, 4096
_WITH_THOSE_BELOW, _PRIVATE = 1 << 14, 1 << 18
_MOUNT_SETATTR, _FROM_HERE, _RECURSIVELY = 442, -100, 0x8000


class View(Record):
    account: Account  # for which it is made
    empty_folder: str  # one that it sees empty, and can write
    paths: tuple[str, ...] = ()  # that it is likely to write
    files: dict[str, str] = {}  # lines that it finds at the start of these
    no_mounts: tuple[str, ...] = ()  # that an overlay must not make look like a mount point

    def enter(self) -> None:
        """For a process with namespaces of its own for mounts and processes. Raises OSError."""
        mounts = dict(mount_table())
        devices = {path: os.open(path, os.O_PATH) for path in filter(_is_device, _HARMLESS_DEVICES)}
        places = list(self._places("/", mounts["/"], mounts))
        if len(places) > MAX_OVERLAYS:
            raise OSError(errno.E2BIG, f"over {MAX_OVERLAYS} folders lie beside a mount", "/")
        for mount in mounts.values():
            # What autofs mounts later would come in writable.
            if mount.type == "autofs" and not mount_of(os.path.dirname(mount.point)).is_remote:
                _mount("", mount.point, "", _PRIVATE | _WITH_THOSE_BELOW)
        _change_flags("/", on=_READ_ONLY | _NO_SETUID | _NO_DEVICES, recursively=True)
        with _Memory(self.empty_folder) as memory:
            for path, mount in places:
                with suppress(FileNotFoundError):  # it has just been removed
                    self._cover(path, mount, memory)
            for path, lines in self.files.items():
                with suppress(FileNotFoundError), open(path, "rb") as file:
                    _bind(memory.new_file(os.fsencode(lines) + file.read()), path)
        for path, device in devices.items():
            _bind(f"/proc/self/fd/{device}", path)
            _change_flags(path, off=_NO_DEVICES)
        # The kernel refuses a user this where a part of /proc is covered, as in a container.
        # The node's processes are then in sight, and still out of reach.
        with suppress(PermissionError):
            _mount("proc", "/proc", "proc", _READ_ONLY | _NO_SETUID | _NO_DEVICES | _NO_EXEC)

    def _places(
        self, path: str, above: Mount, mounts: dict[str, Mount]
    ) -> Iterator[tuple[str, Mount]]:
        """The largest local folders that hold no mount, and the sockets and pipes between them."""
        mount = mounts.get(path, above)
        if mount.point != "/" and mount.type not in (*LOCAL_TYPES, "devtmpfs"):
            return
        with suppress(FileNotFoundError, PermissionError):
            status = os.lstat(path)
            if stat.S_ISSOCK(status.st_mode) or stat.S_ISFIFO(status.st_mode):
                yield path, mount
            elif stat.S_ISDIR(status.st_mode) and self._may_enter(path, status):
                inside = {p: one for p, one in mounts.items() if p != path and is_within(p, path)}
                if not inside and (path in mounts or path not in self.no_mounts):
                    yield path, mount
                elif not is_within(path, self.empty_folder):
                    for name in os.listdir(path):
                        yield from self._places(os.path.join(path, name), mount, inside)

    def _may_enter(self, path: str, status: os.stat_result) -> bool:
        if os.geteuid():
            return os.access(path, os.X_OK)
        is_of_its_group = status.st_gid in (self.account.gid, *self.account.groups)
        bits = stat.S_IXOTH | (stat.S_IXGRP if is_of_its_group else 0)
        return status.st_uid == self.account.uid or bool(status.st_mode & bits)

    def _cover(self, path: str, mount: Mount, memory: "_Memory") -> None:
        if is_within(path, self.empty_folder):
            return
        if not os.path.isdir(path):
            _bind(memory.new_file(b""), path)
            return
        # A disk that takes no write from a job must take none here.
        space = os.statvfs(path)
        upper, work = memory.new_layer(like=path, is_full=lacks_blocks(space))
        for written in self.paths:
            if os.geteuid() and is_within(written, path):
                _copy_up(written, path, upper)
        is_closed = "ro" in mount.options or lacks_inodes(space)
        flags = (_READ_ONLY if is_closed else 0) | (_NO_EXEC if "noexec" in mount.options else 0)
        lower = os.open(path, os.O_PATH)
        try:
            layers = f"lowerdir=/proc/self/fd/{lower},upperdir={upper},workdir={work}"
            options = f"{layers},userxattr" if os.geteuid() else layers
            _mount("throwaway", path, "overlay", flags | _NO_SETUID | _NO_DEVICES, options)
        finally:
            os.close(lower)


class _Memory:
    """Holds all that is written. It is mounted on `folder`, of which it leaves an empty copy."""

    def __init__(self, folder: str) -> None:
        self._folder, self._names = folder, map(str, count())

    def __enter__(self) -> "_Memory":
        self._likeness = _likeness_of(self._folder)
        _mount("throwaway", self._folder, "tmpfs", _NO_SETUID, f"size={MAX_WRITTEN_MIB}m")
        os.chdir(self._folder)  # an overlay may hide the way to it
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if not failure:
            os.mkdir(empty := next(self._names))
            self._likeness.give_to(empty)
            _bind(empty, self._folder)
            os.chdir("/")

    def new_layer(self, like: str, is_full: bool) -> tuple[str, str]:
        """The two folders that an overlay needs."""
        os.mkdir(layer := next(self._names))
        if is_full:
            _mount("throwaway", layer, "tmpfs", 0, "nr_blocks=1")
            with open(f"{layer}/filler", "wb") as filler:
                filler.write(b"\0")
        for folder in (upper := f"{layer}/upper", work := f"{layer}/work"):
            os.mkdir(folder)
        _likeness_of(like).give_to(upper)
        return upper, work

    def new_file(self, content: bytes) -> str:
        with open(name := next(self._names), "wb") as file:
            file.write(content)
        os.chmod(name, 0o644)
        return name


class _Likeness(Record):
    mode: int
    uid: int = -1
    gid: int = -1

    def give_to(self, path: str) -> None:
        os.chown(path, self.uid, self.gid)
        os.chmod(path, self.mode)


def _likeness_of(path: str) -> _Likeness:
    """A user owns each copy, and so gets as its owner the rights that it really has."""
    status = os.stat(path)
    mode = status.st_mode & 0o1777
    if not os.geteuid():
        return _Likeness(mode, status.st_uid, status.st_gid)
    rights = sum(right for right in (os.R_OK, os.X_OK) if os.access(path, right))
    return _Likeness(mode & ~stat.S_IRWXU | (rights | _right_to_write(status)) << 6)


def _right_to_write(status: os.stat_result) -> int:
    """By the mode, since the mount is read-only by now."""
    is_ours = status.st_uid == os.geteuid()
    bits = stat.S_IWUSR if is_ours else stat.S_IWGRP if status.st_gid == os.getegid() else 0
    return os.W_OK if status.st_mode & (bits | stat.S_IWOTH) else 0


def _copy_up(path: str, lower: str, upper: str) -> None:
    """The kernel cannot do this for a user, where another account owns a folder on the way."""
    with suppress(OSError):
        for step in reversed([one for one in lineage(path) if is_within(one, lower)][:-1]):
            copy, status = upper + step[len(lower) :], os.lstat(step)
            is_small = status.st_size <= _MAX_COPIED_BYTES
            if stat.S_ISDIR(status.st_mode):
                os.makedirs(copy, exist_ok=True)
            elif stat.S_ISREG(status.st_mode) and _right_to_write(status) and is_small:
                shutil.copyfile(step, copy)
            else:
                return
            _likeness_of(step).give_to(copy)


def lacks_blocks(space: os.statvfs_result) -> bool:
    return space.f_blocks > 0 and not space.f_bavail


def lacks_inodes(space: os.statvfs_result) -> bool:
    return space.f_files > 0 and not space.f_favail


def _is_device(path: str) -> bool:
    return os.path.exists(path) and stat.S_ISCHR(os.stat(path).st_mode)


def _bind(source: str, target: str) -> None:
    _mount(source, target, "", _BIND)


def _mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    words = map(os.fsencode, (source, target, kind))
    _call("mount", target, *words, flags, os.fsencode(options))


def _change_flags(path: str, on: int = 0, off: int = 0, recursively: bool = False) -> None:
    change = struct.pack("4Q", on, off, 0, 0)
    where = _FROM_HERE, os.fsencode(path), _RECURSIVELY if recursively else 0
    _call("syscall", path, _MOUNT_SETATTR, *where, change, len(change))


def _call(function: str, path: str, *arguments: object) -> None:
    import ctypes

    wide = (ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*wide):
        number = ctypes.get_errno()
        raise OSError(number, f"cannot be mounted afresh ({os.strerror(number)})", path)
