"""Why a VM did not start. HTCondor passes on only a code; libvirt's words stay in VMGahpLog."""

import re

from nodecheck.condor.logs import time_of
from nodecheck.model.text import one_line, without_secrets

# QEMU's lines follow with no time of the log's kind. Warnings come first, and the error last.
_FAILURE = r"(?m)^(.{0,100}?)Failed to create libvirt \w+: (.*(?:\n(?:\S+Z )?qemu-.*)*)"
_QEMUS_PREAMBLE = r"^.*?\bqemu-[\w-]+: (?:-\w+ (?:\{.*\}|\S+): )?"
_REPORTED_WITHIN_SECONDS = 300
_CODES = {
    "(?:KVM|XEN)_INVALID_DISK_PARAM": (
        "a file in its vm_disk is missing there, or the job's account may not open it"
    ),
    "BAD_IMAGE": "a file in its vm_disk does not have the format that is given for it",
}


def why_no_guest(log: str, reported: float) -> str:
    """Of the failure that the starter reported at that time; empty if the log lacks it."""
    for stamp, words in reversed(re.findall(_FAILURE, log)):
        age = reported - (time_of(stamp) or reported)
        if 0 <= age <= _REPORTED_WITHIN_SECONDS:
            last = words.rpartition("\n")[2][:2000]
            return one_line(without_secrets(re.sub(_QEMUS_PREAMBLE, "", last)), 300)
    return ""


def in_plain_words(reason: str) -> str:
    """What a starter told the access point, with the meaning of the gahp's code."""
    for code, meaning in _CODES.items():
        if found := re.search(f"VMGAHP_ERR_(?:JOBCLASSAD_)?{code}", reason):
            return f"{meaning} ({found[0]})"
    if reason.startswith("An internal error prevented HTCondor from starting the VM"):
        return "its VM did not start"
    return reason
