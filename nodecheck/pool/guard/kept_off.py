"""Which waiting jobs the guard keeps off a node that they match, and which have no other."""

import re
import time
from collections import defaultdict
from collections.abc import Sequence

from nodecheck.condor import jobs
from nodecheck.condor.ads import Ad
from nodecheck.model.facts import NotApplicable
from nodecheck.model.finding import Status, worst
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.model.text import listing
from nodecheck.pool.cause import Answer
from nodecheck.pool.guard.asking import Guards, OwnGuard
from nodecheck.pool.guard.causes import exclusion_cause, until_when
from nodecheck.pool.guard.exclusions import Exclusion, governing
from nodecheck.pool.guard.report import GuardReport
from nodecheck.pool.job import Job
from nodecheck.pool.nodes import WHOLE_SLOT, Node
from nodecheck.pool.queries import Site, is_on_one_of, job_ads, slot_ads

_MOST_KINDS_OF_JOB = 20
_WHAT_IS_FREE = r'(?i)("(?:[^"\\]|\\.)*")|(?<![\w.])(Cpus|Memory|Disk|GPUs)\b'


class KeptOff(Record):
    report: GuardReport
    exclusions: list[Exclusion]  # of the nodes that the job matches
    is_starved: bool


class StarvedJobs(Record):
    jobs: list[str]


@probe(deadline=20)
def find_what_keeps_it_off(site: Site, job: Job, guards: Guards) -> KeptOff:
    """the collector"""
    schedd = job.ad.text("GlobalJobId").partition("#")[0].rpartition("@")[2].lower()
    reports = [one for one in guards.reports if one.host == schedd or site.schedd]
    if job.ad.number("JobStatus") != jobs.IDLE or not reports:
        raise NotApplicable("no guard has a say")
    return _kept_off(site, job.ad, reports[0])


@probe(deadline=20)
def find_starved_jobs(guard: OwnGuard) -> StarvedJobs:
    """the schedd"""
    if not guard.report.in_force(time.time()):
        return StarvedJobs([])
    # Of like jobs, the negotiator rejects only the first, and in a busy pool it may get to none.
    firsts = f"JobStatus == {jobs.IDLE} && (ProcId == 0 || LastRejMatchReason =!= undefined)"
    ads = job_ads(Site(), firsts, limit=10 * _MOST_KINDS_OF_JOB)
    kinds = {(ad.text("Owner"), jobs.as_constraint(ad)): ad for ad in reversed(ads)}
    held_up = [ad for ad in kinds.values() if _governing(guard.report, ad)][:_MOST_KINDS_OF_JOB]
    starved = (ad for ad in held_up if _kept_off(Site(), ad, guard.report).is_starved)
    return StarvedJobs(sorted(map(jobs.id_of, starved)))


def with_the_guards_part(answer: Answer, found: KeptOff) -> Answer:
    if not found.exclusions:
        return answer
    now, hosts = time.time(), listing((one.host for one in found.exclusions), 3)
    causes = [exclusion_cause(found.report, [one], Node(one.host), now) for one in found.exclusions]
    soonest = min(found.exclusions, key=lambda one: one.closure.until)
    words = f"guard keeps it off {hosts}, where such jobs were lost, {until_when(soonest)}"
    if found.is_starved:
        summary = f"no other node can run it, and the {words}"
        return replace(
            answer, status=Status.FAIL, summary=summary, remedy="", causes=[*causes, *answer.causes]
        )
    status, summary = (
        worst([answer.status, Status.WARN]),
        f"the {words}. Elsewhere, {answer.summary}",
    )
    return replace(answer, status=status, summary=summary, causes=[*causes, *answer.causes])


def _governing(report: GuardReport, job: Ad) -> dict[str, Exclusion]:
    """By host."""
    by_host = defaultdict(list)
    for one in () if job.flag("NodeCheckTry") else report.in_force(time.time()):
        by_host[one.host].append(one)
    found = (governing(own, job.text("Owner")) for own in by_host.values())
    return {one.host: one for one in found if one}


def _kept_off(site: Site, job: Ad, report: GuardReport) -> KeptOff:
    if not (out := _governing(report, job)) or job.number("JobUniverse") in jobs.UNGUARDED:
        return KeptOff(report, [], is_starved=False)
    fits = f"{WHOLE_SLOT} && ({_as_if_idle(jobs.as_constraint(job))})"
    is_out = is_on_one_of("Name", out)
    names = (ad.text("Name") for ad in slot_ads(site, f"{fits} && {is_out}", ["Name"]))
    matched: Sequence[str] = sorted(
        {name.rpartition("@")[2].lower() for name in names} & out.keys()
    )
    is_starved = bool(matched) and not slot_ads(site, f"{fits} && !{is_out}", ["Name"], limit=1)
    return KeptOff(report, [out[host] for host in matched], is_starved)


def _as_if_idle(constraint: str) -> str:
    """A node that is only busy can run the job too."""
    return re.sub(_WHAT_IS_FREE, lambda m: m[1] or f"(TotalSlot{m[2]} ?: {m[2]})", constraint)
