"""The messages of HTCondor, the shells and the C library, for a snapshot to know them by."""

import glob
import re

from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, known
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.system.files import read_text

_DAEMONS = ("condor_master", "condor_startd", "condor_starter", "condor_shared_port")
_SHELLS = ("/bin/sh", "/bin/bash")


class Wording(Record):
    messages: list[str] = []


@probe(deadline=8, imports=("nodecheck.system.wording",))
def read_wording(config: Attempt[Config]) -> Wording:
    """HTCondor's programs"""
    from nodecheck.system.wording import messages_in

    knobs = known(config, Config({}))
    folders = {knobs.text("SBIN") or "/usr/sbin", knobs.text("LIBEXEC") or "/usr/libexec/condor"}
    daemons = [f"{folder}/{name}" for folder in folders for name in _DAEMONS]
    prefix = glob.escape(knobs.text("RELEASE_DIR") or "/usr")
    libraries = glob.glob(f"{prefix}/lib*/libcondor_utils_*.so")
    of_c = re.findall(r"/\S*/(?:libc|ld)[.-]\S*", read_text("/proc/self/maps"))
    programs = {*daemons, *libraries, *of_c, *_SHELLS}
    return Wording(sorted({message for one in programs for message in messages_in(one)}))
