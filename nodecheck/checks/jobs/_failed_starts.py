"""Finds the runs of real jobs that were lost, and those that are the node's fault."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from nodecheck.condor.job_outcome import SETTLED_SECONDS, Blame, JobRun
from nodecheck.condor.knobs import Config
from nodecheck.model.record import replace
from nodecheck.probes.condor.startd import Slots


def with_known_kinds(jobs: Iterable[JobRun], slots: Slots, config: Config) -> Iterator[JobRun]:
    """Only a job's slot, or later the history, tells whether it has a GPU."""
    awaits_history = slots.machine.number("TotalGPUs") and config.text("STARTD_HISTORY")
    with_cards = {ad.text("Name").partition("@")[0] for ad in slots.busy if ad.text("AssignedGPUs")}
    for job in jobs:
        if not job.ended and job.kind == "all" and job.log.rpartition(".")[2] in with_cards:
            yield replace(job, kind="gpu")
        elif job.owner or job.started or job.is_docker or not awaits_history:
            yield job


def runs_of_failures(jobs: Iterable[JobRun]) -> list[list[JobRun]]:
    """For each slot type and kind of job, the failed starts since the last that worked."""
    runs: dict[tuple[int, str], list[JobRun]] = defaultdict(list)
    for job in jobs:
        if job.started:
            runs[job.slot_type, job.kind].clear()
            runs[job.slot_type, "all"].clear()
        elif job.blame is not Blame.JOB:
            runs[job.slot_type, job.kind].append(job)
    return list(filter(None, runs.values()))


def run_of_late_losses(jobs: Sequence[JobRun], now: float) -> list[JobRun]:
    """The jobs that the node lost after their start, since the last that it saw to the end."""
    ended = sorted((job for job in jobs if job.loss or job.status is not None), key=_end_of)
    lost = list(takewhile(lambda job: job.loss, reversed(ended)))[::-1]
    if not lost:
        return []
    long_enough = max(SETTLED_SECONDS, *(2 * (job.ended - job.began) for job in lost))
    running = (job for job in jobs if job.started and not job.ended and job.began > lost[0].ended)
    return [] if any(now - job.began > long_enough for job in running) else lost


def _end_of(job: JobRun) -> float:
    return job.ended


def is_one_blow(lost: Sequence[JobRun]) -> bool:
    """Whether all were running when the first was lost."""
    return all(job.loss and job.began < lost[0].ended for job in lost)


def the_nodes_fault(
    lost: Sequence[JobRun], others: Sequence[JobRun], since: float, sees_all: bool
) -> list[JobRun]:
    """Those of `lost` that no submission can explain.

    `others` are all the known jobs. `sees_all`: none that ended after `since` is missing.
    """
    owners_by_words = defaultdict(set)
    for job in lost:
        owners_by_words[_gist(job)].add(job.owner)
    has_lost_accounts = _has_lost_accounts(lost, others, since, sees_all)

    def counts(job: JobRun) -> bool:
        blame = job.blame
        if blame is Blame.LIKELY_NODE:
            return len(owners_by_words[_gist(job)] - {""}) > 1
        return blame is Blame.NODE or (blame is Blame.ACCOUNT and has_lost_accounts)

    return list(filter(counts, lost))


def _has_lost_accounts(
    lost: Sequence[JobRun], others: Sequence[JobRun], since: float, sees_all: bool
) -> bool:
    """As opposed to never having had those of some owners, while it runs the jobs of the rest."""
    owners = {job.owner for job in lost if job.blame is Blame.ACCOUNT} - {""}
    ran = owners_of(job for job in others if job.started)
    ran_lately = owners_of(job for job in others if job.started and (job.ended or since) >= since)
    if len(owners & ran) > 1:
        return True
    # Some owners' failures can push the successes of all others out of sight.
    if not (ran_lately <= owners and (sees_all or ran_lately)):
        return False
    return bool(owners & ran) or (len(owners) > 1 and not ran)


def owners_of(jobs: Iterable[JobRun]) -> set[str]:
    return {job.owner or job.account for job in jobs} - {""}


def _gist(job: JobRun) -> str:
    return re.sub(r"\d+|(?<=pull image) \S+", "", job.words)
