"""The one path from facts to a verdict. No I/O: the same facts give the same verdict anywhere."""

from collections.abc import Sequence

from nodecheck.condor.dropin import period_in
from nodecheck.condor.knobs import Config
from nodecheck.model.closure import Closure, Source
from nodecheck.model.facts import Facts, RunContext, fact_in
from nodecheck.model.finding import ById, Status
from nodecheck.model.offline_gpus import OfflineGpus
from nodecheck.model.record import replace
from nodecheck.model.report import Report, Verdict
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport, HookClosures, RunState
from nodecheck.verdict import evidence
from nodecheck.verdict.cards import weigh_cards
from nodecheck.verdict.causes import fold_into_causes, silence, unexplained
from nodecheck.verdict.closures import advance
from nodecheck.verdict.history import add_to_history, take_inventory
from nodecheck.verdict.judge import judge_all, published_values
from nodecheck.verdict.merge_agent import merge_agent
from nodecheck.verdict.trial import room_for_a_trial
from nodecheck.verdict.wording import with_closures


def decide(facts: Facts, agents: AgentReport, state: RunState) -> Verdict:
    """`state` is what the last run of the hook or the agent left. Only the hook heeds `agents`."""
    request, context = facts[Request], facts[RunContext]
    state = _with_what_is_known(state, facts)
    hooks = fact_in(facts, HookClosures()).closures  # a run by hand goes on from these
    previous = _still_allowed(state.closures or hooks, request)

    findings, state = _weigh_evidence(facts, agents, state)
    findings |= evidence.out_of_sight(findings, previous, request)
    findings = silence(findings, state.maintenance.silenced)

    closures = advance(previous, findings, _orders(facts, state), context.time)
    state = replace(state, closures=tuple(one for one in closures if one.source is Source.CHECK))

    findings = fold_into_causes(with_closures(findings, closures, context.time))
    unseen, lingering = _left_to_the_hook(hooks, closures, findings)
    in_force = unexplained(closures, findings) + unseen
    findings, closures, gpus = weigh_cards(findings, in_force, facts)
    report = Report(
        context.host,
        context.time,
        findings,
        closures,
        tuple(lingering),
        trial_cpus=room_for_a_trial(facts, closures),
        gpus=gpus,
        classes=state.classes,
        published=published_values(findings, request.settings),
        maintenance=state.maintenance,
        turned_off=_turned_off(request),
        inventory=take_inventory(facts),
    )
    report, update = add_to_history(report, facts)
    # A startd that has just begun has been told nothing.
    announced = " ".join((context.startd, report.status.value, report.gist))
    is_news = announced != state.announced
    return Verdict(report, replace(state, announced=announced), is_news, update)


def _with_what_is_known(state: RunState, facts: Facts) -> RunState:
    """What this run could not read stays as the last one had it, so that it opens nothing."""
    request, context, config = facts[Request], facts[RunContext], facts.get(Config)
    maintenance = fact_in(facts, state.maintenance).at(context.time)
    state = replace(state, time=context.time, maintenance=maintenance)
    if request.mode is Mode.CRON:
        configured = period_in(config) if isinstance(config, Config) else state.period
        told = 0 if request.watches and configured else request.period
        state = replace(state, period=told or configured)
    if request.settings_error or context.interruption:
        return state
    classes, publish = request.settings.classes, request.settings.publish
    return replace(state, classes=classes, node_is_healthy=publish.node_is_healthy)


def _weigh_evidence(facts: Facts, agents: AgentReport, state: RunState) -> tuple[ById, RunState]:
    request, context = facts[Request], facts[RunContext]
    has_looked = not (context.interruption or request.settings_are_unread)
    heeds_the_agent = request.mode is Mode.CRON and has_looked
    findings = judge_all(facts | {AgentReport: agents} if heeds_the_agent else facts)
    findings = evidence.downgrade_if_config_uncertain(findings, facts)
    findings |= (spared := evidence.disproved_by_the_canary(findings, state.maintenance.silenced))
    if heeds_the_agent and agents.time:
        findings = merge_agent(findings, agents, context, request.settings)
    if request.mode.periodic:
        findings, state = evidence.doubt_first_timeouts(findings, state, context.time)
    return findings, replace(state, spared=bool(spared))


def _still_allowed(closures: Sequence[Closure], request: Request) -> list[Closure]:
    """A closure that is held while its check is unknown still yields to a change of settings."""
    forbids = request.settings.forbids_to_block
    return [one for one in closures if not (one.scope.kind and forbids(one.check, one.scope.kind))]


def _orders(facts: Facts, state: RunState) -> list[Closure]:
    orders = [state.maintenance.closed.closure()] if state.maintenance.closed else []
    return orders + [one.closure(id_) for id_, one in fact_in(facts, OfflineGpus()).cards.items()]


def _left_to_the_hook(
    hooks: Sequence[Closure], ours: Sequence[Closure], findings: ById
) -> tuple[list[Closure], list[Closure]]:
    """Those at which this run has not looked, which stand; and those that it would release."""
    unseen, released = [], []
    for one in (one for one in hooks if not any(map(one.is_like, ours))):
        finding = findings.get(one.check)
        if not finding or finding.needs_root or finding.status is Status.UNKNOWN:
            unseen.append(one)
        elif not finding.depends_on:
            released.append(one)
    return unseen, released


def _turned_off(request: Request) -> tuple[str, ...]:
    """What --skip leaves out of a manual run, the person knows."""
    skipped = {*request.settings.skip} - {*request.only}
    return tuple(sorted(skipped.union(request.skip if request.mode.periodic else ())))
