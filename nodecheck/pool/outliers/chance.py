"""How likely a node's record would be, if the node were like the others.

It is Fisher's exact test, summed over the groups of like jobs. A node's record is tried whole and
in its worst stretch, for all owners and for each. Each of those tries gets a fixed share of the
chance that the node is allowed, so that together they stay within it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache

from nodecheck.model.record import Record
from nodecheck.pool.outliers.results import JobResult

# With enough jobs, the test would find that an old node loses 1.2% where the others lose 1%.
LEAST_ODDS_RATIO = 4
_SHARE_OF_THE_WHOLE, _SHARE_OF_ALL_OWNERS = 0.85, 0.7
_MOST_RESULTS = 1000  # of one try, since the exact sum takes their square in time


class Count(Record, gc=False):
    lost: int = 0
    tried: int = 0

    def __add__(self, other: "Count") -> "Count":
        return Count(self.lost + other.lost, self.tried + other.tried)

    def __sub__(self, other: "Count") -> "Count":
        return Count(self.lost - other.lost, self.tried - other.tried)

    @property
    def likely_share(self) -> float:
        """Never quite 0 or 1, however few were tried."""
        return (self.lost + 0.5) / (self.tried + 1)


Elsewhere = Mapping[int, Count]  # by group


def count_by_group(results: Sequence[JobResult]) -> dict[int, Count]:
    tried = Counter([one.group for one in results])
    lost = Counter([one.group for one in results if one.symptom])
    return {group: Count(lost.get(group, 0), number) for group, number in tried.items()}


def by_owner(results: Iterable[JobResult]) -> list[list[JobResult]]:
    found = defaultdict(list)
    for one in results:
        found[one.attempt.work.owner].append(one)
    return list(found.values())


def is_an_outlier(
    results: Sequence[JobResult], elsewhere: Elsewhere, allowed: float, least_share: float
) -> bool:
    """`results` are the node's, in the order begun. It must lose `least_share` of those tried."""
    for tried, share in _tries(results, elsewhere):
        pairs, limit = pairs_of(tried[-_MOST_RESULTS:], elsewhere), allowed * share
        is_worth_the_sum = _at_least(pairs) <= limit and is_far_worse(pairs, least_share)
        if is_worth_the_sum and chance_of(pairs) <= limit:
            return True
    return False


def could_be_an_outlier(here: Mapping[int, Count], elsewhere: Elsewhere, allowed: float) -> bool:
    """Whether there are enough results to find a node that lost all, while the others lost none."""
    ways = sum(_log_ways(one.tried + elsewhere[g].tried, one.tried) for g, one in here.items())
    return math.exp(-ways) <= allowed * _SHARE_OF_THE_WHOLE


def _tries(
    results: Sequence[JobResult], elsewhere: Elsewhere
) -> Iterator[tuple[Sequence[JobResult], float]]:
    """The parts of a record that are tested, each with its share of the chance."""
    owners = by_owner(results)
    scopes = [(results, _SHARE_OF_ALL_OWNERS if len(owners) > 1 else 1)]
    if len(owners) > 1:
        scopes += ((own, (1 - _SHARE_OF_ALL_OWNERS) / len(owners)) for own in owners)
    for scope, share in scopes:
        if sum(1 for one in scope if one.symptom) > 1:
            yield scope, share * _SHARE_OF_THE_WHOLE
            _, start, end = worst_stretch(scope, elsewhere, lambda usual: (1 + usual) / 2)
            length, age = end - start, len(scope) - end + 1
            if length > 1:  # over all lengths and ages, these shares add up to 1
                of_the_stretches = 1 / (length * (length - 1) * age * (age + 1))
                yield scope[start:end], share * (1 - _SHARE_OF_THE_WHOLE) * of_the_stretches


def worst_stretch(
    results: Sequence[JobResult], elsewhere: Elsewhere, share_if_broken: Callable[[float], float]
) -> tuple[float, int, int]:
    """How much better a fault explains it than chance, and the slice's start and end."""

    @cache
    def weights(group: int) -> tuple[float, float]:
        usual = elsewhere[group].likely_share
        broken = share_if_broken(usual)
        return math.log(broken / usual), math.log((1 - broken) / (1 - usual))

    best, best_score, start, score = (0, 0), 0.0, 0, 0.0
    for end, one in enumerate(results, 1):
        if_lost, if_well = weights(one.group)
        score += if_lost if one.symptom else if_well
        if score <= 0:
            start, score = end, 0
        elif score >= best_score:
            best, best_score = (start, end), score
    return (best_score, *best)


def pairs_of(results: Sequence[JobResult], elsewhere: Elsewhere) -> list[tuple[Count, Count]]:
    """Here and elsewhere, for each group."""
    return [(here, elsewhere[group]) for group, here in count_by_group(results).items()]


def is_far_worse(pairs: Sequence[tuple[Count, Count]], least_share: float = 0) -> bool:
    here = sum((here for here, _ in pairs), Count())
    expected = sum(ours.tried * theirs.lost / theirs.tried for ours, theirs in pairs)
    odds, usual_odds = here.lost * (here.tried - expected), expected * (here.tried - here.lost)
    return (
        here.lost >= least_share * here.tried and odds > 0 and odds >= LEAST_ODDS_RATIO * usual_odds
    )


def _at_least(pairs: Sequence[tuple[Count, Count]]) -> float:
    """A quick bound below the chance: that of losing just these."""
    shares = (((b.lost + 1) / (a.tried + b.tried)) ** a.lost for a, b in pairs)
    return math.prod(shares)


def chance_of(pairs: Sequence[tuple[Count, Count]]) -> float:
    """That so many losses or more fall here, if each group's were dealt out at random."""
    chances = [1.0]  # of each number of losses above the fewest possible
    excess = 0
    for here, elsewhere in pairs:
        lost, tried = here.lost + elsewhere.lost, here.tried + elsewhere.tried
        fewest, most = max(0, lost - elsewhere.tried), min(here.tried, lost)
        ways = [
            _log_ways(lost, number) + _log_ways(tried - lost, here.tried - number)
            for number in range(fewest, most + 1)
        ]
        all_ways = _log_ways(tried, here.tried)
        chances = _convolved(chances, [math.exp(one - all_ways) for one in ways])
        excess += here.lost - fewest
    return sum(chances[excess:])


def _convolved(first: list[float], second: list[float]) -> list[float]:
    sums = [0.0] * (len(first) + len(second) - 1)
    for shift, factor in enumerate(second):
        if factor:
            for index, chance in enumerate(first, shift):
                sums[index] += chance * factor
    return sums


def _log_ways(items: int, chosen: int) -> float:
    return math.lgamma(items + 1) - math.lgamma(chosen + 1) - math.lgamma(items - chosen + 1)
