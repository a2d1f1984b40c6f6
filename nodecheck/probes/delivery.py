"""Delivers the agent's results, from children: a collector or a file system can hang."""

import os
from typing import NamedTuple

from nodecheck.condor.knobs import Config
from nodecheck.engine.private import write_atomically
from nodecheck.engine.probe import Unavailable, probe
from nodecheck.probes.condor_tools import run_tool
from nodecheck.probes.files import planted_link


class Parcel(NamedTuple):
    ad: str
    metrics: str
    textfile: str


class Advertised(NamedTuple):
    done: bool = True


class TextfileWritten(NamedTuple):
    done: bool = True


@probe(deadline=10)
def advertise(config: Config, parcel: Parcel) -> Advertised:
    """the collector, given this node's report"""
    with open(os.memfd_create("ad", 0), "w") as ad:
        ad.write(parcel.ad)
        ad.flush()
        said = run_tool(
            config, "condor_advertise", "UPDATE_AD_GENERIC", f"/proc/self/fd/{ad.fileno()}"
        )
    if said.status != 0:
        raise Unavailable(f"condor_advertise failed: {said.complaint}")
    return Advertised()


@probe(deadline=10)
def write_textfile(parcel: Parcel) -> TextfileWritten:
    """the textfile"""
    folder, name = os.path.split(parcel.textfile)
    if planted := planted_link(folder):
        raise Unavailable(
            f"will not write {parcel.textfile}: another account made the link {planted}"
        )
    try:
        write_atomically(
            os.open(folder, os.O_RDONLY | os.O_DIRECTORY), name, parcel.metrics.encode()
        )
    except OSError as error:
        raise Unavailable(f"cannot write {parcel.textfile}: {error.strerror}") from None
    return TextfileWritten()
