"""Delivers the agent's report. Children do what can hang: the collector, and the textfile."""

import os

from nodecheck.condor.hosts import own_name
from nodecheck.condor.knobs import Config
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import Done, NoAnswer, Unavailable
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.model.report import Report
from nodecheck.model.run_state import validity
from nodecheck.model.settings import Agent
from nodecheck.outputs import classad, monitoring
from nodecheck.outputs.json import document
from nodecheck.probes.condor.known_hosts import ask_a_daemon
from nodecheck.store import agent_report
from nodecheck.store.format import RUN_FOLDER
from nodecheck.system.permissions import planted_link
from nodecheck.system.private import write_atomically


class Publication(Record):
    ad: str
    metrics: str
    textfile: str


class Advertised(Done): ...


class TextfileWritten(Done): ...


def deliver(report: Report, settings: Agent, config: Config, seconds: float) -> dict[str, str]:
    """Gives the places that it did not reach, each with the reason."""
    failures = tell_the_hook(report)
    places: dict[str, type] = {"textfile": TextfileWritten} if settings.textfile else {}
    if settings.advertise and config.tools:
        places["collector"] = Advertised
    ad = classad.for_the_collector(report, own_name(config) or report.host)
    parcel = Publication(ad, monitoring.prometheus(report), settings.textfile)
    facts = gather(places.values(), [parcel, config], seconds)
    gaps = {place: facts[kind] for place, kind in places.items()}
    return failures | {
        place: gap.reason for place, gap in gaps.items() if isinstance(gap, NoAnswer)
    }


def tell_the_hook(report: Report) -> dict[str, str]:
    try:
        agent_report.save(document(report), report.time + validity())
    except OSError as error:
        return {"hook": f"cannot write in {RUN_FOLDER}: {error.strerror or error}"}
    return {}


@probe(deadline=10)
def advertise(config: Config, parcel: Publication) -> Advertised:
    """the collector, given this node's report"""
    with open(os.memfd_create("ad", 0), "w") as ad:
        ad.write(parcel.ad)
        ad.flush()
        said = ask_a_daemon(
            config, "condor_advertise", "UPDATE_AD_GENERIC", f"/proc/self/fd/{ad.fileno()}"
        )
    if said.status != 0:
        raise Unavailable(f"condor_advertise failed: {said.complaint}")
    return Advertised()


@probe(deadline=10)
def write_textfile(parcel: Publication) -> TextfileWritten:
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
