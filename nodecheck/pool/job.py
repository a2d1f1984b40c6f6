"""Gathers what can explain one job: its ad, the slots that it could use, and the sick nodes."""

import os
import re
from functools import cache
from typing import Optional

from nodecheck.condor import jobs
from nodecheck.condor.ads import Ad
from nodecheck.condor.dropin import DISK_LIMIT, GATE, gate_in
from nodecheck.condor.job_classes import REFUSED_AS
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import NotApplicable
from nodecheck.model.kinds import SPECIAL_KINDS, kinds_of
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.pool.nodes import ATTRIBUTES, WHOLE_SLOT, Node, by_machine, node_from
from nodecheck.pool.queries import Site, agent_ads, ended_job_ads, job_ads, slot_ads
from nodecheck.probes.condor.blahp import COMMANDS, Blahp, StatusAnswer, ask_status, find_blahp
from nodecheck.system.accounts import account_named, become

MAX_SLOTS = 5000
_OF_A_CANDIDATE = ("Start", "Requirements", GATE, "DedicatedScheduler", DISK_LIMIT, REFUSED_AS)


class JobId(Record):
    cluster: int
    process: Optional[int]
    site: Site = Site()


class Job(Record):
    ad: Ad


class Candidate(Record):
    node: Node
    gated: bool  # whether its START enforces the verdict
    dedicated_to: str = ""
    disk_limit_kib: float = 0
    refuses_as: tuple[str, ...] = ()  # the job's classes, of those that the node blocks


class Prospects(Record):
    candidates: list[Candidate]  # nodes with a slot that meets the job's requirements
    others: list[Node] = []  # the machines that it names, and nodes with a failure
    equipped: bool = True  # whether any working node, free or busy, runs jobs of its kind
    complete: bool = True  # whether there are no more candidates


class GridTrial(Record):
    blahp: Blahp
    answer: StatusAnswer


@probe(deadline=20)
def find_job(job_id: JobId) -> Job:
    """the schedd"""
    process = "" if job_id.process is None else f" && ProcId == {job_id.process}"
    # Of a whole cluster, a job that is stuck says the most.
    for state in (f" && (JobStatus == {jobs.IDLE} || JobStatus == {jobs.HELD})", ""):
        if ads := job_ads(job_id.site, f"ClusterId == {job_id.cluster}{process}{state}"):
            return Job(ads[0])
    if ads := ended_job_ads(job_id.site, f"ClusterId == {job_id.cluster}{process}"):
        return Job(ads[0])
    raise NotApplicable("it is neither in the queue nor in the history")


@probe(deadline=20)
def find_prospects(job_id: JobId, job: Job) -> Prospects:
    """the collector"""
    if not jobs.is_waiting(job.ad) or job.ad.number("JobUniverse") == jobs.GRID:
        raise NotApplicable("the job is not waiting for a slot")

    def slots(constraint: str, limit: int = MAX_SLOTS) -> list[Ad]:
        wanted = (*ATTRIBUTES, *_OF_A_CANDIDATE)
        return slot_ads(job_id.site, f"{WHOLE_SLOT} && ({constraint})", wanted, limit)

    @cache
    def classes_of(refusal: str) -> tuple[str, ...]:
        return jobs.classes_of(job.ad, refusal)

    agents = by_machine(agent_ads(job_id.site, "true", ATTRIBUTES))
    if matching := slots(jobs.as_constraint(job.ad)):
        candidates = [
            Candidate(
                node_from(name, ad, agents.get(name)),
                gate_in(ad.expression).is_enforced,
                ad.text("DedicatedScheduler"),
                ad.number(DISK_LIMIT) or 0,
                classes_of(ad.expression(REFUSED_AS)),
            )
            for name, ad in by_machine(matching).items()
        ]
        return Prospects(candidates, complete=len(matching) < MAX_SLOTS)

    named = jobs.machines_named_by(job.ad)
    tests = ['NodeCheckStatus =?= "fail"', *(f'Machine == "{name}"' for name in named)]
    notable = by_machine(slots(" || ".join(tests)))
    failing = (name for name, ad in agents.items() if ad.text("NodeCheckFailed") or name in named)
    others = [node_from(n, notable.get(n), agents.get(n)) for n in sorted({*notable, *failing})]
    special = (SPECIAL_KINDS[name] for name in sorted(kinds_of(job.ad) - {"all"}))
    needs = " && ".join(f"{one.equipment} && {one.switch} =!= false" for one in special) or "true"
    return Prospects([], others, equipped=bool(slots(needs, limit=1)))


def _if_the_blahp_held_it(job: Job) -> Target:
    if jobs.BLAHP_HOLD not in job.ad.text("HoldReason"):
        raise NotApplicable("the blahp did not hold the job")
    return Target()


@probe(plan=_if_the_blahp_held_it, deadline=20, imports=("configparser", "glob"))
def ask_the_blahp(job: Job, config: Config) -> GridTrial:
    """the blahp's status script"""
    remote = next(iter(job.ad.text("GridResource").split()[2:]), "-")
    if not remote.startswith("-"):
        raise NotApplicable(f"its blahp runs on {remote}: run nodecheck --only batch there")
    batch_id = job.ad.text("GridJobId").rpartition(" ")[2]
    if not re.fullmatch(rf"({'|'.join(COMMANDS)})/[\w./@\[\]-]+", batch_id):
        raise NotApplicable("the job has no PBS or Slurm id to ask about")
    if os.geteuid() == 0:
        owner = account_named(job.ad.text("OsUser") or job.ad.text("Owner"))
        if not owner or owner.uid == 0:
            raise NotApplicable("its owner has no account here")
        become(owner)
    blahp = find_blahp(config)
    return GridTrial(blahp, ask_status(blahp, batch_id))
