"""A suspect in words, for `suspects`, `pool` and `why` alike. No I/O but the clock."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from nodecheck.condor.attempts import EVERY_HOST, SITE_ATTRIBUTES, ExecutePoint
from nodecheck.condor.jobs import is_plain_name
from nodecheck.model.finding import Status
from nodecheck.model.text import advice, count, duration, ending, listing, shell
from nodecheck.outputs.sentences import since
from nodecheck.pool.cause import Cause
from nodecheck.pool.job_story import advice_to_compare
from nodecheck.pool.nodes import Node
from nodecheck.pool.outliers.results import JobResult, Symptom
from nodecheck.pool.outliers.suspect import Suspect, Trouble
from nodecheck.pool.suspects import Inquiry

SUSPECT = "pool.suspect"
_WAYS = {
    Symptom.FAILED: "failed",
    Symptom.HELD: "held",
    Symptom.NOT_STARTED: "thrown back before the start",
    Symptom.LOST: "lost after the start",
    Symptom.CUT_OFF: "out of contact",
    Symptom.INSTANT: "exit status 0 in no time",
    Symptom.HUNG: "hung",
    Symptom.SLOW: "slow",
}
SOURCES = {"stdout": "on stdout", "stderr": "on stderr", "htcondor": "through HTCondor"}
_MOST_JOBS = 8


def status_of(suspect: Suspect) -> Status:
    return Status.FAIL if suspect.goes_on and suspect.trouble is not Trouble.SLOW else Status.WARN


def headline(suspect: Suspect) -> str:
    if suspect.trouble is Trouble.VANISHED:
        return f"{suspect.node} vanished under its jobs"
    if suspect.trouble is Trouble.SLOW:
        takes = "takes" if suspect.goes_on else "took"
        return f"{suspect.node} {takes} {suspect.slowdown:.0f} times as long over jobs as its like"
    return f"{suspect.node} {'loses' if suspect.goes_on else 'lost'} jobs that do well elsewhere"


def counts(suspect: Suspect) -> str:
    lost, elsewhere = len(suspect.lost), suspect.elsewhere
    if suspect.trouble is Trouble.VANISHED:
        others = f"{elsewhere.lost} of {count(elsewhere.tried, 'other busy node')}"
        return f"contact with {count(lost, 'job')} was lost; {others} fell silent too"
    fate = "slow" if suspect.trouble is Trouble.SLOW else "lost"
    theirs = f"{elsewhere.lost} of {elsewhere.tried} on other nodes"
    return f"{lost} of {suspect.tried} attempts were {fate} there, and {theirs}"


def summary_of(suspect: Suspect) -> str:
    return f"{headline(suspect)}: {counts(suspect)}"


def ways_of(lost: Sequence[JobResult]) -> dict[str, int]:
    """How the attempts were lost, the commonest way first."""

    def way(one: JobResult) -> str:
        words, status = _WAYS[one.symptom or Symptom.FAILED], one.attempt.clue.status
        if not status:
            return words
        return (
            ending(status) if one.symptom is Symptom.FAILED else f"{words} after {ending(status)}"
        )

    return dict(Counter(map(way, lost)).most_common())


def jobs_in(lost: Sequence[JobResult]) -> list[str]:
    return list(dict.fromkeys(one.attempt.job for one in lost))


def evidence(suspect: Suspect, inquiry: Inquiry, verbose: bool = False) -> Iterator[str]:
    """A line for each part of it."""
    now = time.time()
    yield f"How: {_tally(ways_of(suspect.lost))}. Whose: {_tally(suspect.owners)}"
    last = f"the last was {duration(max(1, now - suspect.last))} ago"
    state = "It seems to go on" if suspect.goes_on else "It seems to be over"
    yield f"Since {since(suspect.since, now)}. {state}; {last}"
    if suspect.card:
        yield f"They had the card {suspect.card}. Jobs on its other cards did well"
    for said in inquiry.said.get(suspect.node, ()):
        yield f"Job {said.job}, {SOURCES[said.source]}: {said.words}"
    if verdict := verdict_of(suspect, inquiry):
        yield f"The node: {verdict}"
    jobs = jobs_in(suspect.lost)
    yield f"Jobs: {listing(jobs, len(jobs) if verbose else _MOST_JOBS)}"


def _tally(numbers: dict[str, int]) -> str:
    return listing((f"{name} ({number})" for name, number in numbers.items()), 4)


def verdict_of(suspect: Suspect, inquiry: Inquiry) -> str:
    """Empty if the collector was not heard."""
    if not (node := inquiry.nodes.get(suspect.node.host)):
        is_known_to_be_absent = inquiry.knows_the_pool and suspect.node.host != EVERY_HOST
        return "the collector does not list it" if is_known_to_be_absent else ""
    if not (verdict := node.verdict):
        return "nodecheck does not run there"
    if verdict.expired:
        return "its verdict has expired"
    if closed := verdict.context.closed:
        return f"it is closed {closed.words}"
    if verdict.status is Status.OK:
        return "its verdict is ok, so no check knows this fault"
    return f"its verdict is {verdict.status.value}: {verdict.check}: {verdict.summary}"


def avoiding(suspects: Sequence[Suspect]) -> str:
    """A line for a submit file, which adds to the requirements that stand before it."""
    tests = dict.fromkeys(test for one in suspects for test in _tests_against(one.node))
    return f"requirements = ($(requirements:true)) && {' && '.join(tests)}" if tests else ""


def _tests_against(node: ExecutePoint) -> list[str]:
    if node.host == EVERY_HOST and re.fullmatch(r"[\w. -]+", node.site, re.ASCII):
        return [f'{name} =!= "{node.site}"' for name in SITE_ATTRIBUTES]
    return [f'Machine != "{node.host}"'] if is_plain_name(node.host) else []


def remedy(suspect: Suspect, inquiry: Inquiry) -> str:
    host, rest = suspect.node.host, _what_to_do(suspect, inquiry)
    is_listed = host in inquiry.nodes and inquiry.nodes[host].listed
    can_be_probed = suspect.goes_on and suspect.trouble is not Trouble.VANISHED and is_listed
    if not can_be_probed or not is_plain_name(host):
        return rest
    return f"{advice_to_compare(host, suspect.lost[-1].attempt.job)}\n{rest}"


def _what_to_do(suspect: Suspect, inquiry: Inquiry) -> str:
    host, node = suspect.node.host, inquiry.nodes.get(suspect.node.host)
    if suspect.lost[0].attempt.seat.is_a_glidein:
        return advice(f"Send this to the admins of {suspect.node.site or host}")
    if suspect.trouble is Trouble.VANISHED:
        return advice(f"See whether {host} has power and a network")
    if not suspect.goes_on:
        return advice(f"Ask what changed on {host} at that time")
    if suspect.trouble is Trouble.SLOW:
        return advice(f"See what else runs on {host}, and whether it is throttled", "top")
    note = f"To keep jobs away while you look, run on {host}"
    if not node or not node.verdict:
        return advice(note, "condor_off -peaceful -startd")
    if suspect.card:
        return advice(note, shell("nodecheck gpu offline {}", suspect.card))
    return advice(note, 'nodecheck close --reason "jobs fail only here"')


def as_cause(suspect: Suspect, inquiry: Inquiry) -> Cause:
    node = inquiry.nodes.get(suspect.node.host) or Node(str(suspect.node), listed=False)
    return Cause(
        SUSPECT,
        status_of(suspect),
        summary_of(suspect),
        remedy(suspect, inquiry),
        nodes=[node],
        code=suspect.trouble.value,
        details=list(evidence(suspect, inquiry)),
    )
