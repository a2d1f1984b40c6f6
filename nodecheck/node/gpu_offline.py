"""Takes GPUs out of service and puts them back: for the agent, and for `nodecheck gpu`."""

import os
from collections.abc import Callable

from nodecheck.actions.gpu_offline import DEADLINE, OfflineRequest, OfflineResult
from nodecheck.condor.gpus import OFFLINE_KNOB, is_among, short_id
from nodecheck.condor.knobs import Config
from nodecheck.condor.offline import OFFLINE_FILE
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import Facts, NoAnswer, NoFact, Unavailable, fact_in
from nodecheck.model.finding import Status
from nodecheck.model.maintenance import OrderResult
from nodecheck.model.offline_gpus import OFFLINE_CHECK, OfflineCard, OfflineChange, OfflineGpus
from nodecheck.model.record import replace
from nodecheck.model.report import Report, area_of
from nodecheck.model.request import Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.model.text import listing
from nodecheck.node.facts import gather_facts
from nodecheck.node.gpu_offline_rules import (
    change_for,
    faulty_cards,
    offline_card_for,
    replaced_cards,
)
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.offer import Offer
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.gpu.xids import note_a_reset
from nodecheck.verdict import decide


def update_offline_gpus(facts: Facts, report: Report, forewarn: Callable[[Facts], object]) -> Facts:
    """The facts as they are afterwards. A reconfig makes the hook look, so it is told first."""
    offer, before = fact_in(facts, GpuSurvey()).offer, facts.get(OfflineGpus)
    if not (offer and isinstance(before, OfflineGpus) and isinstance(facts.get(Slots), Slots)):
        return facts
    if before.is_lost:  # only an admin knows which cards were out
        return facts
    change = change_for(report, facts, offer)
    change = replace(change, replaced=replaced_cards(before, offer))
    if not (change.take or before.cards or os.path.exists(OFFLINE_FILE)):
        return facts
    if (after := before.revised(change)).cards.keys() != before.cards.keys():
        forewarn(facts | {OfflineGpus: after})
    try:
        result = _apply(change, offer, facts, report)
    except NoFact as failure:
        still_out = before.revised(replace(change, release=()))
        return facts | {OfflineGpus: replace(still_out, trouble=str(failure))}
    survey = replace(facts[GpuSurvey], offer=result.offer)
    return facts | {OfflineGpus: result.taken_out, GpuSurvey: survey}


def take_out(name: str, request: Request) -> OrderResult:
    """Raises NoFact with the reason that it was not done."""
    facts, report, offer = _look(request)
    ids = _ids_of(name, offer.ids, facts)
    faults = faulty_cards(report)
    unexplained = OfflineCard(report.time, len(offer.ids))
    take = {
        one: offline_card_for(faults[one], offer, facts) if one in faults else unexplained
        for one in ids
    }
    result = _apply(OfflineChange(report.time, take, by_hand=True), offer, facts, report)
    if trouble := result.taken_out.trouble:
        raise Unavailable(f"the startd still offers {listing(ids)}: {trouble}")
    back = f"To put it back: nodecheck gpu online {ids[0] if len(ids) == 1 else name}"
    return _outcome(f"Out of service: {listing(ids)}. Running jobs may finish. {back}", result)


def put_back(name: str, request: Request) -> OrderResult:
    """The same. It is the admin's word that the card was reset, so its Xids are forgotten."""
    facts, report, offer = _look(request)
    ids = _ids_of(name, [*offer.ids, *fact_in(facts, OfflineGpus()).cards], facts)
    for card in fact_in(facts, Nvml()).cards:
        if any(is_among(one, (*card.names, f"CUDA{card.index}")) for one in ids):
            note_a_reset(card.pci)
    result = _apply(OfflineChange(report.time, release=ids, by_hand=True), offer, facts, report)
    if set(ids).isdisjoint(result.offer.offline):
        said = f"In service: {listing(ids)}. If a fault remains, nodecheck will say so."
        return _outcome(said, result)
    config: Config = facts[Config]
    why = result.taken_out.trouble or f"the site keeps it so, with {config.cite(OFFLINE_KNOB)}"
    raise Unavailable(f"{listing(ids)} is still offline: {why}")


def _outcome(said: str, result: OfflineResult) -> OrderResult:
    error = result.taken_out.disk_error
    return OrderResult([said, f"But {error}."] if error else [said], is_done=not error)


def _look(request: Request) -> tuple[Facts, Report, Offer]:
    facts = gather_facts(replace(request, only=("gpu", "config", OFFLINE_CHECK, "gpu.cards")))
    for needed in (Config, Daemons, GpuSurvey, Slots):
        if isinstance(facts[needed], NoAnswer):
            raise NoFact(facts[needed])
    return facts, decide(facts, AgentReport(), RunState()).report, facts[GpuSurvey].offer


def _ids_of(name: str, choices: list[str], facts: Facts) -> tuple[str, ...]:
    """A card can also go by its whole UUID, and in MIG mode stands for its instances."""
    cards, name = fact_in(facts, Nvml()).cards, name.lower()
    choices = list(dict.fromkeys(choices))
    named = (card for card in cards if name in (card.uuid.lower(), short_id(card.uuid).lower()))
    aliases = [alias for card in named for alias in card.names]
    if ids := [one for one in choices if one.lower() == name or is_among(one, aliases)]:
        return tuple(ids)
    raise Unavailable(f"there is no such GPU; the startd has {listing(choices, 16) or 'none'}")


def _apply(change: OfflineChange, offer: Offer, facts: Facts, report: Report) -> OfflineResult:
    config, daemons = facts[Config], facts[Daemons]
    order = OfflineRequest(change, offer, _objection(config, daemons, report))
    result = gather({OfflineResult}, [order, config, daemons], DEADLINE)[OfflineResult]
    if not isinstance(result, OfflineResult):
        raise NoFact(result)
    return result


def _objection(config: Config, daemons: Daemons, report: Report) -> str:
    """A reconfig also brings in any edit that the startd has not read, which might stop it."""
    in_the_way = (
        id_
        for id_, finding in report.problems.items()
        if id_ == "config.current" or (area_of(id_) == "config" and finding.status is Status.FAIL)
    )
    signs = [*(config.unread or ()), *in_the_way]
    if signs and config.changed_since(daemons.startd_configured):
        return f"the configuration has edits that await a condor_reconfig (see {listing(signs, 3)})"
    return ""
