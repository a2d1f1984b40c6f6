"""Finds the runs of failed starts among real jobs, and those that are the node's fault."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from nodecheck.condor.job_runs import JobRun
from nodecheck.condor.knobs import Config
from nodecheck.condor.starter_log import Blame, Failure
from nodecheck.model.record import replace
from nodecheck.probes.condor.startd import Slots


def with_known_kinds(jobs: Iterable[JobRun], slots: Slots, config: Config) -> Iterator[JobRun]:
    """Only a job's slot, or later the history, tells whether it has a GPU."""
    awaits_history = slots.machine.number("TotalGPUs") and config.text("STARTD_HISTORY")
    with_cards = {ad.text("Name").partition("@")[0] for ad in slots.busy if ad.text("AssignedGPUs")}
    for job in jobs:
        if not job.ended and job.kind == "all" and job.log.rpartition(".")[2] in with_cards:
            yield replace(job, kind="gpu")
        elif job.owner or job.started or not awaits_history:
            yield job


def runs_of_failures(jobs: Iterable[JobRun]) -> Iterator[list[JobRun]]:
    """For each slot type and kind of job, the failed starts since the last that worked."""
    runs: dict[tuple[int, str], list[JobRun]] = defaultdict(list)
    for job in jobs:
        if job.started:
            runs[job.slot_type, job.kind].clear()
            runs[job.slot_type, "all"].clear()
        elif failure_of(job).blame is not Blame.JOB:
            runs[job.slot_type, job.kind].append(job)
    return filter(None, runs.values())


def failure_of(job: JobRun) -> Failure:
    return job.failure or Failure(Blame.JOB, "")


def the_nodes_fault(
    lost: Sequence[JobRun], recent: Sequence[JobRun], sees_all: bool
) -> list[JobRun]:
    """`sees_all`: no recent job is missing from `recent`."""
    owners = {job.owner for job in lost} - {""}
    ran = {job.owner or job.account for job in recent if job.started} - {""}
    # One owner's failures can push the successes of all others out of sight.
    is_alone = ran <= owners and (sees_all or bool(ran))
    owners_by_words = defaultdict(set)
    for job in lost:
        owners_by_words[_gist(job)].add(job.owner)

    def counts(job: JobRun) -> bool:
        blame = failure_of(job).blame
        if blame is Blame.ACCOUNT:
            return len(owners) > 1 or is_alone
        return blame is Blame.NODE or len(owners_by_words[_gist(job)] - {""}) > 1

    return list(filter(counts, lost))


def _gist(job: JobRun) -> str:
    return re.sub(r"\d+", "", failure_of(job).words)
