"""What became of each group's jobs on the nodes that are taken to be healthy."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from copy import copy

from nodecheck.condor.attempts import ExecutePoint
from nodecheck.pool.outliers.chance import Count, Elsewhere, count_by_group
from nodecheck.pool.outliers.repeats import ByNode
from nodecheck.pool.outliers.results import Result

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

    def compare(self, node: ExecutePoint) -> tuple[list[Result], Elsewhere]:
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
        sums: dict[int, Count] = defaultdict(Count)
        numbers: Counter[int] = Counter()
        for node in nodes:
            for group, own in count_by_group(self._results[node]).items():
                sums[group] += own
                numbers[group] += 1
        return sums, numbers
