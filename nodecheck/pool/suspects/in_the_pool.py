"""The suspects among the nodes that `pool` shows."""

from collections.abc import Sequence

from nodecheck.condor.attempts import JobAttempt
from nodecheck.gather.scheduler import Progress
from nodecheck.model.facts import Unavailable
from nodecheck.model.record import Record
from nodecheck.pool.cause import Cause
from nodecheck.pool.nodes import Node, Selection
from nodecheck.pool.notes import closure_of
from nodecheck.pool.outliers.suspect import Suspect
from nodecheck.pool.selection import is_selected
from nodecheck.pool.suspects import inquire
from nodecheck.pool.suspects.from_schedd import read_schedd
from nodecheck.pool.suspects.reading import Counting
from nodecheck.pool.suspects.wording import as_cause

_READING_SECONDS = 30


class JobsVerdict(Record):
    notes: list[str]  # on what the suspects share, and on what could not be read
    attempts: Sequence[JobAttempt] = ()
    suspects: Sequence[Suspect] = ()
    causes: Sequence[Cause] = ()


def suspects_among(
    nodes: Sequence[Node],
    selection: Selection,
    since: int,
    seconds: float,
    counting: Counting,
    waiting: Progress,
) -> JobsVerdict:
    site = selection.site
    try:
        reading = read_schedd(site, since, min(seconds, _READING_SECONDS), counting)
    except Unavailable as error:
        how = "For that, run this on an access point, or name one with --schedd"
        return JobsVerdict([f"The nodes were not compared by their jobs. {how} ({error})"])
    inquiry = inquire(reading, site, True, waiting)
    shown = {node.name: node for node in nodes}

    def is_wanted(host: str) -> bool:
        if host in shown:
            return not closure_of(shown[host])  # someone is seeing to it
        return not selection.constraint and is_selected(host, selection.hosts)

    found = [one for one in inquiry.judgement.suspects if is_wanted(one.node.host)]
    shared = inquiry.shared if len(found) > 1 else ()
    causes = [as_cause(one, inquiry) for one in found]
    return JobsVerdict([*shared, *inquiry.notes], reading.attempts, found, causes)
