"""All that the probe tells of: how each is compared, worded and weighed. No I/O."""

import re
from collections.abc import Callable, Sequence
from typing import Optional

from nodecheck.model.record import Record
from nodecheck.model.text import duration, size

Test = Callable[[float, Sequence[float]], bool]  # of the suspect's amount, and the good nodes'
_KEPT_OPTIONS = r"[^=]*$|(vers|sec|proto|local_lock|lookupcache|hidepid|mode|uid|gid)="
_VOLATILE_ATTRIBUTES = r"""(?x)
    Name|Machine|My(Address|CurrentTime)|AddressV1|StartdIpAddr|HardwareAddress|SubnetMask|State|
    Activity|(Remote|Client|Child|Assigned|Available|Authenticated|Public|Claim|Update|Recent).*|
    (Global)?JobId|Cpu(Is)?Busy|AcceptedWhileDraining|DetectedGPUs|Slot.*|slot\d.*|.*Uuid|.*BusId|
    .*_GPU_.*|NodeCheck(?!Status$).*|Capability|.*Wake.*|.*Time|.*Drain.*|ExecuteVolume
"""
_OF_ONE_MACHINE = r"""(?x)
    .*(-|~|\.cache|\.lock|\.bak|\.old|\.r0|\.rpm\w+|\.dpkg-\w+|/\.updated|/adjtime|/machine-id|/mtab)|
    /etc/(ssh/ssh_host|lvm/|udev/|iscsi/|nvme/|sysconfig/network|NetworkManager/|netplan/).*
"""


def _is_otherwise(amount: float, good: Sequence[float]) -> bool:
    """Many limits follow from the memory, which differs a little among twins."""
    return min(good) >= 0.9 * max(good) and not 0.9 * min(good) <= amount <= 1.1 * max(good)


def _is_short(times: float, below: float = float("inf")) -> Test:
    return lambda amount, good: amount < below and times * amount < min(good)


def _is_off(amount: float, good: Sequence[float]) -> bool:
    return all(abs(amount - one) > 30 for one in good) and abs(amount) > 30


def _kib(amount: float) -> str:
    return size(amount / 1024)


def _offset(seconds: float) -> str:
    side = "ahead of" if seconds > 0 else "behind"
    return f"{duration(abs(seconds))} {side} this host's" if abs(seconds) > 5 else "right"


def _telling_options(options: str) -> str:
    kept = (one for one in options.split(",") if re.match(_KEPT_OPTIONS, one))
    return f"mounted with {','.join(kept)}"


def _without_numbers(value: str) -> str:
    """Of a formula: HTCondor's own have random ones."""
    return value if value.startswith('"') else re.sub(r"-?\b[0-9.]+", "0", value)


class Topic(Record):
    subject: str  # {} stands for the key
    plural: str
    weight: int  # how likely it is to be the cause, where the jobs' words do not say
    symptoms: str = ""  # a pattern for words that point to it without naming the key
    absent: str = ""  # the words for a key that a node lacks; without them, it is not compared
    test: Optional[Test] = None  # for amounts
    amount: Optional[Callable[[float], str]] = None  # words them
    essence: Callable[[str], str] = str  # the part of a value that counts
    ignored: str = ""  # a pattern for keys
    is_fleeting: bool = False  # other jobs change it, so it counts only if the words point to it


_NO_ROOM = r"No space left|quota exceeded|[Dd]isk (is )?full"
_NO_MEMORY = r"[Oo]ut of memory|annot allocate|MemoryError|bad_alloc|signal 9\b|Killed"
_LIMITED = (
    rf"{_NO_MEMORY}|Too many open|File (size|too large)|limit|temporarily unavail|annot fork|"
    r"signal (11|24|25)\b|Segmentation|[Ss]tack"
)
_NO_NAME = r"resol[uv]|Name or service|[Uu]nknown ?[Hh]ost|getaddrinfo|gaierror|ENOTFOUND|hostname"
_NO_WAY = r"unreachable|No route|timed out|[Cc]onnect|Cannot assign|Address family|EADDR"
_TAKEN_OR_DEAF = r"already in use|EADDRINUSE|(?i:localhost|127\.0\.0\.1).*(?i:refused)"
_REFUSED = r"Permission denied|not permitted|EACCES"
_SICK_MOUNT = r"Stale|ransport endpoint|Input/output|Read-only"

