"""What became of each group's jobs on the nodes that are taken to be healthy."""

from collections import Counter
from collections.abc import Collection, Iterable
from copy import copy

from nodecheck.condor.attempts import ExecutePoint
from nodecheck.pool.outliers.chance import Count, Elsewhere, count_by_group
from nodecheck.pool.outliers.repeats import ByNode
from nodecheck.pool.outliers.results import JobResult

# If jobs are lost on more of their nodes than this, it is they that need something rare.
_MOST_AT_FAULT = 2 / 3


class Baseline:
    def __init__(self, results: ByNode) -> None:
        self._results = results
        self._all, self._nodes = self._sum_over(results)
        self._left_out: Collection[ExecutePoint] = ()
        self._of_the_rest: dict[int, Count] = {}

    def without(self, nodes: Collection[ExecutePoint]) -> "Baseline":
        sums, numbers = self._sum_over(nodes)
        few = (group for group, n in numbers.items() if n <= _MOST_AT_FAULT * self._nodes[group])
        rest = copy(self)
        rest._left_out, rest._of_the_rest = nodes, {g: self._all[g] - sums[g] for g in few}
        return rest

    def groups_at_fault(self, nodes: Collection[ExecutePoint]) -> set[int]:
        """Those that would make suspects of too many of their nodes."""
        hit = Counter(
            g for n in nodes for g in {one.group for one in self._results[n] if one.symptom}
        )
        return {group for group, n in hit.items() if n > _MOST_AT_FAULT * self._nodes[group]}

    def least_chance(self, node: ExecutePoint) -> float:
        """That of losing just the jobs that it did. No test of its record can give less."""
        chance = 1.0
        for group, lost in Counter(
            [one.group for one in self._results[node] if one.symptom]
        ).items():
            others_lost = max(0, self._of_the_rest.get(group, self._all[group]).lost - lost)
            chance *= ((others_lost + 1) / self._all[group].tried) ** lost
        return chance

    def compare(self, node: ExecutePoint) -> tuple[list[JobResult], Elsewhere]:
        """Those of its results that have their like elsewhere, and the counts of those."""
        elsewhere = {}
        for group, own in count_by_group(self._results[node]).items():
            others = self._of_the_rest.get(group, self._all[group])
            if node not in self._left_out or group not in self._of_the_rest:
                others -= own
            if others.tried:
                elsewhere[group] = others
        return [one for one in self._results[node] if one.group in elsewhere], elsewhere

    def _sum_over(self, nodes: Iterable[ExecutePoint]) -> tuple[dict[int, Count], Counter[int]]:
        """With the number of those nodes on which each group ran."""
        lost, tried, numbers = Counter[int](), Counter[int](), Counter[int]()
        for node in nodes:
            results = self._results[node]
            groups = [one.group for one in results]
            tried.update(groups)
            numbers.update(set(groups))
            lost.update([one.group for one in results if one.symptom])
        return {group: Count(lost[group], number) for group, number in tried.items()}, numbers
