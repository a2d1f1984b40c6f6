"""`nodecheck suspects`: reads attempts, has them judged, and gathers what a person needs beside."""

import gc
import time
from collections.abc import Callable, Mapping
from typing import Optional

from nodecheck.condor.attempts import EVERY_HOST, ExecutePoint
from nodecheck.gather.scheduler import Progress, gather
from nodecheck.model.facts import fact_in
from nodecheck.model.record import Record, replace
from nodecheck.pool.nodes import Node, Nodes, Selection
from nodecheck.pool.outliers import judge
from nodecheck.pool.outliers.comparison import Judgement
from nodecheck.pool.outliers.suspect import Suspect
from nodecheck.pool.queries import Site
from nodecheck.pool.suspects.last_words import Said, ask_what_was_said
from nodecheck.pool.suspects.reading import Reading
from nodecheck.pool.suspects.traits import kind_of, shared_by

USUAL_SPAN = 86400
_LOOK_UP_SECONDS = 20
_FOUND_WITHIN_SECONDS = 60
_MOST_NAMED = 100  # of the hosts in one question to the collector


class Inquiry(Record):
    """All that is told of the suspects."""

    judgement: Judgement
    attempts: int
    since: int  # the start of the first
    notes: tuple[str, ...]  # on what could not be read
    nodes: Mapping[str, Node] = {}  # by host, of the suspects that the collector knows
    knows_the_pool: bool = False
    said: Mapping[ExecutePoint, list[Said]] = {}
    shared: tuple[str, ...] = ()  # what the suspects have, and the other nodes lack


def inquire(
    reading: Reading,
    site: Site,
    asks_the_pool: bool,
    waiting: Progress,
    comparing: Callable[[int], None] = lambda _: None,
) -> Inquiry:
    """Without `asks_the_pool`, it goes by the attempts and their files alone."""

    def ask(selection: Selection) -> dict[str, Node]:
        facts = gather([Nodes] if asks_the_pool else [], [selection], _LOOK_UP_SECONDS, waiting)
        return {node.name: node for node in fact_in(facts, Nodes([])).nodes}

    attempts = reading.attempts
    is_spread = any(one.seat.node != attempts[0].seat.node for one in attempts)
    builds = ask(Selection(site, wants_builds=True)) if is_spread else {}
    comparing(len(attempts))
    gc.disable()  # the judge makes no cycles, and the search for them takes a third of its time
    judgement = judge(attempts, {name: kind_of(node) for name, node in builds.items()})
    gc.enable()
    since = min((one.began for one in attempts), default=int(time.time()))
    inquiry = Inquiry(judgement, len(attempts), since, reading.notes, knows_the_pool=bool(builds))
    if not judgement.suspects:
        return inquiry
    hosts = tuple(one.node.host for one in judgement.suspects if one.node.host != EVERY_HOST)
    asked = Selection(site, hosts=hosts if len(hosts) <= _MOST_NAMED else ())
    lacks_paths = asks_the_pool and reading.is_of_logs
    nodes = ask(asked) if builds and hosts else {}
    suspects = [_unless_repaired(one, nodes.get(one.node.host)) for one in judgement.suspects]
    return replace(
        inquiry,
        judgement=replace(judgement, suspects=suspects),
        nodes=nodes,
        said=ask_what_was_said(judgement.suspects, site, lacks_paths, waiting),
        shared=tuple(shared_by(judgement, attempts, builds)),
    )


def _unless_repaired(suspect: Suspect, node: Optional[Node]) -> Suspect:
    """The node may itself have found the fault that lost the last job, and then seen it end."""
    past = node.verdict.context.recovered if node and node.verdict else None
    is_over = past and past.began - _FOUND_WITHIN_SECONDS <= suspect.last <= past.ended
    return replace(suspect, goes_on=False) if is_over else suspect
