"""Applies checks to facts, and settles what their findings mean together. No I/O."""

from collections.abc import Iterable

from nodecheck.engine.check import Check, unanswered
from nodecheck.engine.probe import Facts, NoFact, arguments_for
from nodecheck.report import JOB_KINDS, NOTHING, Finding, Status, skip, unknown
from nodecheck.settings.model import Override, Settings


def judge(check: Check, facts: Facts, settings: Settings) -> dict[str, Finding]:
    """The finding of `check` by id; of a family, the finding of each member."""
    thresholds = settings.checks.get(check.id, Override()).thresholds
    outcome: dict[str, list[Finding]]
    try:
        result = check.rule(**arguments_for(check.rule, facts), **thresholds)
        if isinstance(result, dict):
            outcome = {f"{check.area}.{name}": [finding] for name, finding in result.items()}
        else:
            outcome = {check.id: [result] if isinstance(result, Finding) else list(result)}
    except NoFact as missing:
        outcome = {check.id.replace("*", "all"): [unanswered(missing.answer)]}
    except Exception as error:
        outcome = {check.id.replace("*", "all"): [unknown(f"a bug in nodecheck: {error!r}")]}
    return {
        check_id: _overridden(
            _merged(_with_defaults(finding, check) for finding in findings),
            settings.checks.get(check_id, Override()),
        )
        for check_id, findings in outcome.items()
    }


def _with_defaults(finding: Finding, check: Check) -> Finding:
    if finding.status is not Status.FAIL:
        finding = finding.blocking(NOTHING)
    elif finding.blocks is None:
        finding = finding.blocking(check.blocks)
    return finding.explained_by(*check.behind)


def _merged(findings: Iterable[Finding]) -> Finding:
    """The worst finding, with the evidence and the definite blocks of the others."""
    ranked = sorted(findings, key=lambda f: (f.status.rank, f.timed_out, not f.blocks))
    if not ranked:
        return unknown("a bug in nodecheck: the check reached no conclusion").blocking(NOTHING)
    first, *others = ranked
    evidence = {name: value for f in reversed(ranked) for name, value in f.evidence.items()}
    also = dict.fromkeys(f.summary for f in others if f.status.is_problem)
    also.pop(first.summary, None)
    if also:
        evidence["also"] = list(also)
    blocks = {kind for f in ranked if f.timed_out <= first.timed_out for kind in f.blocks or ()}
    return first._replace(evidence=evidence, blocks=tuple(k for k in JOB_KINDS if k in blocks))


def _overridden(finding: Finding, override: Override) -> Finding:
    if override.severity and finding.status in (Status.FAIL, Status.WARN):
        finding = finding._replace(status=Status(override.severity))
    if finding.status is not Status.FAIL:
        return finding.blocking(NOTHING)
    return finding if override.blocks is None else finding.blocking(override.blocks)


def one_failure_per_cause(findings: dict[str, Finding]) -> dict[str, Finding]:
    """Skip each problem that a failed check explains, pointing at the first cause."""

    def first_cause(check_id: str, path: tuple[str, ...]) -> str:
        finding = findings.get(check_id)
        if not finding or not finding.status.is_problem or check_id in path:
            return ""
        causes = (first_cause(other, (*path, check_id)) for other in finding.behind)
        return next(filter(None, causes), check_id if finding.status is Status.FAIL else "")

    settled = dict(findings)
    for check_id, finding in findings.items():
        cause = first_cause(check_id, ())
        if cause not in ("", check_id) and _covers(settled[cause], finding):
            evidence = {**finding.evidence, "depends_on": cause, "seen": finding.summary}
            summary = f"depends on {cause}, which failed"
            settled[check_id] = skip(summary, **evidence).blocking(NOTHING)
    return settled


def _covers(cause: Finding, effect: Finding) -> bool:
    """Skipping an effect must not open a gate that its cause leaves open."""
    closed = set(cause.blocks or ())
    return cause.status is Status.FAIL and ("all" in closed or closed >= set(effect.blocks or ()))
