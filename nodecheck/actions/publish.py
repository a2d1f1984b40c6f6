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
from nodecheck.system.files import memory_file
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
    for place, kind in places.items():
        if isinstance(facts[kind], NoAnswer):
            failures[place] = facts[kind].reason
    return failures


def tell_the_hook(report: Report) -> dict[str, str]:
    try:
        agent_report.save(document(report), report.time + validity())
    except OSError as error:
        return {"hook": f"cannot write in {RUN_FOLDER}: {error.strerror or error}"}
    return {}


@probe(deadline=10)
def advertise(config: Config, parcel: Publication) -> Advertised:
    """the collector, given this node's report"""
    with memory_file("ad", parcel.ad) as ad:
        said = ask_a_daemon(config, "condor_advertise", "UPDATE_AD_GENERIC", f"/proc/self/fd/{ad}")
    if said.status != 0:
        raise Unavailable(f"condor_advertise failed: {said.complaint}")
    return Advertised()


@probe(deadline=10)
def write_textfile(parcel: Publication) -> TextfileWritten:
    """the textfile"""
    path = parcel.textfile
    folder, name = os.path.split(path)
    if planted := planted_link(folder):
        raise Unavailable(f"will not write {path}: another account made the link {planted}")
    try:
        opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        write_atomically(opened, name, parcel.metrics.encode())
    except OSError as error:
        raise Unavailable(f"cannot write {path}: {error.strerror}") from None
    return TextfileWritten()
