"""Adds to `why`'s answer what became of the job's like, and of its cluster. No I/O."""

from collections import Counter
from collections.abc import Sequence
from typing import Optional

from nodecheck.condor import jobs
from nodecheck.condor.ads import Ad
from nodecheck.condor.attempts import JobAttempt
from nodecheck.condor.job_outcome import JobOutcome
from nodecheck.model.finding import Status, worst
from nodecheck.model.record import replace
from nodecheck.model.text import count, listing
from nodecheck.pool.cause import Answer
from nodecheck.pool.outliers.results import SYMPTOMS
from nodecheck.pool.outliers.suspect import Suspect, Trouble
from nodecheck.pool.suspects import Inquiry, wording


def culprits_of(own: Sequence[JobAttempt], inquiry: Inquiry) -> list[Suspect]:
    """The suspects against which some of these attempts count."""
    keys = {one.key for one in own}
    suspects = inquiry.judgement.suspects
    return [one for one in suspects if any(lost.attempt.key in keys for lost in one.lost)]


def most_telling(cluster: Sequence[JobAttempt], inquiry: Inquiry) -> Optional[JobAttempt]:
    """The latest that a suspect lost, or else that was lost at all."""
    lost = _lost_of(cluster, inquiry)
    hosts = {one.node for one in culprits_of(cluster, inquiry)}
    return max(lost, key=lambda one: (one.seat.node in hosts, one.ended), default=None)


def with_culprits(answer: Answer, job: Ad, own: Sequence[JobAttempt], inquiry: Inquiry) -> Answer:
    if not (culprits := culprits_of(own, inquiry)):
        return answer
    where = listing((str(one.node) for one in culprits), 3)
    are_only_slow = all(one.trouble is Trouble.SLOW for one in culprits)
    blame = f"Suspect {where}, and not the job"
    if answer.status is Status.OK and not are_only_slow:
        blame = f"But {where} lost an attempt, as it has others that do well elsewhere"
    causes = [wording.as_cause(one, inquiry) for one in culprits]
    return replace(
        answer,
        status=worst([answer.status, Status.WARN if are_only_slow else Status.FAIL]),
        summary=f"{answer.summary}. {blame}",
        remedy=answer.remedy if job.number("JobStatus") == jobs.HELD else "",
        causes=[*causes, *answer.causes],
        avoid=wording.avoiding([one for one in culprits if one.goes_on]),
    )


def for_the_cluster(
    answer: Answer, job: Ad, cluster: Sequence[JobAttempt], inquiry: Inquiry
) -> Answer:
    """`answer` is about one of its jobs."""
    latest = {one.process: one for one in sorted(cluster, key=lambda one: one.began)}
    lost = _lost_of(cluster, inquiry)
    lost_keys = {one.key for one in lost}
    states = Counter("lost" if a.key in lost_keys else _state(a) for a in latest.values())
    tally = ", ".join(f"{number} {state}" for state, number in states.most_common())
    overview = f"of its {count(len(latest), 'job')} that came to a node: {tally}"
    if lost:
        nodes = Counter(str(one.seat.node) for one in lost).most_common()
        overview += f". Attempts were lost on {listing((f'{h} ({n})' for h, n in nodes), 3)}"
    status = worst([answer.status, Status.WARN if states["lost"] else Status.OK])
    summary = f"{overview}. Job {jobs.id_of(job)}: {answer.summary}"
    return replace(answer, status=status, summary=summary)


def _state(attempt: JobAttempt) -> str:
    words = {JobOutcome.UNDER_WAY: "running", JobOutcome.SUCCEEDED: "succeeded"}
    return words.get(attempt.outcome, "stopped")


def _lost_of(attempts: Sequence[JobAttempt], inquiry: Inquiry) -> list[JobAttempt]:
    """With those that only their like show to be lost: hung, or done in no time."""
    losing = (one for one in inquiry.judgement.suspects if one.trouble is not Trouble.SLOW)
    keys = {lost.attempt.key for one in losing for lost in one.lost}
    plain = SYMPTOMS.keys() - {JobOutcome.REFUSED}
    return [one for one in attempts if one.outcome in plain or one.key in keys]
