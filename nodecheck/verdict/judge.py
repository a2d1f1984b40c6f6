"""Applies checks to facts, and the site's settings to what they find."""

from typing import Optional

from nodecheck.checks import catalogue
from nodecheck.checks._gaps import unanswered
from nodecheck.model.check import Check
from nodecheck.model.closure import Streak
from nodecheck.model.declared import Scalar
from nodecheck.model.facts import Facts, NoFact, RunContext
from nodecheck.model.finding import (
    TURNED_OFF,
    Basis,
    ById,
    Finding,
    Status,
    measurements_of,
    skip,
    unknown,
)
from nodecheck.model.kinds import NOTHING, Blocks, as_blocks
from nodecheck.model.probe import arguments_for
from nodecheck.model.record import replace
from nodecheck.model.report import NODE_AREAS
from nodecheck.model.request import Request
from nodecheck.model.settings import Override, Settings
from nodecheck.model.text import advice
from nodecheck.system import debug


def judge_all(facts: Facts) -> ById:
    """One finding for each check that was asked for, by id."""
    request: Request = facts[Request]
    if interruption := facts[RunContext].interruption:
        apology = unknown("interrupted", f"nodecheck could not finish: {interruption}")
        return {f"{area}.all": apology for area in NODE_AREAS}
    findings = {}
    if request.settings_are_unread:
        unseen = unknown("unavailable", "not checked, since the settings could not be read")
        findings = {f"{area}.all": unseen for area in NODE_AREAS if area != "config"}
    for check in (check for check in catalogue().values() if request.asks(check.id)):
        if request.allows(check.id):
            findings.update(judge(check, facts, request.settings))
        elif not check.id.endswith(".*"):
            findings[check.id] = replace(skip("turned off in the settings"), code=TURNED_OFF)
    for revise in filter(None, (check.revises for check in catalogue().values())):
        findings |= revise(findings, facts)
    return findings


def judge(check: Check, facts: Facts, settings: Settings) -> ById:
    """The finding of `check` by id; of a family, the finding of each member."""
    return {
        check_id: _overridden(_merged(findings, check), settings.override(check_id))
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
    return replace(finding.explained_by(*check.behind), basis=finding.basis or check.basis)


def _merged(found: list[Finding], check: Check) -> Finding:
    """The worst finding, with the subjects and blocks of those that are as grave and as sure.

    One that blocks leads even if it is a timeout, or a harmless failure would hide it for good.
    For the same reason, one about the whole node leads one about some cards.
    """
    ranked = [_with_defaults(finding, check) for finding in found]
    ranked.sort(key=lambda f: (f.status.rank, not f.blocks, bool(f.cards), f.timed_out))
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
        streaks=_streaks_of(ranked),
        basis=max(f.basis or Basis.INDIRECT for f in equals),
        measurements=measurements_of(ranked),
        evidence={name: value for f in reversed(ranked) for name, value in f.evidence.items()},
        also=tuple(also),
    )


def _streaks_of(findings: list[Finding]) -> dict[str, Streak]:
    """Of each kind of job, the latest that blocks it. None, if something else blocks it too."""
    streaks = {}
    for kind in {kind: None for finding in findings for kind in finding.streaks}:
        blocking = [f.streaks.get(kind) for f in findings if kind in (f.blocks or ())]
        if all(blocking):
            candidates = filter(None, blocking or (f.streaks.get(kind) for f in findings))
            streaks[kind] = max(candidates, key=lambda one: (one.last_lost, one.cleared))
    return streaks


def _overridden(finding: Finding, override: Override) -> Finding:
    if override.severity and finding.status in (Status.FAIL, Status.WARN):
        finding = replace(finding, status=Status(override.severity))
    if override.remedy and finding.status in (Status.FAIL, Status.WARN):
        finding = replace(finding, remedy="\n".join(map(advice, override.remedy)))
    if override.blocks == NOTHING:
        return finding.closing_nothing()
    if override.severity == "warn":
        return replace(finding, blocks=NOTHING, streaks={})
    if override.blocks and finding.streaks:
        finding = replace(finding, streaks=_streaks_for(override.blocks, finding))
    if finding.status is not Status.FAIL:
        return finding.blocking(NOTHING)
    return finding if override.blocks is None else finding.blocking(as_blocks(override.blocks))


def _streaks_for(kinds: Blocks, finding: Finding) -> dict[str, Streak]:
    """The site's kinds of job wait out the same pause as those that were lost would."""
    streaks = [finding.streaks.get(kind) for kind in finding.blocks or finding.streaks]
    if not all(streaks):
        return {}
    latest = max(filter(None, streaks), key=lambda one: (one.last_lost, one.cleared))
    return dict.fromkeys(kinds, latest)


def published_values(findings: ById, settings: Settings) -> dict[str, Optional[Scalar]]:
    """Of the site's checks: every name in the settings, so that the ad has the same on each run."""

    def value(check_id: str, source: str) -> Optional[Scalar]:
        if not (finding := findings.get(check_id)):
            return None
        return finding.status.value if source == "status" else finding.values.get(source)

    return {
        name: value(check_id, source)
        for check_id, policy in settings.checks.items()
        for name, source in policy.publish.items()
    }
