"""Finds the nodes that fell silent under their jobs. That is seen, and needs no test of chance."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from nodecheck.condor.attempts import ExecutePoint, JobAttempt
from nodecheck.condor.job_outcome import JobOutcome
from nodecheck.pool.outliers.chance import Count
from nodecheck.pool.outliers.results import JobResult, Symptom
from nodecheck.pool.outliers.suspect import Suspect, Trouble

# The jobs of one outage are given up at different times, each when its lease has run out.
_ONE_OUTAGE_SECONDS = 3600


def find_vanished(attempts: Sequence[JobAttempt]) -> Iterator[Suspect]:
    """Not a glidein, which is meant to end; and none if most nodes fell silent together."""
    cut_off = defaultdict(list)
    for one in attempts:
        if one.outcome is JobOutcome.CUT_OFF and not one.seat.is_a_glidein:
            cut_off[one.seat.node].append(one)
    if not cut_off:
        return
    first_start: dict[ExecutePoint, int] = {}
    last_start: dict[ExecutePoint, int] = {}
    last_end: dict[ExecutePoint, int] = {}
    for one in attempts:
        node = one.seat.node
        first_start[node] = min(one.began, first_start.get(node, one.began))
        last_start[node] = max(one.began, last_start.get(node, 0))
        last_end[node] = max(one.ended, last_end.get(node, 0))
    silent_at = {node: max(one.ended for one in lost) for node, lost in cut_off.items()}
    for node, time in silent_at.items():
        if last_start[node] > time:
            continue
        earliest = time - _ONE_OUTAGE_SECONDS
        silent = sum(abs(other - time) <= _ONE_OUTAGE_SECONDS for other in silent_at.values())
        busy = sum(
            first_start[other] <= time and end >= earliest for other, end in last_end.items()
        )
        if 2 * silent <= busy:
            last = sorted((one for one in cut_off[node] if one.ended >= earliest), key=_start)
            lost = [JobResult(one, node, 0, Symptom.CUT_OFF) for one in last]
            yield Suspect(node, Trouble.VANISHED, lost, len(lost), Count(silent - 1, busy - 1))


def _start(attempt: JobAttempt) -> int:
    return attempt.began
