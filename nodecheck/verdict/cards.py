"""Weighs the bad cards against the slots: one that no job can be given closes nothing."""

from nodecheck.checks import declaration
from nodecheck.condor.gpus import OFFLINE_KNOB, is_among
from nodecheck.condor.knobs import Config
from nodecheck.model.closure import Closure, Latch, Scope, Source
from nodecheck.model.facts import Facts, fact_in
from nodecheck.model.finding import ById, CardFault, Finding, Status
from nodecheck.model.kinds import NOTHING
from nodecheck.model.offline_gpus import OfflineGpus
from nodecheck.model.record import replace
from nodecheck.model.report import Gpus
from nodecheck.model.request import Request
from nodecheck.model.text import advice, count, one_line, shell
from nodecheck.probes.gpu.offer import Offer
from nodecheck.probes.gpu.survey import GpuSurvey


def weigh_cards(
    findings: ById, closures: list[Closure], facts: Facts
) -> tuple[ById, tuple[Closure, ...], Gpus]:
    """Afterwards, a finding has cards only if they are unfit for jobs."""
    node = _Node(facts, {one.scope.card for one in closures if one.scope.card and one.scope.kind})
    weighed = dict(findings)
    for id_, one in findings.items():
        if one.cards:
            weighed[id_] = node.weighed(id_, one) if one.blocks else replace(one, cards=())
        if one.measurements.gpus_in_sight is not None:
            weighed[id_] = node.counted(weighed[id_], one.measurements.gpus_in_sight)

    in_danger = {one.check for one in closures if node.offer.may_reach_a_job(one.scope.card)}

    def narrowed(closure: Closure) -> Closure:
        is_harmless = closure.scope.card and closure.check not in in_danger
        return replace(closure, scope=Scope(card=closure.scope.card)) if is_harmless else closure

    return weighed, tuple(map(narrowed, closures)), node.gpus(closures)


class _Node:
    def __init__(self, facts: Facts, bad: set[str]) -> None:
        survey = fact_in(facts, GpuSurvey())
        self.config = fact_in(facts, Config({}))
        self.taken_out = fact_in(facts, OfflineGpus())
        self.is_automatic = facts[Request].settings.gpu.auto_offline
        self.bad = bad
        self.is_told = survey.offer is not None
        sites = [one for one in bad if is_among(one, self.config.words(OFFLINE_KNOB))]
        self.offer = survey.offer or Offer(sorted(bad) if survey.sought else [], offline=sites)
        self.has_an_open_slot = self.offer.has_a_slot_without(bad)

    def weighed(self, check_id: str, finding: Finding) -> Finding:
        cards = sorted(finding.cards, key=lambda card: not self.offer.may_reach_a_job(card.id))
        first, is_a_danger = cards[0], self.offer.may_reach_a_job(cards[0].id)
        if finding.status is not Status.FAIL:  # a block that stands while its check cannot look
            return finding if is_a_danger else finding.blocking(NOTHING)
        finding = finding.led_by(*cards)
        if is_a_danger:
            return replace(finding, remedy=self._how_to_spare_the_rest(first))
        state = "offline already" if first.id in self.offer.offline else "not offered to jobs"
        summary = one_line(f"{first.summary}; it is {state}")
        tells_the_way_back = isinstance(declaration(check_id).release, Latch)
        remedy = first.remedy if tells_the_way_back else self._with_the_way_back(first)
        return replace(finding, status=Status.WARN, summary=summary, remedy=remedy, blocks=NOTHING)

    def _how_to_spare_the_rest(self, card: CardFault) -> str:
        take_out = shell("nodecheck gpu offline {}", card.id)
        if card.id in self.offer.offline:
            note = (
                "It is offline, but its static slot would still give it to a job, and stays closed"
            )
            return f"{self._with_the_way_back(card)}\n{advice(note)}"
        if offline_card := self.taken_out.cards.get(card.id):
            if trouble := self.taken_out.trouble:
                again = take_out if offline_card.by_hand else "nodecheck agent"
                return advice(f"It could not be taken out: {trouble}. Mend that, then", again)
            note = "The startd offers it again, until the agent's next run"
            return advice(note, "nodecheck agent")
        if card.is_mended_at_once or not self.is_told:
            return card.remedy
        if set(self.offer.online) <= self.bad:
            note = "No good card is left, so taking it out would not help"
            return f"{card.remedy}\n{advice(note)}"
        if self.is_automatic:
            note = "The agent takes it out at its next run, and puts it back once it is healthy"
            return f"{card.remedy}\n{advice(note, 'nodecheck agent')}"
        note = f"Until then, take it out. To put it back: nodecheck gpu online {card.id}"
        return f"{card.remedy}\n{advice(note, take_out)}"

    def _with_the_way_back(self, card: CardFault) -> str:
        offline_card = self.taken_out.cards.get(card.id)
        if card.id in self.config.words(OFFLINE_KNOB):
            note = f"Then remove it from {OFFLINE_KNOB} ({self.config.where(OFFLINE_KNOB)})"
        elif offline_card and (offline_card.by_hand or offline_card.keeps_failing):
            note = f"Then put it back: nodecheck gpu online {card.id}"
        elif offline_card:
            note = "The agent puts it back once it is healthy"
        else:
            return card.remedy
        return f"{card.remedy}\n{advice(note)}"

    def counted(self, finding: Finding, in_sight: tuple[str, ...]) -> Finding:
        on_offer = (one for one in in_sight if not self.is_told or one in self.offer.online)
        usable = [one for one in on_offer if not is_among(one, self.bad)]
        if finding.status is Status.OK:
            finding = replace(finding, summary=count(len(usable), "usable GPU"))
        measurements = replace(finding.measurements, gpus_usable=len(usable))
        return finding.measuring(measurements).noting(usable=usable)

    def gpus(self, closures: list[Closure]) -> Gpus:
        meant_for_jobs = {*self.offer.in_slots, *self.offer.offline, *self.taken_out.cards}
        out: dict[str, Closure] = {}
        # An order speaks only for a card whose findings a wider fault has hidden.
        for one in sorted(closures, key=lambda one: one.source is not Source.CHECK):
            if one.scope.card in meant_for_jobs:
                out.setdefault(one.scope.card, one)
        # Before version 25, a claim on a static slot goes on starting jobs on an offline card.
        static = {id_ for one in self.offer.holdings if not one.is_partitionable for id_ in one.ids}
        gated = [one for one in out if one in static or self.offer.may_reach_a_job(one)]
        return Gpus(tuple(out.values()), tuple(gated), self.has_an_open_slot)
