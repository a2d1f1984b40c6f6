"""The startd that started this process, if one did."""

import os
import re
from functools import cache

from nodecheck.model.record import Record
from nodecheck.system.files import read_head


class Parent(Record):
    pid: str = ""
    address: str = ""
    local_name: str = ""  # that of a second startd, whose own knobs begin with it


@cache
def parent_startd() -> Parent:
    pid, address, *_ = *os.environ.get("CONDOR_INHERIT", "").split(), "", ""
    if not pid.isdecimal() or read_head(f"/proc/{pid}/comm", 99) not in ("condor_startd\n", ""):
        return Parent()
    return Parent(pid, address if address.startswith("<") else "", local_name_of(int(pid)))


def local_name_of(startd: int) -> str:
    """This can block only while that startd is stuck, and then nobody reads the hook's answer."""
    name = re.search(r"\0-loc[a-z-]*\0([\w-]+)", read_head(f"/proc/{startd}/cmdline", 4096))
    return name[1].upper() if name else ""
