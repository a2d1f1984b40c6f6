"""Gathers what has already happened to a job: its event log, its errors, and its last node."""

import os
from contextlib import suppress

from nodecheck.condor import jobs
from nodecheck.condor.ads import Ad
from nodecheck.condor.events import events_of, lost_runs
from nodecheck.condor.job_ads import exit_before_a_hold, last_run
from nodecheck.condor.job_outcome import JobRun
from nodecheck.model.facts import Attempt, NotApplicable, known
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.model.text import last_words
from nodecheck.pool.job import Job, JobId
from nodecheck.pool.nodes import Node, Selection, list_nodes
from nodecheck.system.files import read_tail

MAX_LOG_BYTES = 16 * 1024 * 1024


class JobFiles(Record):
    lost_runs: list[JobRun] = []
    has_log: bool = False
    last_errors: str = ""  # on its standard error, or else its output, once it has ended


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
    has_ended = job.ad.number("JobStatus") == jobs.COMPLETED or exit_before_a_hold(job.ad)
    printed = (last_words(_tail(job.ad, name, 4096)) for name in ("Err", "Out") if has_ended)
    return JobFiles(lost_runs(events), bool(events), next(filter(None, printed), ""))


def _tail(job: Ad, attribute: str, limit: int) -> str:
    with suppress(OSError, ValueError):
        return read_tail(os.path.join(job.text("Iwd"), job.text(attribute)), limit)
    return ""


@probe(deadline=20)
def find_last_node(job_id: JobId, job: Job, files: Attempt[JobFiles]) -> LastNode:
    """the collector"""
    host = last_host(job.ad, known(files, JobFiles()))
    if job.ad.number("JobStatus") in jobs.ON_A_NODE and not (host and jobs.is_waiting(job.ad)):
        host = job.ad.text("RemoteHost").rpartition("@")[2]
    nodes = list_nodes(Selection(job_id.site, hosts=(host,))).nodes if host else []
    if not nodes:
        raise NotApplicable("the job has met no node that the collector knows")
    return LastNode(nodes[0])


def last_host(job: Ad, files: JobFiles) -> str:
    """Where it last ended, was held or was thrown back."""
    logged = files.lost_runs[-1].host if files.lost_runs else ""
    return last_run(job).host or logged
