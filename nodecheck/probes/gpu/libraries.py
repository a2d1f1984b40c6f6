"""Which of the drivers' libraries this process can load, and has loaded."""

import os
import re

from nodecheck.system.files import read_text


def can_load(library: str) -> bool:
    import ctypes

    try:
        return bool(ctypes.CDLL(library))
    except OSError:
        return False


def loaded_libraries() -> set[str]:
    mapped = re.findall(r" (/\S+\.so[.\d]*)$", read_text("/proc/self/maps"), re.MULTILINE)
    return {path for path in mapped if ".cpython-" not in path}


def loaded_copy_of(library: str) -> str:
    """Its path, whatever its version. A stray copy can stand before the driver's own."""
    plain_name = library.rstrip(".0123456789")
    copies = (path for path in loaded_libraries() if os.path.basename(path).startswith(plain_name))
    return min(copies, default="")
