"""`nodecheck why`: gathers what is known of one job, and asks for the answer."""

import time
from collections.abc import Callable

from nodecheck.condor.ads import Ad
from nodecheck.gather.scheduler import Progress, gather
from nodecheck.model.facts import NoAnswer, NoFact, fact_in
from nodecheck.model.probe import fact_of
from nodecheck.model.request import Request
from nodecheck.pool.cause import Answer
from nodecheck.pool.explain import explain, worth_reaching
from nodecheck.pool.job import GridTrial, Job, JobId, Prospects
from nodecheck.pool.job_story import Past
from nodecheck.pool.past import Cluster, JobFiles, LastNode
from nodecheck.pool.reach import reach_all
from nodecheck.probes.condor.config import read_config


def explain_job(
    job_id: JobId,
    seconds: float,
    waiting: Progress = lambda _: None,
    connecting: Callable[[int, int], None] = lambda *_: None,
) -> tuple[Ad, Answer]:
    """Raises NoFact if the job cannot be found."""
    end = time.monotonic() + seconds
    wanted = [fact_of(read_config), Job, Prospects, GridTrial, JobFiles, LastNode, Cluster]
    facts = gather(wanted, [job_id, Request()], seconds, waiting)
    if isinstance(facts[Job], NoAnswer):
        raise NoFact(facts[Job])
    ad, node = facts[Job].ad, getattr(facts[LastNode], "node", None)
    past = Past(fact_in(facts, JobFiles()), node, time.time(), fact_in(facts, Cluster()))
    reaches = reach_all(worth_reaching(ad, facts[Prospects]), end - time.monotonic(), connecting)
    return ad, explain(ad, facts[Prospects], reaches, facts[GridTrial], past)
