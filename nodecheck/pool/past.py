"""Gathers what has already happened to a job: its event log, its errors, and its last node."""

import os
from contextlib import suppress

from nodecheck.condor import jobs
from nodecheck.condor.ads import Ad
from nodecheck.condor.events import events_of, lost_runs
from nodecheck.condor.job_ads import last_run
from nodecheck.condor.job_outcome import JobRun
from nodecheck.model.facts import Attempt, NotApplicable, known
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.model.text import last_words
from nodecheck.pool.job import Job, JobId
from nodecheck.pool.nodes import Node, Selection, list_nodes
from nodecheck.pool.queries import ended_ads_of_cluster
from nodecheck.system.files import read_tail

MAX_LOG_BYTES, MAX_SIBLINGS = 16 * 1024 * 1024, 2000


class JobFiles(Record):
    lost_runs: list[JobRun] = []
    has_log: bool = False
    last_errors: str = ""  # on its standard error, once it has ended


class Tally(Record):
    ended: int = 0
    failed: int = 0


class Cluster(Record):
    """What became of the jobs that were submitted with this one."""

    there: Tally = Tally()  # on its node
    elsewhere: Tally = Tally()

    @property
    def fails_only_there(self) -> bool:
        there, elsewhere = self.there, self.elsewhere
        is_bad_there = there.failed >= max(3, there.ended / 3)
        return is_bad_there and elsewhere.ended >= max(3, 20 * elsewhere.failed)


class LastNode(Record):
    node: Node


@probe(deadline=5)
def read_job_files(job_id: JobId, job: Job) -> JobFiles:
    """the job's log"""
    if job_id.site.schedd:
        raise NotApplicable("its files are on another host")
    cluster, process = (int(job.ad.number(name) or 0) for name in ("ClusterId", "ProcId"))
    log = _tail(job.ad, "UserLog", MAX_LOG_BYTES) or _tail(job.ad, "DAGManNodesLog", MAX_LOG_BYTES)
    events = events_of(log, cluster).get(process, [])
    has_ended = job.ad.number("JobStatus") == jobs.COMPLETED
    errors = last_words(_tail(job.ad, "Err", 4096)) if has_ended else ""
    return JobFiles(lost_runs(events), bool(events), errors)


def _tail(job: Ad, attribute: str, limit: int) -> str:
    with suppress(OSError, ValueError):
        return read_tail(os.path.join(job.text("Iwd"), job.text(attribute)), limit)
    return ""


@probe(deadline=20)
def find_last_node(job_id: JobId, job: Job, files: Attempt[JobFiles]) -> LastNode:
    """the collector"""
    host = last_host(job.ad, known(files, JobFiles()))
    nodes = list_nodes(Selection(job_id.site, hosts=(host,))).nodes if host else []
    if not nodes:
        raise NotApplicable("the job has met no node that the collector knows")
    return LastNode(nodes[0])


@probe(deadline=10)
def tally_the_cluster(job_id: JobId, job: Job) -> Cluster:
    """the schedd's history"""
    if not last_run(job.ad).has_failed or not (host := last_host(job.ad, JobFiles())):
        raise NotApplicable("the job has not failed on a node")
    wanted = ("JobStatus", "ExitCode", "ExitBySignal", "LastRemoteHost")
    ads = ended_ads_of_cluster(job_id.site, job.ad, wanted, MAX_SIBLINGS)
    failures: dict[bool, list[bool]] = {True: [], False: []}
    for ad in (ad for ad in ads if ad.number("JobStatus") == jobs.COMPLETED):
        failures[last_host(ad, JobFiles()) == host].append(last_run(ad).has_failed)
    return Cluster(*(Tally(len(some), sum(some)) for some in failures.values()))


def last_host(job: Ad, files: JobFiles) -> str:
    """Where it last ended, was held or was thrown back."""
    logged = files.lost_runs[-1].host if files.lost_runs else ""
    return last_run(job).host or logged
