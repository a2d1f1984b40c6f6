"""Finds the nodes that are gone: silent while their ad lasts, and then known only from before."""

import time
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence

from nodecheck.condor.attempts import JobAttempt
from nodecheck.model.record import Record, replace
from nodecheck.pool.nodes import Node, Selection
from nodecheck.pool.reach import Reachability, reach_all
from nodecheck.pool.selection import is_selected
from nodecheck.store import SEEN_NODES

_REMEMBERED_SECONDS = 3 * 86400


class SeenNodes(Record):
    """Stored. By name: when each was last heard from, and whether it had by then fallen silent."""

    nodes: Mapping[str, tuple[int, bool]] = {}


def with_the_silent_gone(
    nodes: Sequence[Node], seconds: float, connecting: Callable[[int, int], None]
) -> list[Node]:
    """An ad is also overdue where updates are lost or a clock is wrong, so each is tried."""
    now = time.time()
    overdue = [node for node in nodes if node.listed and node.missed_updates(now)]
    reaches = reach_all(overdue, seconds, connecting) if overdue else {}

    def is_gone(node: Node) -> bool:
        if not (reach := reaches.get(node.name)) or reach.outcome is Reachability.REACHED:
            return False
        return reach.outcome is not Reachability.INCONCLUSIVE or node.missed_updates(now) > 1

    return [
        replace(node, is_gone=True, fell_silent=True) if is_gone(node) else node for node in nodes
    ]


def with_the_forgotten(
    nodes: Sequence[Node], attempts: Iterable[JobAttempt], selection: Selection
) -> list[Node]:
    """Adds those that an earlier `pool` saw, or that ran jobs. A glidein is meant to end."""
    if selection.constraint:
        return list(nodes)
    site, listed = selection.site, {node.name: node for node in nodes if node.heard or node.verdict}
    seen = _remember(listed.values(), site.collector)
    for one in attempts if site.schedd or not site.collector else ():
        if not (one.seat.is_a_glidein or one.seat.is_flocked):
            heard, fell_silent = seen.get(one.seat.node.host, (0, False))
            seen[one.seat.node.host] = max(heard, one.began), fell_silent
    gone = {
        name: Node(name, listed=False, heard=heard, is_gone=True, fell_silent=fell_silent)
        for name, (heard, fell_silent) in seen.items()
        if name not in listed and is_selected(name, selection.hosts)
    }
    names = {part for name in gone for part in (name, name.partition(".")[0])}
    kept = (node for node in nodes if node.name in listed or node.name.lower() not in names)
    return [*kept, *gone.values()]


def _remember(nodes: Iterable[Node], collector: str) -> dict[str, tuple[int, bool]]:
    """A node that an admin has closed may be switched off, and is not missed."""
    record, oldest = SEEN_NODES.of(f"{zlib.crc32(collector.encode()):08x}"), time.time()
    oldest -= _REMEMBERED_SECONDS
    seen = {name: one for name, one in record.load(SeenNodes).nodes.items() if one[0] > oldest}
    for node in nodes:
        seen[node.name] = node.heard, node.fell_silent
        if node.is_a_glidein or (node.verdict and node.verdict.context.closed):
            del seen[node.name]
    record.save(SeenNodes(seen))
    return seen
