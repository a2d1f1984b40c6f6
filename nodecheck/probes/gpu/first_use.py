"""NVIDIA's libraries set the machine up as they load, as root or through a setuid helper.

They load modules, create device files and reset those files' modes. A probe must not let them.
"""

import os
import re
import stat
from contextlib import suppress

from nodecheck.system.files import read_text

_HELPER = "/usr/bin/nvidia-modprobe"


def left_to_the_helper(nodes: list[str], cards: int) -> str:
    """What the next job would have it mend, and a probe would take for a fault; else nothing."""
    if not _mode_of(_HELPER) & stat.S_ISUID:
        return ""
    parameters = read_text("/proc/driver/nvidia/params")
    if not parameters:
        is_absent = "/dev/nvidiactl" not in nodes and _is_installed("nvidia")
        return "the NVIDIA driver is not loaded" if is_absent else ""
    if "/dev/nvidia-uvm" not in nodes and _is_installed("nvidia.uvm"):
        return "/dev/nvidia-uvm is not there"
    if not (usual := re.search(r"(?s)ModifyDeviceFiles: 1.*DeviceFileMode: (\d+)", parameters)):
        return ""
    own = [node for node in nodes if re.fullmatch(r"/dev/nvidia(\d+|ctl)", node)]
    if len(own) <= cards:
        return "a device file of NVIDIA's is not there"
    narrowed = [node for node in own if int(usual[1]) & ~_mode_of(node)]
    return f"{narrowed[0]} lacks the mode that the driver gives it" if narrowed else ""


def _mode_of(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_mode
    return 0


def _is_installed(module: str) -> bool:
    """For the running kernel. Debian calls it nvidia-current, or the like."""
    name = module.replace("nvidia", "nvidia(-current|-current-open|-open|-tesla[-0-9]*)?")
    modules = read_text(f"/lib/modules/{os.uname().release}/modules.dep")
    return bool(re.search(rf"/{name}\.ko", modules))
