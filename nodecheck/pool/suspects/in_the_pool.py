"""The suspects among the nodes that `pool` shows."""

import time
from collections.abc import Sequence

from nodecheck.gather.scheduler import Progress
from nodecheck.model.facts import Unavailable
from nodecheck.pool.cause import Cause
from nodecheck.pool.nodes import Node, Selection
from nodecheck.pool.notes import closure_of
from nodecheck.pool.selection import is_selected
from nodecheck.pool.suspects import USUAL_SPAN, inquire
from nodecheck.pool.suspects.from_schedd import read_schedd
from nodecheck.pool.suspects.reading import Counting
from nodecheck.pool.suspects.wording import as_cause

_READING_SECONDS = 30


def suspects_among(
    nodes: Sequence[Node],
    selection: Selection,
    seconds: float,
    counting: Counting,
    waiting: Progress,
) -> tuple[list[Cause], list[str]]:
    """With notes on what they share, and on what could not be read."""
    since, site = int(time.time() - USUAL_SPAN), selection.site
    try:
        reading = read_schedd(site, since, min(seconds, _READING_SECONDS), counting)
    except Unavailable as error:
        return [], [f"The nodes were not compared by their jobs, for want of a schedd: {error}"]
    inquiry = inquire(reading, site, True, waiting)
    shown = {node.name: node for node in nodes}

    def is_wanted(host: str) -> bool:
        if host in shown:
            return not closure_of(shown[host])  # someone is seeing to it
        return not selection.constraint and is_selected(host, selection.hosts)

    found = [one for one in inquiry.judgement.suspects if is_wanted(one.node.host)]
    shared = inquiry.shared if len(found) > 1 else ()
    return [as_cause(one, inquiry) for one in found], [*shared, *inquiry.notes]
