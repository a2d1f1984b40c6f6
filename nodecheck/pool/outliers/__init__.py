"""The judge: from attempts to suspects. No I/O, and it sees nothing else of a node but its kind."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter

from nodecheck.condor.attempts import ExecutePoint, JobAttempt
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
    by_kind,
    like_jobs,
    losses_among,
    slowness_among,
    without_last_refusals,
)
from nodecheck.pool.outliers.suspect import Suspect, Trouble, describe, slowdown_of
from nodecheck.pool.outliers.vanished import find_vanished

_SHARE_THAT_IS_SLOW = 2 / 3


class Judgement(Record):
    suspects: list[Suspect]  # worst first
    compared: Collection[ExecutePoint]  # the nodes that ran jobs whose like ran elsewhere
    is_conclusive: bool  # there was enough to find a node that loses every job
    unsettled: Sequence[
        Sequence[JobResult]
    ] = ()  # losses in a row that may be a node's or the jobs'


def false_alarms(nodes: int) -> float:
    """How often a test may name any healthy node. Few nodes give few jobs, so theirs is laxer."""
    return min(max(0.01, 0.15 / max(1, nodes)), 0.05)


def judge(attempts: Sequence[JobAttempt], kinds: Mapping[str, str] = {}) -> Judgement:
    """`kinds` are by host. Only nodes of one kind are expected to be as fast as each other."""
    groups = like_jobs(without_last_refusals(attempts))
    losing = _test((losses_among(alike, n) for n, alike in enumerate(groups)), Trouble.LOSES_JOBS)
    parts = enumerate(by_kind(groups, kinds))
    slow = _test((slowness_among(alike, n, bool(kind)) for n, (kind, alike) in parts), Trouble.SLOW)
    worst: dict[ExecutePoint, Suspect] = {}
    for suspect in (*find_vanished(attempts), *losing.suspects, *slow.suspects):
        worst.setdefault(suspect.node, suspect)
    suspects = sorted(worst.values(), key=_urgency)
    unsettled = [lost for lost in losing.unsettled if lost[0].node not in worst]
    return replace(losing, suspects=suspects, unsettled=unsettled)


def _urgency(one: Suspect) -> tuple[bool, bool, int, ExecutePoint]:
    return not one.goes_on, one.trouble is Trouble.SLOW, -len(one.lost), one.node


def _test(all_groups: Iterable[list[JobResult]], trouble: Trouble) -> Judgement:
    groups = [_if_on_several_nodes(group) for group in all_groups]
    if trouble is Trouble.SLOW and not any(one.symptom for group in groups for one in group):
        return Judgement([], (), is_conclusive=False)
    nodes = _by_node(groups)
    rate = false_alarms(len(nodes))
    allowed = rate / max(1, len(nodes))
    repeats = find_repeats(groups, nodes, rate)
    draws = {node: _without(repeats.ids, results) for node, results in nodes.items()}
    found = _outliers(draws, allowed, _SHARE_THAT_IS_SLOW if trouble is Trouble.SLOW else 0)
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
        found = {
            node for node in likely if is_an_outlier(*rest.compare(node), allowed, least_share)
        }
        if not found or found == left_out:
            return found
        left_out = found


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
