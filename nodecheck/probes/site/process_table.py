"""The node's own processes. A job's are left out, or its name could open or close the node."""

import os
import re
import threading
from functools import cache, cached_property
from typing import Optional

from nodecheck.system.accounts import name_of_account
from nodecheck.system.files import process_ids, read_head, read_text

_MAX_COMMAND_BYTES = 4096
_PATIENCE_SECONDS = 0.5
_INTERPRETER = r"((ba|da|z|k|t?c)?sh|(platform-)?python|perl|ruby|node|php|lua)[0-9.]*"


class ProcessEntry:
    """What is seldom needed is read only then."""

    def __init__(self, pid: int, stat: str) -> None:
        head, _, tail = stat.rpartition(")")
        self.pid, self.name = pid, head.partition("(")[2]
        self.state, parent = tail.split(maxsplit=2)[:2]
        self.parent = int(parent)

    @cached_property
    def _arguments(self) -> Optional[str]:
        """None if they cannot be read: a process can wait for a disk while its memory is locked."""
        path = f"/proc/{self.pid}/cmdline"
        if self.state != "D":
            return read_head(path, _MAX_COMMAND_BYTES)
        read: list[str] = []
        reader = threading.Thread(
            target=lambda: read.append(read_head(path, _MAX_COMMAND_BYTES)), daemon=True
        )
        reader.start()
        reader.join(_PATIENCE_SECONDS)
        return read[0] if read else None

    @property
    def hides_its_arguments(self) -> bool:
        return self._arguments is None

    @cached_property
    def command_line(self) -> str:
        """As ps shows it, with the name in brackets where there is none."""
        words = " ".join((self._arguments or "").replace("\0", " ").split())
        # Our own names the checks that were asked for.
        return "" if "nodecheck" in words else words or f"[{self.name}]"

    @cached_property
    def programs(self) -> list[str]:
        """The program, and the script that it runs if it is an interpreter."""
        program, *arguments = self.command_line.split(" ")
        if "-c" in arguments[:2] or not re.fullmatch(_INTERPRETER, os.path.basename(program)):
            return [program]
        return [program, *[word for word in arguments if not word.startswith("-")][:1]]

    @property
    def is_stopped(self) -> bool:
        return self.state == "T"

    @cached_property
    def uid(self) -> int:
        ids = read_text(f"/proc/{self.pid}/status").partition("\nUid:")[2].split()
        return int(ids[1]) if ids else -1

    @cached_property
    def user(self) -> str:
        return name_of_account(self.uid) if self.uid >= 0 else ""


@cache
def outside_jobs() -> list[ProcessEntry]:
    stats = ((pid, read_head(f"/proc/{pid}/stat", 1024)) for pid in process_ids())
    table = {pid: ProcessEntry(pid, stat) for pid, stat in stats if stat}

    @cache
    def is_of_a_job(entry: ProcessEntry) -> bool:
        parent = table.get(entry.parent)
        return parent is not None and (parent.name == "condor_starter" or is_of_a_job(parent))

    return [entry for entry in table.values() if entry.state not in "ZX" and not is_of_a_job(entry)]
