"""The one path from facts to a verdict. No I/O: the same facts give the same verdict anywhere."""

from nodecheck.model.facts import Facts, Occasion, known
from nodecheck.model.maintenance import Maintenance
from nodecheck.model.memory import AgentReport, History
from nodecheck.model.record import replace
from nodecheck.model.report import Report, Verdict
from nodecheck.model.request import Mode, Request
from nodecheck.verdict.agents import awaiting_the_agent, with_agents
from nodecheck.verdict.cards import card_by_card
from nodecheck.verdict.chronicling import in_history
from nodecheck.verdict.grounds import on_firm_ground
from nodecheck.verdict.judge import judge_all
from nodecheck.verdict.naming import with_advertised_ids
from nodecheck.verdict.published import published
from nodecheck.verdict.roles import for_this_host
from nodecheck.verdict.silences import folded_and_silenced
from nodecheck.verdict.spared import spared_by_the_canary
from nodecheck.verdict.steady import (
    knows_the_settings,
    steady,
    with_fallbacks,
    with_the_mounts_rest,
)
from nodecheck.verdict.traits import traits_in


def decide(facts: Facts, agents: AgentReport, history: History) -> Verdict:
    """Only the hook heeds the agent's report, and only it and the agent heed their history."""
    mode, occasion = facts[Request].mode, facts[Occasion]
    settings = facts[Request].settings
    findings = for_this_host(judge_all(facts), facts)
    findings = with_advertised_ids(on_firm_ground(findings, facts), facts)
    findings |= (spared := spared_by_the_canary(findings))
    if mode is Mode.CRON:
        history = with_fallbacks(history, facts)
        if not occasion.interruption and not facts[Request].settings_are_unread:
            findings = (
                with_agents(findings, agents, occasion, settings)
                if agents.time
                else awaiting_the_agent(findings, facts)
            )
    if mode.periodic:
        findings, history = steady(findings, history, occasion.time)
        history = with_the_mounts_rest(history, findings, facts)
    # A run that cannot read the record must not open a node that was closed.
    maintenance = known(facts.get(Maintenance, history.maintenance), history.maintenance)
    history = replace(history, maintenance=maintenance.at(occasion.time))
    findings = folded_and_silenced(findings, history.maintenance.silenced)
    findings, gpus = card_by_card(findings, facts)
    if knows_the_settings(facts):  # else a class that is still blocked keeps its meaning
        history = replace(history, classes=settings.classes)
    report = Report(
        *(occasion.host, occasion.time, findings, gpus, history.classes),
        published=published(findings, settings),
        maintenance=history.maintenance,
        turned_off=_turned_off(facts[Request]),
        traits=traits_in(facts),
    )
    report, look = in_history(report, facts)
    # A startd that has just begun has been told nothing.
    announced = " ".join((occasion.startd, report.status.value, report.gist))
    is_news = announced != history.announced
    history = replace(history, announced=announced, spared=bool(spared))
    return Verdict(report, history, is_news, look)


def _turned_off(request: Request) -> tuple[str, ...]:
    """What --skip leaves out of a manual run, the person knows."""
    skipped = {*request.settings.skip} - {*request.only}
    return tuple(sorted(skipped.union(request.skip if request.mode.periodic else ())))
