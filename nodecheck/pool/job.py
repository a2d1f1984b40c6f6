"""Gathers what can explain one job: its ad, the slots that it could use, and the sick nodes."""

import os
import re
from typing import NamedTuple, Optional

from nodecheck.condor.ads import Ad
from nodecheck.condor.knobs import Config
from nodecheck.engine.probe import NotApplicable, Target, probe
from nodecheck.engine.worker import become
from nodecheck.pool.nodes import ATTRIBUTES, Node, by_machine, node_from
from nodecheck.pool.queries import Site, agent_ads, job_ads, slot_ads
from nodecheck.probes.accounts import account_named
from nodecheck.probes.blahp import COMMANDS, Blahp, StatusAnswer, ask_status, find_blahp

IDLE, RUNNING, HELD = 1, 2, 5
GRID, PARALLEL, VM = 9, 11, 13
BLAHP_HOLD = "Error parsing classad or job not found"
MAX_SLOTS = 5000


class JobId(NamedTuple):
    cluster: int
    process: Optional[int]
    site: Site = Site()


class Job(NamedTuple):
    ad: Optional[Ad]


class Candidate(NamedTuple):
    node: Node
    gated: bool  # whether its START enforces the verdict
    dedicated_to: str = ""


class Prospects(NamedTuple):
    candidates: list[Candidate]  # nodes with a slot that meets the job's requirements
    others: list[Node]  # the machines that it names, and nodes with a failure
    named: list[str] = []
    complete: bool = True


class GridTrial(NamedTuple):
    blahp: Blahp
    answer: StatusAnswer


def is_waiting(job: Ad) -> bool:
    """A job that a node keeps losing is shown as running for part of the time."""
    begun = job.number("NumJobStarts") or job.flag("TransferringInput")
    return job.number("JobStatus") in ((IDLE,) if begun else (IDLE, RUNNING))


@probe(deadline=20)
def find_job(job_id: JobId) -> Job:
    """the schedd"""
    process = "" if job_id.process is None else f" && ProcId == {job_id.process}"
    # Of a whole cluster, a job that is stuck says the most.
    for state in (" && (JobStatus == 1 || JobStatus == 5)", ""):
        if ads := job_ads(job_id.site, f"ClusterId == {job_id.cluster}{process}{state}"):
            return Job(ads[0])
    return Job(None)


@probe(deadline=20)
def find_prospects(job_id: JobId, job: Job) -> Prospects:
    """the collector"""
    if not job.ad or not is_waiting(job.ad) or job.ad.number("JobUniverse") == GRID:
        raise NotApplicable("the job is not waiting for a slot")
    site, requirements = job_id.site, as_constraint(job.ad)
    wanted = (*ATTRIBUTES, "Start", "NodeCheckGate", "DedicatedScheduler")
    matching = slot_ads(site, f'SlotType =!= "Dynamic" && ({requirements})', wanted, MAX_SLOTS)
    agents = by_machine(agent_ads(site, "true", ATTRIBUTES))
    candidates = [
        Candidate(
            node_from(name, ad, agents.get(name)), _is_gated(ad), ad.text("DedicatedScheduler")
        )
        for name, ad in by_machine(matching).items()
    ]
    names = re.findall(
        r'(?i)\b(?:Machine|Name)\s*(?:==|=\?=|is)\s*"(?:[^"@]*@)?([\w.-]+)"', requirements
    )
    names += re.findall(r"[\w.-]+$", job.ad.text("RemoteHost"), re.ASCII)
    named = list(dict.fromkeys(name.lower() for name in names))
    notable = " || ".join(
        ['NodeCheckStatus =?= "fail"', *(f'Machine == "{name}"' for name in named)]
    )
    slots = by_machine(
        slot_ads(site, f'SlotType =!= "Dynamic" && ({notable})', ATTRIBUTES, MAX_SLOTS)
    )
    failing = (name for name, ad in agents.items() if ad.text("NodeCheckFailed") or name in named)
    rest = {*slots, *failing} - by_machine(matching).keys()
    others = [node_from(name, slots.get(name), agents.get(name)) for name in sorted(rest)]
    return Prospects(candidates, others, named, len(matching) < MAX_SLOTS)


def as_constraint(job: Ad) -> str:
    """The job's Requirements with its own attributes filled in, for the collector to evaluate."""

    def fill(expression: str, depth: int) -> str:
        def replace(token: re.Match[str]) -> str:
            scope, name = (token[1] or "").lower(), token[2]
            if not name or token[3]:  # a string, or a function's name
                return token[0]
            if scope == "target." or not (scope or job.has(name)):
                return name
            return f"({fill(job.expression(name), depth + 1)})" if depth < 16 else "undefined"

        words = r'"(?:[^"\\]|\\.)*"|(?<![\w.])((?i:my|target)\.)?([A-Za-z_]\w*)(\s*\()?'
        return re.sub(words, replace, expression)

    return fill(job.expression("Requirements"), 0)


def _is_gated(slot: Ad) -> bool:
    switched_off = re.match(
        r'true|stringListIMember\("(?i:false|f|no|n|off|0)"', slot.expression("NodeCheckGate")
    )
    return "nodecheck" in slot.expression("Start").lower() and not switched_off


def _as_the_owner(job: Job) -> Target:
    if not job.ad or BLAHP_HOLD not in job.ad.text("HoldReason"):
        raise NotApplicable("the blahp did not hold the job")
    return Target()


@probe(plan=_as_the_owner, deadline=20, imports=("configparser", "glob"))
def ask_the_blahp(job: Job, config: Config) -> GridTrial:
    """the blahp's status script"""
    ad = job.ad or Ad({})
    resource, batch_id = ad.text("GridResource").split(), ad.text("GridJobId").rpartition(" ")[2]
    if len(resource) > 2 and not resource[2].startswith("-"):
        raise NotApplicable(f"its blahp runs on {resource[2]}: run nodecheck --only batch there")
    if not re.fullmatch(rf"({'|'.join(COMMANDS)})/[\w./@\[\]-]+", batch_id):
        raise NotApplicable("the job has no PBS or Slurm id to ask about")
    if os.geteuid() == 0:
        if not (owner := account_named(ad.text("OsUser") or ad.text("Owner"))) or not owner.uid:
            raise NotApplicable("its owner has no account here")
        become(owner)
    blahp = find_blahp(config)
    return GridTrial(blahp, ask_status(blahp, batch_id))
