"""Holds each node's results against those of the other nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter

from nodecheck.condor.attempts import ExecutePoint
from nodecheck.model.record import Record, replace
from nodecheck.pool.outliers.baseline import Baseline
from nodecheck.pool.outliers.chance import (
    Count,
    could_be_an_outlier,
    count_by_group,
    is_an_outlier,
)
from nodecheck.pool.outliers.repeats import ByNode, find_repeats
from nodecheck.pool.outliers.results import (
    JobResult,
)
from nodecheck.pool.outliers.suspect import Suspect, Trouble, describe, slowdown_of


class Judgement(Record):
    suspects: list[Suspect]  # worst first
    compared: Collection[ExecutePoint]  # the nodes that ran jobs whose like ran elsewhere
    is_conclusive: bool  # there was enough to find a node that loses every job
    unsettled: Sequence[list[JobResult]]  # losses in a row, which may be the node's or the jobs'


def false_alarms(nodes: int) -> float:
    """How often a test may name any healthy node. Few nodes give few jobs, so theirs is laxer."""
    return min(max(0.01, 0.15 / max(1, nodes)), 0.05)


def compare_results(
    all_groups: Sequence[list[JobResult]], trouble: Trouble, rate: float, least_share: float = 0
) -> Judgement:
    """`rate` is that of false alarms; 0 for the usual one."""
    groups = list(map(_if_on_several_nodes, all_groups))
    nodes = _by_node(groups)
    rate = rate or false_alarms(len(nodes))
    allowed = rate / max(1, len(nodes))
    repeats = find_repeats(groups, nodes, rate)
    draws = {node: _without(repeats.ids, results) for node, results in nodes.items()}
    found = _outliers(draws, allowed, least_share)
    suspects = []
    if found:
        baseline = Baseline(nodes).without(found)
        suspects = [describe(*baseline.compare(node), trouble) for node in found]
    if trouble is Trouble.SLOW:
        suspects = [replace(one, slowdown=slowdown_of(one, groups)) for one in suspects]
    is_conclusive = any(_is_enough(results, groups, allowed) for results in nodes.values())
    return Judgement(suspects, set(nodes), is_conclusive, repeats.unsettled)


def _outliers(draws: ByNode, allowed: float, least_share: float) -> set[ExecutePoint]:
    """Bad nodes must not hide each other. So the likely ones are left out of the baseline, and
    put back until each that is left stands out from it.
    """
    losses = {node: sum(1 for one in own if one.symptom) for node, own in draws.items()}
    if not (found := {node for node, lost in losses.items() if lost > 1}):
        return found
    everyone = Baseline(draws)
    left_out = {node for node in found if 2 * losses[node] > len(draws[node])}
    while True:
        rest = everyone.without(left_out)
        likely = (node for node in found if rest.least_chance(node) <= allowed)
        found = {one for one in likely if is_an_outlier(*rest.compare(one), allowed, least_share)}
        if not found or found == left_out:
            break
        left_out = found
    if not (at_fault := everyone.groups_at_fault(found)):
        return found
    others = {node: [r for r in own if r.group not in at_fault] for node, own in draws.items()}
    return _outliers(others, allowed, least_share)


def _without(ids: set[int], results: Sequence[JobResult]) -> Sequence[JobResult]:
    kept = [one for one in results if id(one) not in ids]
    return kept if len(kept) < len(results) else results


def _if_on_several_nodes(group: list[JobResult]) -> list[JobResult]:
    return group if any(one.node != group[0].node for one in group) else []


def _by_node(groups: Iterable[Iterable[JobResult]]) -> ByNode:
    nodes = defaultdict(list)
    for group in groups:
        for one in group:
            nodes[one.node].append(one)
    for results in nodes.values():
        results.sort(key=attrgetter("attempt.began"))
    return nodes


def _is_enough(
    own: Sequence[JobResult], groups: Sequence[Sequence[JobResult]], allowed: float
) -> bool:
    here = count_by_group(own)
    elsewhere = {group: Count(0, len(groups[group]) - one.tried) for group, one in here.items()}
    return could_be_an_outlier(here, elsewhere, allowed)
