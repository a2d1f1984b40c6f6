"""The room in EXECUTE, for the checks of what is advertised."""

from nodecheck.model.facts import Each, answered
from nodecheck.probes.host.folders import Folder, Scratch

LVM = "disk comes from LVM, not from the file system of EXECUTE"


def measured_folders(scratches: Each[Scratch]) -> dict[str, Folder]:
    return {path: one.folder for path, one in answered(scratches).items() if one.folder.size_kib}