TOPICS = {
    "mount-state": Topic("the mount {}", "mounts", 9, _SICK_MOUNT),
    "mount": Topic("{}", "file systems", 8, absent="not mounted"),
    "owner": Topic("the account {}", "accounts", 9),
    "scratch-state": Topic("the scratch folder", "", 8, _NO_ROOM),
    "path": Topic("{}", "paths", 7, _REFUSED),
    "device": Topic("{}", "devices", 7, _REFUSED),
    "variable": Topic(
        "the variable {}",
        "variables",
        7,
        absent="not set",
        ignored=r"_CONDOR_(ANCESTOR_.*|JOB_PIDS|SLOT.*)|.*_P?PID|_|OLDPWD|INVOCATION_ID|JOURNAL_STREAM",
    ),
    "gpu": Topic("{}", "GPU tools", 7, r"CUDA|NVML|GPU"),
    "host": Topic("the address of {}", "addresses", 7, _NO_NAME),
    "connection": Topic("a connection to {}", "connections", 7, _NO_WAY),
    "route": Topic("the route {}", "routes", 6, _NO_WAY, absent="missing"),
    "clock": Topic("the clock", "", 6, r"yet valid|expired|skew|future", "", _is_off, _offset),
    "room": Topic("what is free of {}", "free spaces", 6, _NO_ROOM, "", _is_short(10, 2**20), _kib),
    "inodes": Topic(
        "the count of free inodes in {}", "counts", 6, _NO_ROOM, "", _is_short(10, 1e3)
    ),
    "supply": Topic("the count of free {}", "supplies", 6, _NO_ROOM, "", _is_short(10, 100)),
    "port": Topic("the port {}", "ports", 6, _TAKEN_OR_DEAF, absent="not in use", is_fleeting=True),
    "program": Topic("the program {}", "programs", 6, r"status 12[67]\b", absent="missing"),
    "library": Topic("the library {}", "libraries", 6, "shared (obj|lib)", absent="missing"),
    "module": Topic("the module {}", "Python or R modules", 5, "ImportError", absent="missing"),
    "account": Topic("the {} of the job's account", "traits of the account", 6, _REFUSED),
    "group": Topic("{}", "groups", 5, _REFUSED, "not among the job's groups", ignored=r"\d+"),
    "mount-options": Topic(
        "the mount {}",
        "mounts' options",
        5,
        f"{_SICK_MOUNT}|{_REFUSED}|lock",
        essence=_telling_options,
    ),
    "mount-access": Topic("the mount {}", "mounts' rights", 5, f"{_SICK_MOUNT}|{_REFUSED}"),
    "limit": Topic("the limit on {}", "limits", 5, _LIMITED, test=_is_otherwise),
    "cgroup": Topic("the cgroup's {}", "cgroup limits", 5, _LIMITED, test=_is_otherwise),
    "cpu-speed": Topic("the CPU's speed", "", 5, "", "", _is_short(3), "{:,.0f} steps/s".format),
    "scratch-speed": Topic(
        "the scratch folder's speed", "", 5, "", "", _is_short(5, 2**13), lambda n: f"{_kib(n)}/s"
    ),
    "content": Topic("the content of {}", "files' contents", 5),
    "network": Topic("the network's {}", "network settings", 4, f"{_NO_NAME}|{_NO_WAY}"),
    "process": Topic("the job's {}", "process settings", 4, _REFUSED),
    "sysctl": Topic("/proc/sys/{}", "kernel settings", 4, "namespace", test=_is_otherwise),
    "etc": Topic("{}", "files in /etc", 4, absent="missing", ignored=_OF_ONE_MACHINE),
    "flag": Topic("the CPU flag {}", "CPU flags", 4, r"Illegal instr|signal 4\b", absent="missing"),
    "system": Topic("the {}", "traits of the system", 3, r"GLIBC|kernel too old|CUDA"),
    "size": Topic("the {}", "sizes", 3, _NO_MEMORY, "", _is_otherwise, _kib),
    "package": Topic("the package {}", "packages", 3, absent="not installed"),
    "bytes": Topic("{}", "programs' and libraries' sizes", 3, amount="{:,.0f} bytes long".format),
    "etc-content": Topic("the content of {}", "contents in /etc", 2, ignored=_OF_ONE_MACHINE),
    "attribute": Topic(
        "the attribute {}",
        "attributes of the slot",
        2,
        absent="undefined",
        essence=_without_numbers,
        ignored=_VOLATILE_ATTRIBUTES,
    ),
    "list": Topic("the {} list", "lists", 1),
}
