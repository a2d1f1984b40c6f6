"""Weighs each finding by how it knows. What rests on too little closes nothing."""

from collections.abc import Collection, Sequence

from nodecheck.checks import declaration
from nodecheck.condor.knobs import Config
from nodecheck.model.closure import Closure
from nodecheck.model.facts import Facts, NoAnswer
from nodecheck.model.finding import OUT_OF_SIGHT, Basis, ById, Finding, Status, unknown
from nodecheck.model.kinds import NOTHING
from nodecheck.model.record import replace
from nodecheck.model.report import area_of
from nodecheck.model.request import Request
from nodecheck.model.run_state import RunState
from nodecheck.probes.condor.startd import Slots

_TIMEOUT_MEMORY_SECONDS = 3600


def downgrade_if_config_uncertain(findings: ById, facts: Facts) -> ById:
    """If the startd may have other knobs than we read, only what holds without them blocks.

    Where this account's view is limited, root's finding may replace ours.
    """
    config, slots = facts.get(Config), facts.get(Slots)
    doubt = config.doubt if isinstance(config, Config) else ""
    was_refused = isinstance(slots, NoAnswer) and slots.needs_root
    if not doubt and not was_refused:
        return findings
    reason = f"Nothing is blocked, since the startd may have other knobs than were read: {doubt}"
    weighed = {}
    for check_id, found in findings.items():
        check, finding = declaration(check_id), found
        if doubt and check.rests_on(Config) and finding.basis not in (Basis.OBSERVED, Basis.JOB):
            finding = replace(_as_a_warning(finding, reason), streaks={}).partial()
        # The hook sees more of the jobs than the agent does, and sooner.
        if was_refused and check.rests_on(Slots) and not finding.is_of_jobs:
            finding = finding.partial()
        weighed[check_id] = finding
    return weighed


def disproved_by_the_canary(findings: ById, silenced: Collection[str]) -> ById:
    """The inferred failures about things that a test job went through, each as a warning."""
    passes = (f for f in findings.values() if f.basis is Basis.CANARY and f.status is Status.OK)
    shown_to_work = {subject for finding in passes for subject in finding.subjects}
    return {
        check_id: _as_a_warning(finding, "Yet a test job ran, so nothing is blocked")
        for check_id, finding in findings.items()
        if finding.basis is Basis.INFERRED and finding.blocks and check_id not in silenced
        if finding.subjects and shown_to_work.issuperset(finding.subjects)
    }


def _as_a_warning(finding: Finding, reason: str) -> Finding:
    if not finding.blocks:
        return finding
    return replace(finding.adding(reason), status=Status.WARN, blocks=NOTHING, timed_out=False)


def doubt_first_timeouts(findings: ById, state: RunState, now: int) -> tuple[ById, RunState]:
    """A failure that rests on silence alone is unknown, until the next run meets it too."""
    memory = max(_TIMEOUT_MEMORY_SECONDS, 3 * state.period)
    silent = [id_ for id_, one in findings.items() if one.timed_out and one.status is Status.FAIL]
    doubted = {
        id_: replace(findings[id_], status=Status.UNKNOWN, blocks=NOTHING)
        for id_ in silent
        if abs(now - state.timeouts.get(id_, -memory)) > memory or declaration(id_).may_be_slow
    }
    return findings | doubted, replace(state, timeouts=dict.fromkeys(silent, now))


def out_of_sight(findings: ById, previous: Sequence[Closure], request: Request) -> ById:
    """Checks that closed, and have only gone quiet because their settings or area are unknown."""

    def is_hidden(check_id: str) -> bool:
        finding, area = findings.get(check_id), findings.get(f"{area_of(check_id)}.all")
        if finding and (finding.blocks or finding.streaks):
            return False
        if finding and finding.status in (Status.OK, Status.UNKNOWN):
            return False
        return bool(request.settings_error or (area and area.status is Status.UNKNOWN))

    quiet = unknown(OUT_OF_SIGHT, "it failed before, and cannot be judged now")
    return {one.check: quiet for one in previous if one.scope.kind and is_hidden(one.check)}
