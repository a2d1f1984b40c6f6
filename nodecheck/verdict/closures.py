"""Weighs findings against earlier runs, so that the gate neither flaps nor forgets."""

from nodecheck.checks.gpu._driver import SLOW_WAKE
from nodecheck.condor.dropin import period_in
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Facts, RunContext
from nodecheck.model.finding import Finding, Status, unknown
from nodecheck.model.kinds import NOTHING
from nodecheck.model.record import replace
from nodecheck.model.report import area_of
from nodecheck.model.request import SETTINGS_CHECK, Request
from nodecheck.model.run_state import Block, RunState

HOLD_SECONDS = 3600


def steady(
    findings: dict[str, Finding], state: RunState, now: int
) -> tuple[dict[str, Finding], RunState]:
    """Doubt a first timeout, and let the last definite block stand while a check is unknown."""
    steadied, timeouts, blocks = {}, {}, {}
    memory = max(HOLD_SECONDS, 3 * state.period)
    since = {card.id: card.since for block in state.blocks.values() for card in block.cards}
    for check_id, found in {**findings, **_out_of_sight(findings, state)}.items():
        finding = found
        if finding.timed_out and finding.status is Status.FAIL:
            timeouts[check_id] = now
            repeated = abs(now - state.timeouts.get(check_id, -memory)) <= memory
            # A daemon that is slow to answer is busy; one that is gone publishes nothing anyway.
            if not repeated or area_of(check_id) == "daemons":
                finding = replace(finding, status=Status.UNKNOWN, blocks=NOTHING)
        last = state.blocks.get(check_id)
        if finding.blocks:
            if finding.status is Status.FAIL:
                cards = tuple(
                    replace(card, since=min(card.since or now, since.get(card.id, now)))
                    for card in finding.cards
                )
                blocks[check_id] = Block(finding.blocks, now, finding.subjects, cards)
                finding = replace(finding, cards=cards)
        elif finding.status is Status.UNKNOWN and last and abs(now - last.seen) <= HOLD_SECONDS:
            blocks[check_id] = last
            finding = replace(finding.about(*last.subjects), blocks=last.kinds, cards=last.cards)
            finding = finding.noting(last_definite_failure=last.seen)
        steadied[check_id] = finding
    of_gpus = (finding for id_, finding in findings.items() if area_of(id_) == "gpu")
    are_slow = any(finding.code in ("timeout", SLOW_WAKE) for finding in of_gpus)
    return steadied, replace(state, timeouts=timeouts, blocks=blocks, gpus_are_slow=are_slow)


def _out_of_sight(findings: dict[str, Finding], state: RunState) -> dict[str, Finding]:
    """Checks that blocked, and have only gone quiet because their settings or area are unknown."""
    unknowns = {id_ for id_, finding in findings.items() if finding.status is Status.UNKNOWN}

    def is_hidden(check_id: str) -> bool:
        finding = findings.get(check_id)
        if finding and (finding.blocks or finding.status in (Status.OK, Status.UNKNOWN)):
            return False
        return SETTINGS_CHECK in unknowns or f"{area_of(check_id)}.all" in unknowns

    quiet = unknown("out-of-sight", "it failed before, and cannot be judged now").blocking(NOTHING)
    return dict.fromkeys(filter(is_hidden, state.blocks), quiet)


def with_fallbacks(state: RunState, facts: Facts) -> RunState:
    """The hook's period and its choice of attributes: this run's if known, else the last one's."""
    request: Request = facts[Request]
    config = facts.get(Config)
    configured = period_in(config) if isinstance(config, Config) else state.period
    told = 0 if request.watches and configured else request.period
    state = replace(state, period=told or configured)
    if not knows_the_settings(facts):
        return state  # keep publishing what START expressions may depend on
    return replace(state, node_is_healthy=request.settings.publish.node_is_healthy)


def knows_the_settings(facts: Facts) -> bool:
    return not (facts[Request].settings_error or facts[RunContext].interruption)


def with_the_mounts_rest(state: RunState, findings: dict[str, Finding], facts: Facts) -> RunState:
    mounts = findings.get("mounts.remote")
    if not mounts or facts[Request].spares_automounts:
        return state
    return replace(state, mounts_answered=facts[RunContext].time * (mounts.status is Status.OK))
