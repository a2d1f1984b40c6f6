"""Streams a schedd's records of its jobs, of which there can be millions. The newest come first."""

import time
from collections.abc import Generator, Iterator
from enum import Enum

from nodecheck.condor.job_record import ATTRIBUTES, JobRecord, record_of, records_in
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import NoAnswer, Unavailable
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.pool.queries import Site, from_bindings
from nodecheck.probes.condor.tools import gist
from nodecheck.system.programs import find_program, stream

_MOST_FROM_THE_BINDINGS = 20_000  # they return all at once
_END_OF_AN_AD = b"\n}"  # a nested one is indented


class JobList(Enum):
    QUEUE = "the queue"
    EACH_ATTEMPT = "the record of each attempt"
    HISTORY = "the history"


_COMMANDS = {
    JobList.QUEUE: ("condor_q", "-allusers"),
    JobList.EACH_ATTEMPT: ("condor_history", "-epochs"),
    JobList.HISTORY: ("condor_history",),
}
_OF_THE_BINDINGS = dict(zip(JobList, ("Job", "Epoch", "History")))


def job_records(
    site: Site, kind: JobList, constraint: str, give_up: float
) -> Generator[JobRecord, None, None]:
    """Raises Unavailable, or TimeoutError at `give_up`, by the monotonic clock."""
    tool, *flags = _COMMANDS[kind]
    if not (program := find_program(tool)):
        yield from _ask_the_bindings(JobQuery(site, kind, constraint), give_up)
        return
    options = {"-pool": site.collector, "-name": site.schedd, "-attributes": ",".join(ATTRIBUTES)}
    options["-constraint"] = "" if constraint == "true" else constraint
    words = [word for option in options.items() if option[1] for word in option]
    rest = b""
    for chunk in _output([program, *flags, *words, "-json"], give_up):
        whole, end, rest = (rest + chunk).rpartition(_END_OF_AN_AD)
        if end:
            yield from _ads_in(whole.lstrip(b"[, \n") + end + b"]")
    yield from _ads_in(rest.lstrip(b"[, \n") or b"]")


def _output(command: list[str], give_up: float) -> Iterator[bytes]:
    said = yield from stream(command, give_up)
    if said.status != 0:
        raise Unavailable(f"{command[0].rpartition('/')[2]} failed: {gist(said)}")


def _ads_in(end_of_a_list: bytes) -> list[JobRecord]:
    try:
        return records_in(b"[" + end_of_a_list)
    except ValueError:
        raise Unavailable("the schedd's answer is not a list of ClassAds") from None


class JobQuery(Record):
    site: Site
    kind: JobList
    constraint: str


class JobAds(Record):
    ads: list[JobRecord]


@probe(deadline=20)
def list_jobs(query: JobQuery) -> JobAds:
    """the schedd"""
    kind, most = _OF_THE_BINDINGS[query.kind], _MOST_FROM_THE_BINDINGS
    ads = from_bindings(query.site, kind, query.constraint, ATTRIBUTES, most)
    return JobAds(list(map(record_of, ads)))


def _ask_the_bindings(query: JobQuery, give_up: float) -> Iterator[JobRecord]:
    found = gather([JobAds], [query], give_up - time.monotonic())[JobAds]
    if isinstance(found, NoAnswer):
        raise Unavailable(found.reason)
    yield from found.ads
    if len(found.ads) >= _MOST_FROM_THE_BINDINGS:
        raise Unavailable(f"Without HTCondor's programs, {len(found.ads):,} jobs are the most")
