"""What the schedd knows of the suspect's failed jobs, and of where their like do well."""

import os
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Optional

from nodecheck.condor.ad_attempts import attempt_in
from nodecheck.condor.ads import Ad
from nodecheck.condor.attempts import JobAttempt
from nodecheck.condor.events import quotable
from nodecheck.condor.job_record import record_of
from nodecheck.gather.scheduler import Progress, gather
from nodecheck.model.facts import Unavailable, fact_in
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.model.text import ending, one_line, without_secrets
from nodecheck.pool.diff.mentions import Testimony
from nodecheck.pool.job import Job, JobId
from nodecheck.pool.outliers import judge
from nodecheck.pool.outliers.results import SYMPTOMS
from nodecheck.pool.queries import Site
from nodecheck.pool.suspects import USUAL_SPAN
from nodecheck.pool.suspects.from_schedd import read_schedd
from nodecheck.pool.suspects.last_words import Witnesses, output_of
from nodecheck.pool.suspects.reading import Counting
from nodecheck.system.accounts import name_of_account
from nodecheck.system.files import read_head

_MOST_OF_A_KIND, _MOST_WITNESSES, _MOST_LINES = 2, 12, 20
_SECONDS, _SCRIPT_BYTES = 10, 2**16


class JobEvidence(Record):
    lines: list[Testimony]  # the most telling first
    successes: dict[str, int]  # of jobs like the failed ones, by host
    doubtful: set[str]  # hosts that are suspects too, or lose such jobs
    notes: list[str]
    script: str = ""  # of one failed job, with its arguments; it is never shown
    owners: Sequence[str] = ()  # the caller, and those of the failed jobs


class JobScript(Record):
    text: str


class Testimonies(Record):
    lines: list[Testimony]


def evidence_on(
    host: str, like: Optional[Ad], seconds: float, counting: Counting, waiting: Progress
) -> JobEvidence:
    try:
        reading = read_schedd(Site(), int(time.time() - USUAL_SPAN), seconds, counting)
        attempts, notes = reading.attempts, []
    except Unavailable as error:
        attempts, notes = [], [f"The failed jobs were not read: {error}"]
    suspects = judge(attempts).suspects
    blamed = [lost.attempt for one in suspects if one.node.host == host for lost in one.lost]
    here = [one for one in attempts if one.seat.node.host == host and one.outcome in SYMPTOMS]
    own = attempt_in(record_of(like), int(time.time())) if like else None
    if own:
        lost = [own, *(one for one in here if one.work == own.work)]
    else:
        lost = sorted(blamed or here, key=lambda one: one.began, reverse=True)
    witnesses = list(_a_few_of_each_kind(lost))[:_MOST_WITNESSES]
    jobs = [Job(like)] if like else [JobId(one.cluster, one.process) for one in witnesses[:1]]
    wanted = [Testimonies, JobScript] if jobs else []
    facts = gather(wanted, [Witnesses(witnesses), *jobs], _SECONDS, waiting)
    lines = [*fact_in(facts, Testimonies([])).lines, *_htcondors_words(witnesses)]
    works = {one.work for one in lost}
    alike = [one for one in attempts if one.work in works]
    successes = Counter(one.seat.node.host for one in alike if one.has_succeeded)
    losses = Counter(one.seat.node.host for one in alike if one.outcome in SYMPTOMS)
    doubtful = {*(losses - successes), *(one.node.host for one in suspects if one.goes_on)}
    script = fact_in(facts, JobScript("")).text
    owners = {name_of_account(os.geteuid()), *(one.work.owner for one in witnesses)}
    return JobEvidence(lines, successes, doubtful, notes, script, sorted(owners))


def _a_few_of_each_kind(lost: Sequence[JobAttempt]) -> Iterator[JobAttempt]:
    seen: Counter[object] = Counter()
    for one in lost:
        kind = one.work, one.outcome, one.clue.status, bool(one.clue.recorded)
        seen[kind] += 1
        if seen[kind] <= _MOST_OF_A_KIND:
            yield one


@probe(deadline=_SECONDS)
def read_testimonies(witnesses: Witnesses) -> Testimonies:
    """the jobs' output"""
    return Testimonies(
        [
            Testimony(attempt.job, source, one_line(without_secrets(line), 500))
            for attempt in witnesses.attempts
            for source, text in sorted(output_of(attempt))  # stderr first
            for line in [one for one in text.splitlines() if one.strip()][: -_MOST_LINES - 1 : -1]
        ]
    )


@probe(deadline=_SECONDS)
def read_job_script(job: Job) -> JobScript:
    """the job's script"""
    program = os.path.join(job.ad.text("Iwd"), job.ad.text("Cmd"))
    head = read_head(program, _SCRIPT_BYTES) if os.path.isfile(program) else ""
    code = re.sub(r"(?m)^\s*#(?!!).*", "", head) if head.startswith("#!") else ""
    return JobScript(f"{job.ad.text('Arguments')} {job.ad.text('Args')}\n{code}")


def _htcondors_words(witnesses: Sequence[JobAttempt]) -> Iterator[Testimony]:
    for one in witnesses:
        status = one.clue.status
        for words in filter(None, (quotable(one.clue.words), ending(status) if status else "")):
            yield Testimony(one.job, "htcondor", words)
