"""The one path from facts to a verdict. No I/O: the same facts give the same verdict anywhere."""

from nodecheck.model.facts import Facts, RunContext, known
from nodecheck.model.maintenance import Maintenance
from nodecheck.model.record import replace
from nodecheck.model.report import Report, Verdict
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.verdict.cards import weigh_cards
from nodecheck.verdict.closures import (
    knows_the_settings,
    steady,
    with_fallbacks,
    with_the_mounts_rest,
)
from nodecheck.verdict.evidence import on_firm_ground
from nodecheck.verdict.history import add_to_history
from nodecheck.verdict.inventory import take_inventory
from nodecheck.verdict.judge import judge_all
from nodecheck.verdict.merge_agent import awaiting_the_agent, with_agents
from nodecheck.verdict.naming import with_advertised_ids
from nodecheck.verdict.published import published
from nodecheck.verdict.roles import for_this_host
from nodecheck.verdict.silences import folded_and_silenced
from nodecheck.verdict.spared import spared_by_the_canary


def decide(facts: Facts, agents: AgentReport, state: RunState) -> Verdict:
    """Only the hook heeds the agent's report, and only it and the agent heed their history."""
    mode, context = facts[Request].mode, facts[RunContext]
    settings = facts[Request].settings
    findings = for_this_host(judge_all(facts), facts)
    findings = with_advertised_ids(on_firm_ground(findings, facts), facts)
    findings |= (spared := spared_by_the_canary(findings))
    if mode is Mode.CRON:
        state = with_fallbacks(state, facts)
        if not context.interruption and not facts[Request].settings_are_unread:
            findings = (
                with_agents(findings, agents, context, settings)
                if agents.time
                else awaiting_the_agent(findings, facts)
            )
    if mode.periodic:
        findings, state = steady(findings, state, context.time)
        state = with_the_mounts_rest(state, findings, facts)
    # A run that cannot read the record must not open a node that was closed.
    maintenance = known(facts.get(Maintenance, state.maintenance), state.maintenance)
    state = replace(state, maintenance=maintenance.at(context.time))
    findings = folded_and_silenced(findings, state.maintenance.silenced)
    findings, gpus = weigh_cards(findings, facts)
    if knows_the_settings(facts):  # else a class that is still blocked keeps its meaning
        state = replace(state, classes=settings.classes)
    report = Report(
        *(context.host, context.time, findings, gpus, state.classes),
        published=published(findings, settings),
        maintenance=state.maintenance,
        turned_off=_turned_off(facts[Request]),
        inventory=take_inventory(facts),
    )
    report, update = add_to_history(report, facts)
    # A startd that has just begun has been told nothing.
    announced = " ".join((context.startd, report.status.value, report.gist))
    is_news = announced != state.announced
    state = replace(state, announced=announced, spared=bool(spared))
    return Verdict(report, state, is_news, update)


def _turned_off(request: Request) -> tuple[str, ...]:
    """What --skip leaves out of a manual run, the person knows."""
    skipped = {*request.settings.skip} - {*request.only}
    return tuple(sorted(skipped.union(request.skip if request.mode.periodic else ())))
