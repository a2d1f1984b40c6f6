"""`nodecheck why`: gathers what is known of one job, and asks for the answer."""

import time
from collections.abc import Callable

from nodecheck.condor import jobs
from nodecheck.condor.ads import Ad
from nodecheck.condor.jobs import id_of
from nodecheck.gather.scheduler import Progress, gather
from nodecheck.model.facts import NoAnswer, NoFact, Unavailable, fact_in
from nodecheck.model.finding import Status
from nodecheck.model.probe import fact_of
from nodecheck.model.record import replace
from nodecheck.model.request import Request
from nodecheck.pool.among_its_like import for_the_cluster, most_telling, with_culprits
from nodecheck.pool.cause import Answer
from nodecheck.pool.explain import explain, worth_reaching
from nodecheck.pool.gone import with_the_silent_gone
from nodecheck.pool.guard.exclusions import EXCLUDED
from nodecheck.pool.guard.kept_off import KeptOff, with_the_guards_part
from nodecheck.pool.job import GridTrial, Job, JobId, Prospects
from nodecheck.pool.job_story import Past
from nodecheck.pool.past import JobFiles, LastNode
from nodecheck.pool.reach import reach_all
from nodecheck.pool.suspects import USUAL_SPAN, inquire
from nodecheck.pool.suspects.from_schedd import read_schedd
from nodecheck.probes.condor.config import read_config

_READING_SECONDS = 20


def ask_why(
    job_id: JobId, seconds: float, waiting: Progress, connecting: Callable[[int, int], None]
) -> tuple[str, str, Answer]:
    """What it speaks of, the job that it explains, and the answer. Raises NoFact."""
    end = time.monotonic() + seconds
    ad, answer = explain_job(job_id, seconds, waiting, connecting)
    subject = f"Job {id_of(ad)}"
    if job_id.process is not None and not (ad.has("RemoteHost") or ad.has("LastRemoteHost")):
        return subject, id_of(ad), answer
    now, left = time.time(), min(_READING_SECONDS, (end - time.monotonic()) / 2)
    since = min(ad.number("QDate") or now, (ad.number("EnteredCurrentStatus") or now) - USUAL_SPAN)
    try:
        reading = read_schedd(job_id.site, int(since), left, lambda *_: None)
    except Unavailable:
        return subject, id_of(ad), answer
    inquiry = inquire(reading, job_id.site, True, waiting)
    own = [one for one in reading.attempts if one.cluster == job_id.cluster]
    if job_id.process is not None or all(one.job == id_of(ad) for one in own):
        own = [one for one in own if one.job == id_of(ad)]
        return subject, id_of(ad), with_culprits(answer, ad, own, inquiry)
    if answer.status is not Status.FAIL and (telling := most_telling(own, inquiry)):
        other = replace(job_id, process=telling.process)
        of_those_that_wait = [one for one in answer.causes if one.id == EXCLUDED]
        ad, answer = explain_job(other, max(1, end - time.monotonic()), waiting, connecting)
        new = (one for one in of_those_that_wait if one not in answer.causes)
        answer = replace(answer, causes=[*answer.causes, *new])
    answer = for_the_cluster(with_culprits(answer, ad, own, inquiry), ad, own, inquiry)
    return f"Cluster {job_id.cluster}", id_of(ad), answer


def explain_job(
    job_id: JobId,
    seconds: float,
    waiting: Progress = lambda _: None,
    connecting: Callable[[int, int], None] = lambda *_: None,
) -> tuple[Ad, Answer]:
    """By that job alone. Raises NoFact if it cannot be found."""
    end = time.monotonic() + seconds
    wanted = [fact_of(read_config), Job, Prospects, GridTrial, JobFiles, LastNode, KeptOff]
    facts = gather(wanted, [job_id, job_id.site, Request()], seconds, waiting)
    if isinstance(facts[Job], NoAnswer):
        raise NoFact(facts[Job])
    ad, node = facts[Job].ad, getattr(facts[LastNode], "node", None)
    if node and ad.number("JobStatus") in jobs.ON_A_NODE:
        (node,) = with_the_silent_gone([node], end - time.monotonic(), connecting)
    past = Past(fact_in(facts, JobFiles()), node, time.time())
    reaches = reach_all(worth_reaching(ad, facts[Prospects]), end - time.monotonic(), connecting)
    answer = explain(ad, facts[Prospects], reaches, facts[GridTrial], past)
    kept_off = facts[KeptOff]
    return ad, with_the_guards_part(answer, kept_off) if isinstance(kept_off, KeptOff) else answer
