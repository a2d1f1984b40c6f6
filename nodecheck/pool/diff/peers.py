"""Chooses the healthy nodes to compare a suspect with."""

from collections.abc import Callable

from nodecheck.condor.jobs import is_plain_name
from nodecheck.model.finding import Status
from nodecheck.pool.diff.evidence import JobEvidence
from nodecheck.pool.diff.wishes import Wishes
from nodecheck.pool.nodes import Node, Selection
from nodecheck.pool.siblings import distances_from

AskForNodes = Callable[[Selection], list[Node]]
_PEERS = 2


def peers_of(bad: str, wishes: Wishes, evidence: JobEvidence, ask: AskForNodes) -> dict[str, bool]:
    """Each with whether it is a sibling. Of those that are as alike, a free one comes first."""
    distances = distances_from(bad, ask(Selection(wants_builds=True)))
    free = {node.name for node in ask(Selection(constraint=_has_room(wishes), wants_builds=True))}
    able = ask(Selection(constraint=wishes.options.needs))
    healthy = {node.name for node in able if _is_healthy(node)} - evidence.doubtful - {bad}
    best = sorted(
        filter(is_plain_name, healthy & distances.keys()),
        key=lambda one: (distances[one], one not in free, -evidence.successes.get(one, 0), one),
    )
    return {name: not distances[name] for name in best[:_PEERS]}


def _has_room(wishes: Wishes) -> str:
    """A constraint on slots."""
    least = {"cpus": "1", "memory": "256", "gpus": "0"}
    asked = {name: wishes.commands.get(f"request_{name}", least[name]) for name in least}
    return 'State == "Unclaimed"' + "".join(f" && ({name} ?: 0) >= {asked[name]}" for name in asked)


def _is_healthy(node: Node) -> bool:
    verdict = node.verdict
    is_unfit = verdict and (verdict.status is Status.FAIL or verdict.context.closed)
    return node.listed and not node.drain and not is_unfit
