"""A node on which jobs fare worse than their like do elsewhere, and the evidence for that."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum
from statistics import median

from nodecheck.condor.attempts import ExecutePoint
from nodecheck.model.record import Record
from nodecheck.pool.outliers.chance import (
    LEAST_ODDS_RATIO,
    Count,
    Elsewhere,
    by_owner,
    count_by_group,
    is_far_worse,
    pairs_of,
    worst_stretch,
)
from nodecheck.pool.outliers.results import JobResult

# A fault is over once the jobs since would seldom all have got past it.
_CHANCE_OF_A_LULL = 0.05
_MILDEST_FAULT = 0.05  # the share that it loses, which dates the start of any worse one too


class Trouble(Enum):
    LOSES_JOBS = "loses-jobs"
    VANISHED = "vanished"
    SLOW = "slow"


class Suspect(Record):
    node: ExecutePoint
    trouble: Trouble
    lost: list[JobResult]  # or slow; in the order begun
    tried: int  # of such jobs, in that time
    elsewhere: Count  # their like
    goes_on: bool = True
    card: str = ""  # the one GPU that all the lost jobs had, while others did well
    slowdown: float = 0  # how many times as long its jobs take

    @property
    def losses(self) -> int:
        return len(self.lost)

    @property
    def since(self) -> int:
        return self.lost[0].attempt.began

    @property
    def last(self) -> int:
        return max(one.attempt.ended for one in self.lost)

    @property
    def owners(self) -> dict[str, int]:
        """With how many each has lost."""
        return dict(Counter(one.attempt.work.owner for one in self.lost).most_common())


def describe(results: Sequence[JobResult], elsewhere: Elsewhere, trouble: Trouble) -> Suspect:
    """Of a node that the test has found. `results` are all of its own, in the order begun."""
    results = _without_hopeless_jobs(results, elsewhere)
    first, last = _when_it_was_worst(results, elsewhere)
    during = [one for one in results if first <= one.attempt.began <= last]
    stricken = [own for own in by_owner(during) if is_far_worse(pairs_of(own, elsewhere))]
    owners = {own[0].attempt.work.owner for own in stricken or by_owner(during)}
    theirs = [one for one in results if one.attempt.work.owner in owners]
    before = [one for one in theirs if one.attempt.began < first]
    tried = [one for one in during if one.attempt.work.owner in owners]
    since = [one for one in theirs if one.attempt.began > last]
    share_spared = sum(1 for one in tried if not one.symptom) / len(tried)

    def may_be_a_lull(some: Sequence[JobResult]) -> bool:
        return share_spared ** sum(1 for one in some if not one.symptom) > _CHANCE_OF_A_LULL

    goes_on = may_be_a_lull(since)
    tried = [*(before if may_be_a_lull(before) else ()), *tried, *(since if goes_on else ())]
    lost = [one for one in tried if one.symptom]
    like = sum(map(elsewhere.__getitem__, {one.group for one in tried}), Count())
    return Suspect(lost[0].node, trouble, lost, len(tried), like, goes_on, _bad_card(tried))


def _without_hopeless_jobs(
    results: Sequence[JobResult], elsewhere: Elsewhere
) -> Sequence[JobResult]:
    """Even a broken node is not to blame for those that are mostly lost elsewhere too."""
    hopeless = {
        group
        for group, here in count_by_group(results).items()
        if elsewhere[group].likely_share > 1 / 2 and not is_far_worse([(here, elsewhere[group])])
    }
    rest = [one for one in results if one.group not in hopeless]
    return rest if any(one.symptom for one in rest) else results


def _when_it_was_worst(results: Sequence[JobResult], elsewhere: Elsewhere) -> tuple[int, int]:
    """The starts of the first and the last loss."""
    stretches = (
        (worst_stretch(scope, elsewhere, _share_if_mildly_broken), scope)
        for scope in (results, *by_owner(results))
    )
    (_, start, end), scope = max(stretches, key=lambda found: found[0][0])
    return scope[start].attempt.began, scope[end - 1].attempt.began


def _share_if_mildly_broken(usual: float) -> float:
    odds = LEAST_ODDS_RATIO * usual / (1 - usual)
    return max(_MILDEST_FAULT, odds / (1 + odds))


def _bad_card(tried: Sequence[JobResult]) -> str:
    cards = Counter(one.attempt.seat.card for one in tried if one.symptom)
    ((card, number),) = cards.most_common(1)
    others = {one.attempt.seat.card for one in tried if not one.symptom} - {card, ""}
    return card if others and number >= 0.9 * sum(cards.values()) else ""


def slowdown_of(suspect: Suspect, groups: Sequence[Sequence[JobResult]]) -> float:
    usual = {}
    for group in {one.group for one in suspect.lost}:
        others = [one.attempt.seconds for one in groups[group] if one.node != suspect.node]
        usual[group] = max(1, median(others))
    return median(one.attempt.seconds / usual[one.group] for one in suspect.lost)
