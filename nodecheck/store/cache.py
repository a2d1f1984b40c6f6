"""Records that may be lost. They are on memory-backed file systems, which cannot hang.

A file that is missing, damaged, of a later version or another account's counts as empty.
"""

import os
import zlib
from typing import Optional

from nodecheck.model.record import Record, replace
from nodecheck.store.format import RUN_FOLDER, Format, Value
from nodecheck.system import debug
from nodecheck.system.parent import parent_startd
from nodecheck.system.private import write_private


class Cache(Format):
    is_shared: bool = False  # else each startd of the node has its own

    @property
    def file(self) -> str:
        return f"{self.name}{'' if self.is_shared else instance()}.json"

    def of(self, key: str) -> "Cache":
        """One of several of this format."""
        return replace(self, name=f"{self.name}-{key}")

    def load(self, kind: type[Value], owner: Optional[int] = None) -> Value:
        """The newest usable copy that `owner` saved; by default, this account."""
        uid = os.geteuid() if owner is None else owner
        copies = filter(None, (self.copy_in(folder, uid, kind) for folder in folders_of(uid)))
        return max(copies, key=lambda copy: copy[0], default=(0, kind()))[1]

    def copy_in(self, folder: str, owner: int, kind: type[Value]) -> Optional[tuple[float, Value]]:
        try:
            return self.read_file(folder, owner, kind)
        except (OSError, ValueError) as error:
            debug.note(f"not using {folder}/{self.file}: {error}")
            return None

    def save(self, value: Record) -> bool:
        """Into the first folder that takes it. False if none does."""
        for folder in folders_of(os.geteuid()):
            try:
                write_private(folder, self.file, self.encode(value))
                return True
            except OSError as error:
                debug.note(f"cannot keep {self.name} in {folder}: {error}")
        return False


def chosen_folder() -> str:
    return os.environ.get("NODECHECK_STATE_DIR", "")


def folders_of(uid: int) -> list[str]:
    if chosen := chosen_folder():
        return [chosen]
    return [RUN_FOLDER if uid == 0 else "/run/condor/nodecheck", f"/dev/shm/nodecheck-{uid}"]


def instance() -> str:
    """Empty for the node's own startd. A glidein or a second one has another configuration."""
    config = os.environ.get("CONDOR_CONFIG", "") + parent_startd().local_name
    return f"-{zlib.crc32(os.fsencode(config)):08x}" if config else ""
