"""What the lost jobs said, as far as the caller may read it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from nodecheck.condor.ad_attempts import attempt_in
from nodecheck.condor.attempts import Clue, ExecutePoint, JobAttempt
from nodecheck.condor.events import quotable
from nodecheck.condor.job_record import record_of
from nodecheck.gather.scheduler import Progress, gather
from nodecheck.model.facts import fact_in
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.model.text import last_words
from nodecheck.pool.outliers.suspect import Suspect, Trouble
from nodecheck.pool.queries import Site, ended_job_ads, job_ads
from nodecheck.system.files import read_tail

_MOST_SUSPECTS, _MOST_LOOKED_UP, _TRIES_OF_AN_OWNER, _MOST_OWNERS = 200, 5, 3, 3
_SECONDS, _CLOCK_SLACK_SECONDS = 10, 5


class Said(Record):
    job: str
    source: str  # stderr, stdout or htcondor
    words: str


class Witnesses(Record):
    attempts: list[JobAttempt]


class WithFiles(Record):
    attempts: list[JobAttempt]


class Printed(Record):
    said: list[list[Said]]  # by each of the witnesses


def ask_what_was_said(
    suspects: Sequence[Suspect], site: Site, lacks_paths: bool, waiting: Progress
) -> dict[ExecutePoint, list[Said]]:
    """For each suspect, the words of one job of each of its worst hit owners."""
    against = [(s.node, one) for s in suspects[:_MOST_SUSPECTS] for one in _witnesses_of(s)]
    witnesses = [one for _, one in against]
    is_local = not site.schedd
    if lacks_paths and is_local:
        facts = gather([WithFiles], [Witnesses(witnesses), site], _SECONDS, waiting)
        witnesses = fact_in(facts, WithFiles(witnesses)).attempts
    facts = gather([Printed] if is_local else [], [Witnesses(witnesses)], _SECONDS, waiting)
    printed = fact_in(facts, Printed([[] for _ in witnesses])).said
    best: dict[tuple[ExecutePoint, str], list[Said]] = {}
    for (node, one), in_its_files in zip(against, printed):
        said = [*in_its_files, Said(one.job, "htcondor", quotable(one.clue.words))]
        key = node, one.work.owner
        best[key] = max(best.get(key, []), [part for part in said if part.words], key=len)
    found: dict[ExecutePoint, list[Said]] = {}
    for (node, _), said in best.items():
        known = {one.words for one in found.setdefault(node, [])}
        found[node] += (one for one in said if one.words not in known)
    return found


def _witnesses_of(suspect: Suspect) -> Iterator[JobAttempt]:
    if suspect.trouble is not Trouble.SLOW:
        newest = [one.attempt for one in reversed(suspect.lost)]
        newest.sort(key=lambda one: not (one.clue.recorded or one.clue.words))
        for owner in list(suspect.owners)[:_MOST_OWNERS]:
            yield from [one for one in newest if one.work.owner == owner][:_TRIES_OF_AN_OWNER]


@probe(deadline=_SECONDS)
def find_their_files(witnesses: Witnesses, site: Site) -> WithFiles:
    """the schedd"""
    attempts = witnesses.attempts
    found = (replace(one, clue=_clue_of(one, site)) for one in attempts[:_MOST_LOOKED_UP])
    return WithFiles([*found, *attempts[_MOST_LOOKED_UP:]])


def _clue_of(logged: JobAttempt, site: Site) -> Clue:
    """An event log names no file. The job's ad does, if the log is of this schedd."""
    constraint = f"ClusterId == {logged.cluster} && ProcId == {logged.process}"
    for ad in job_ads(site, constraint) or ended_job_ads(site, constraint):
        own = attempt_in(record_of(ad), logged.ended)
        is_near = own and abs(own.began - logged.began) <= _CLOCK_SLACK_SECONDS
        if own and is_near and own.seat.node.host == logged.seat.node.host:
            return replace(own.clue, words=logged.clue.words)
    return logged.clue


@probe(deadline=_SECONDS)
def read_their_files(witnesses: Witnesses) -> Printed:
    """the jobs' output"""
    return Printed(
        [
            [Said(one.job, source, last_words(text)) for source, text in output_of(one)]
            for one in witnesses.attempts
        ]
    )


def output_of(attempt: JobAttempt) -> Iterator[tuple[str, str]]:
    """The name and the end of each stream. Call it only inside a probe."""
    clue = attempt.clue
    earliest, latest = attempt.began - _CLOCK_SLACK_SECONDS, clue.recorded + _CLOCK_SLACK_SECONDS
    for path, source in {clue.stdout: "stdout", clue.stderr: "stderr"}.items():
        with suppress(OSError, ValueError):
            if earliest <= os.stat(path).st_mtime <= latest:
                yield source, read_tail(path, 4096)
