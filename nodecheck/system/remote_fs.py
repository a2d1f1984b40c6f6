"""Asks a file system questions that no cache of the kernel's can answer."""

import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from nodecheck.model.mount import SERVER_ERRORS, Mount
from nodecheck.system.mounts import mount_of, mount_table

_DEPTH, _FOLDERS_AT_EACH, _ENTRIES_READ = 2, 2, 64
_CLOSED = (errno.EACCES, errno.EPERM)
_SEARCH_SECONDS, _FOLDERS_SEARCHED, _FILES_OF_A_FOLDER, _FILES_TRIED = 0.5, 64, 8, 32
_SMALL_BYTES = 1024 * 1024
_INLINE_BYTES = 4096  # so much can lie in the inode, and take no block


def ask_the_server(path: str) -> bool:
    """Returns once it has answered, here and a little way down. Raises OSError.

    Tells whether a file was opened, too.
    """
    os.statvfs(path)
    mount = mount_of(path)
    # In AFS, a name at the root is looked up in DNS, as a cell's.
    if not mount.is_remote or mount.type == "afs" or not os.path.isdir(path):
        return False
    _go_below(path, _DEPTH)
    places = dict.fromkeys((path, mount.point))
    return _open_one_of(chain.from_iterable(map(_files_below, places)), mount)


def is_of_the_server(error: OSError) -> bool:
    return errno.errorcode.get(error.errno or 0) in SERVER_ERRORS


def _entries_of(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        # Entering another mount could wake the automounter.
        return [one for one in islice(entries, _ENTRIES_READ) if one.path not in mount_table()]


def _go_below(folder: str, depth: int) -> None:
    with suppress(FileNotFoundError):
        os.lstat(f"{folder}/.nodecheck-{os.urandom(4).hex()}")
    ours = _entries_of(folder)
    if not depth:
        return
    folders = [one.path for one in ours if one.is_dir(follow_symlinks=False)]
    for file in [one for one in ours if one.path not in folders][:1]:
        with suppress(FileNotFoundError):
            os.lstat(file.path)
    device = os.lstat(folder).st_dev
    for below in folders[:_FOLDERS_AT_EACH]:
        try:
            if os.lstat(below).st_dev == device:  # NFS mounts another export when it is entered
                _go_below(below, depth - 1)
        except OSError as error:
            # One folder can be closed, or be removed as we look.
            if error.errno not in (*_CLOSED, errno.ENOENT, errno.ENOTDIR, errno.ESTALE):
                raise


def _open_one_of(files: Iterator[str], mount: Mount) -> bool:
    """A client that its server has cut off can still list folders. Raises OSError if that is so."""
    tried, failures = set[str](), dict[str, OSError]()
    for path in islice(files, _FILES_TRIED):
        tried.add(path)
        try:
            if _open_twice_at_most(path, mount):
                return True
        except OSError as error:
            if is_of_the_server(error):
                failures[path] = error
    for failure in failures.values():
        # One file can be damaged, while those that we may not open are sound.
        if len(failures) > 1 or len(tried) == 1 or failure.errno not in (errno.EIO, errno.ESTALE):
            raise OSError(failure.errno, f"no file on it opens ({failure.strerror})")
    return False


def _files_below(top: str) -> Iterator[str]:
    """A few of each folder, for as long as that is cheap."""
    waiting, give_up = [top], time.monotonic() + _SEARCH_SECONDS
    for _ in range(_FOLDERS_SEARCHED):
        if not waiting or time.monotonic() > give_up:
            return
        with suppress(OSError):
            if os.lstat(folder := waiting.pop()).st_dev == os.lstat(top).st_dev:
                entries = _entries_of(folder)
                waiting += (one.path for one in entries if one.is_dir(follow_symlinks=False))
                files = (one.path for one in entries if one.is_file(follow_symlinks=False))
                yield from islice(files, _FILES_OF_A_FOLDER)


def _open_twice_at_most(path: str, mount: Mount) -> bool:
    """A file that another host replaces as we open it is stale once."""
    with suppress(OSError):
        return _open_if_cheap(path, mount)
    return _open_if_cheap(path, mount)


def _open_if_cheap(path: str, mount: Mount) -> bool:
    """Nothing is read, so no time of access changes."""
    # Through a handle, so that no user can put a device in the file's place for root to open.
    handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        status = os.fstat(handle)
        is_on_tape = status.st_size > _INLINE_BYTES and not status.st_blocks
        may_be_fetched = mount.is_fuse and status.st_size > _SMALL_BYTES  # whole, as CVMFS does
        if not stat.S_ISREG(status.st_mode) or is_on_tape or may_be_fetched:
            return False
        os.close(os.open(f"/proc/self/fd/{handle}", os.O_RDONLY | os.O_NONBLOCK))
        return True
    finally:
        os.close(handle)


def is_withdrawn(mount: Mount) -> bool:
    """Whether the server refuses this host, as opposed to a folder that refuses this account."""
    needs_a_ticket = any(option.startswith(("sec=krb5", "multiuser")) for option in mount.options)
    can_get_there = os.access(os.path.dirname(mount.point), os.X_OK)
    if not mount.is_remote or mount.is_one_accounts or needs_a_ticket or not can_get_there:
        return False
    try:
        os.statvfs(mount.point)  # which needs no right to the folder itself
        open_to_all = stat.S_IROTH | stat.S_IXOTH
        if os.stat(mount.point).st_mode & open_to_all == open_to_all:
            with os.scandir(mount.point) as entries:
                next(entries, None)
    except OSError as error:
        return error.errno in (*_CLOSED, errno.ESTALE)
    return False
