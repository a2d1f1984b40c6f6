"""The judge: from attempts to suspects. No I/O, and it sees nothing else of a node but its kind."""

from collections.abc import Mapping, Sequence

from nodecheck.condor.attempts import EVERY_HOST, ExecutePoint, JobAttempt
from nodecheck.model.record import replace
from nodecheck.pool.outliers.comparison import Judgement, compare_results
from nodecheck.pool.outliers.late_arrivals import without_late_arrivals
from nodecheck.pool.outliers.results import (
    JobResult,
    by_kind,
    like_jobs,
    losses_among,
    quick_losses_among,
    slowness_among,
)
from nodecheck.pool.outliers.suspect import Suspect, Trouble
from nodecheck.pool.outliers.vanished import find_vanished

_SHARE_THAT_IS_SLOW, _SHARE_THAT_A_SITE_LOSES = 2 / 3, 1 / 2


def judge(
    attempts: Sequence[JobAttempt], kinds: Mapping[str, str] = {}, rate: float = 0
) -> Judgement:
    """`kinds` are by host. Only nodes of one kind are expected to be as fast as each other.

    `rate` is that of false alarms, if not the one for a report.
    """
    groups = like_jobs(without_late_arrivals(attempts))
    losing = _find_losses([losses_among(alike, n) for n, alike in enumerate(groups)], rate)
    parts = enumerate(by_kind(groups, kinds))
    timed = [slowness_among(alike, n, bool(kind)) for n, (kind, alike) in parts]
    is_any_slow = any(one.symptom for group in timed for one in group)
    slow = compare_results(timed if is_any_slow else [], Trouble.SLOW, rate, _SHARE_THAT_IS_SLOW)
    worst: dict[ExecutePoint, Suspect] = {}
    for suspect in (*find_vanished(attempts), *losing.suspects, *slow.suspects):
        worst.setdefault(suspect.node, suspect)
    unsettled = [lost for lost in losing.unsettled if lost[0].node not in worst]
    return replace(losing, suspects=sorted(worst.values(), key=_urgency), unsettled=unsettled)


def _find_losses(groups: Sequence[list[JobResult]], rate: float) -> Judgement:
    """Of any kind; then those that come at once; then those that only a whole site shows."""
    found = compare_results(groups, Trouble.LOSES_JOBS, rate)
    quick = compare_results(list(map(quick_losses_among, groups)), Trouble.LOSES_JOBS, rate)
    suspects = [*found.suspects, *quick.suspects]
    if any(node.site for node in found.compared):
        suspects += _find_sites(groups, {*found.compared} - {one.node for one in suspects}, rate)
    return replace(found, suspects=suspects)


def _find_sites(
    groups: Sequence[list[JobResult]], nodes: set[ExecutePoint], rate: float
) -> list[Suspect]:
    whole = {node: ExecutePoint(EVERY_HOST, node.site) if node.site else node for node in nodes}
    by_site = [
        [replace(r, node=whole[r.node]) for r in group if r.node in whole] for group in groups
    ]
    found = compare_results(by_site, Trouble.LOSES_JOBS, rate, _SHARE_THAT_A_SITE_LOSES)
    return [one for one in found.suspects if one.node.host == EVERY_HOST]


def _urgency(one: Suspect) -> tuple[bool, bool, int, ExecutePoint]:
    return not one.goes_on, one.trouble is Trouble.SLOW, -len(one.lost), one.node
