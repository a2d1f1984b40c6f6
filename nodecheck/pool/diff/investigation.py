"""The steps of `nodecheck diff`: hear the failed jobs, choose the good nodes, send the probes."""

import time
from contextlib import suppress

from nodecheck.model.facts import Unavailable
from nodecheck.model.record import replace
from nodecheck.model.text import listing
from nodecheck.pool.diff import Diff, conclude
from nodecheck.pool.diff.errand import errand_for
from nodecheck.pool.diff.evidence import evidence_on
from nodecheck.pool.diff.peers import AskForNodes, peers_of
from nodecheck.pool.diff.wishes import Wishes
from nodecheck.pool.health import ProgressLine
from nodecheck.pool.try_job import send

_READING_SECONDS, _PATIENCE_SECONDS = 20, 10


def investigate(
    bad: str, good: list[str], wishes: Wishes, end: float, ask: AskForNodes, line: ProgressLine
) -> Diff:
    """Raises Unavailable if there is no good node, or if the jobs cannot be submitted."""
    share = (end - time.monotonic()) / 4
    seconds = min(_READING_SECONDS, share)
    evidence = evidence_on(bad, wishes.like, seconds, line.reading, line.waiting)
    notes = [*wishes.notes, *evidence.notes]
    peers = dict.fromkeys(good, True) or peers_of(bad, wishes, evidence, ask)
    if not peers:
        raise Unavailable(f"no healthy node to compare with. Name one: nodecheck diff {bad} GOOD")
    if strangers := [name for name, is_a_sibling in peers.items() if not is_a_sibling]:
        notes.append(f"For lack of healthy siblings, another kind was taken: {listing(strangers)}")
    patience = round(min(_PATIENCE_SECONDS, max(3, share)))

    def compared(commands: dict[str, str]) -> Diff:
        errand = errand_for(evidence, commands, patience)
        visits = send(errand, [bad, *peers], end - time.monotonic(), line.awaiting_jobs)
        return conclude(visits, evidence.lines)

    found = compared(wishes.commands)
    if found.stops_the_probe and not found.leads and end - time.monotonic() > 2 * patience:
        # A node that cannot take on the user's account may still tell why.
        with suppress(Unavailable):
            if leads := compared(wishes.commands | {"run_as_owner": "false"}).leads:
                found = replace(found, leads=leads)
                notes.append("The differences are from a second probe, with run_as_owner = false")
    is_in_a_container = bool(wishes.options.image)
    return replace(found, notes=[*notes, *found.notes], is_in_a_container=is_in_a_container)
