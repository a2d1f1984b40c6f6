"""What only a snapshot needs: the ends of the logs, and the wording of HTCondor's programs."""

import glob
import re

from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, Unavailable, known
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.probes.condor.starters import newest_logs, starter_log
from nodecheck.system.files import read_tail, read_text

_MAX_BYTES, _STARTERS = 32 * 1024, 3
_USUAL = Config(
    {
        "MASTER_LOG": "/var/log/condor/MasterLog",
        "STARTD_LOG": "/var/log/condor/StartLog",
        "SHARED_PORT_LOG": "/var/log/condor/SharedPortLog",
        "STARTER_LOG": "/var/log/condor/StarterLog",
    }
)
_DAEMONS = ("condor_master", "condor_startd", "condor_starter", "condor_shared_port")
_SHELLS = ("/bin/sh", "/bin/bash")


class LogEnds(Record):
    by_path: dict[str, str]


def _each_daemon() -> list[Target]:
    return list(map(Target, _USUAL.values))


@probe(plan=_each_daemon, deadline=3, stretches=False)
def read_log_ends(target: Target, config: Attempt[Config]) -> LogEnds:
    """the end of {}"""
    knobs = known(config, _USUAL)
    try:
        if target.key == "STARTER_LOG":
            paths = newest_logs(starter_log(knobs), since=0)[-_STARTERS:]
        else:
            paths = [knobs.text(target.key)]
        return LogEnds({path: read_tail(path, _MAX_BYTES) for path in paths})
    except OSError as error:
        raise Unavailable(f"cannot read {error.filename}: {error.strerror}") from None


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
