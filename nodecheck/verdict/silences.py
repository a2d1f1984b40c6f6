"""Takes the weight from the checks that an admin has silenced."""

from collections.abc import Collection

from nodecheck.model.finding import SILENCED, Finding, Status
from nodecheck.model.kinds import NOTHING
from nodecheck.model.record import replace
from nodecheck.model.report import area_of
from nodecheck.verdict.causes import fold_into_causes

_VERBS = {
    Status.FAIL: "fails",
    Status.UNKNOWN: "is unknown",
    Status.WARN: "warns",
    Status.OK: "finds nothing wrong",
    Status.SKIP: "is skipped",
}


def folded_and_silenced(findings: dict[str, Finding], ids: Collection[str]) -> dict[str, Finding]:
    """What a silenced check explains is silent too, but for lost jobs: they may have any cause."""
    folded = fold_into_causes(findings)
    of_jobs = {
        id_: findings[id_]
        for id_, finding in folded.items()
        if area_of(id_) == "jobs" and finding.depends_on in ids
    }
    folded |= fold_into_causes(of_jobs)
    return {id_: _silenced(one) if id_ in ids else one for id_, one in folded.items()}


def _silenced(finding: Finding) -> Finding:
    return replace(
        finding.measuring(replace(finding.measurements, disk_limits_kib=None)),
        status=Status.SKIP,
        code=SILENCED,
        summary=f"while silenced, it {_VERBS[finding.status]}: {finding.summary}",
        blocks=NOTHING,
        cards=(),
        trial_of=NOTHING,
    )
