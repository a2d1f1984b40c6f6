"""Applies checks to facts, and the site's settings to what they find."""

from collections.abc import Iterable

from nodecheck.checks import catalogue
from nodecheck.checks._gaps import unanswered
from nodecheck.model.check import Check
from nodecheck.model.facts import Facts, NoFact, RunContext
from nodecheck.model.finding import TURNED_OFF, Finding, Status, measurements_of, skip, unknown
from nodecheck.model.kinds import NOTHING, as_blocks
from nodecheck.model.probe import arguments_for
from nodecheck.model.record import replace
from nodecheck.model.report import NODE_AREAS
from nodecheck.model.request import Request
from nodecheck.model.settings import Override, Settings
from nodecheck.model.text import advice
from nodecheck.system import debug


def judge_all(facts: Facts) -> dict[str, Finding]:
    """One finding for each check that was asked for, by id."""
    request: Request = facts[Request]
    if interruption := facts[RunContext].interruption:
        apology = unknown("interrupted", f"nodecheck could not finish: {interruption}")
        return {f"{area}.all": apology.blocking(NOTHING) for area in NODE_AREAS}
    findings = {}
    if request.settings_are_unread:
        unseen = unknown("unavailable", "not checked, since the settings could not be read")
        findings = {
            f"{area}.all": unseen.blocking(NOTHING) for area in NODE_AREAS if area != "config"
        }
    for check in (check for check in catalogue().values() if request.asks(check.id)):
        if request.allows(check.id):
            findings.update(judge(check, facts, request.settings))
        elif not check.id.endswith(".*"):
            findings[check.id] = replace(
                skip("turned off in the settings"), code=TURNED_OFF, blocks=NOTHING
            )
    return findings


def judge(check: Check, facts: Facts, settings: Settings) -> dict[str, Finding]:
    """The finding of `check` by id; of a family, the finding of each member."""
    return {
        check_id: _overridden(
            _merged(_with_defaults(finding, check) for finding in findings),
            settings.override(check_id),
        )
        for check_id, findings in _apply(check, facts, settings).items()
    }


def _apply(check: Check, facts: Facts, settings: Settings) -> dict[str, list[Finding]]:
    thresholds = settings.override(check.id).thresholds
    try:
        result = check.rule(**arguments_for(check.rule, facts), **thresholds)
        if isinstance(result, dict):
            return {f"{check.area}.{name}": findings for name, findings in result.items()}
        return {check.id: [result] if isinstance(result, Finding) else list(result)}
    except NoFact as missing:
        finding = unanswered(missing.answer)
    except Exception as error:
        debug.note(f"the check {check.id} raised an error", debug.traceback())
        finding = unknown("bug", f"a bug in nodecheck: {error!r}")
    return {check.id.replace("*", "all"): [finding]}


def _with_defaults(finding: Finding, check: Check) -> Finding:
    if finding.status is not Status.FAIL:
        finding = finding.blocking(NOTHING)
    elif finding.blocks is None:
        finding = finding.blocking(check.blocks)
    return finding.explained_by(*check.behind)


def _merged(findings: Iterable[Finding]) -> Finding:
    """The worst finding, with the subjects and blocks of those that are as grave and as sure.

    One that blocks leads even if it is a timeout, or a harmless failure would hide it for good.
    For the same reason, one about the whole node leads one about some cards.
    """
    ranked = sorted(
        findings, key=lambda f: (f.status.rank, not f.blocks, bool(f.cards), f.timed_out)
    )
    if not ranked:
        return unknown("bug", "a bug in nodecheck: the check reached no conclusion")
    first, *others = ranked
    equals = [f for f in ranked if (f.status, f.timed_out) == (first.status, first.timed_out)]
    also = dict.fromkeys(f.summary for f in others if f.status.is_problem)
    also.pop(first.summary, None)
    alike = (f for f in equals if first.cards and bool(f.blocks) == bool(first.blocks))
    return replace(
        first.about(*(subject for f in equals for subject in f.subjects)),
        blocks=as_blocks(kind for f in equals for kind in f.blocks or ()),
        cards=tuple(card for f in alike for card in f.cards),
        trial_of=as_blocks(kind for f in ranked for kind in f.trial_of),
        is_inferred=all(f.is_inferred for f in equals),
        measurements=measurements_of(ranked),
        evidence={name: value for f in reversed(ranked) for name, value in f.evidence.items()},
        also=tuple(also),
    )


def _overridden(finding: Finding, override: Override) -> Finding:
    if override.severity and finding.status in (Status.FAIL, Status.WARN):
        finding = replace(finding, status=Status(override.severity))
    if override.remedy and finding.status in (Status.FAIL, Status.WARN):
        finding = replace(finding, remedy="\n".join(map(advice, override.remedy)))
    if override.blocks == NOTHING:
        finding = finding.measuring(replace(finding.measurements, disk_limits_kib=None))
    if override.blocks == NOTHING or override.severity == "warn":
        finding = replace(finding, trial_of=NOTHING)
    if finding.status is not Status.FAIL or (finding.trial_of and not finding.blocks):
        return finding.blocking(NOTHING)
    return finding if override.blocks is None else finding.blocking(as_blocks(override.blocks))
