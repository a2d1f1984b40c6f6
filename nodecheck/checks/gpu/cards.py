from typing import Optional

from nodecheck.checks._gaps import unanswered
from nodecheck.checks.gpu._access import Obstruction, device_files_in_the_way
from nodecheck.checks.gpu._bad_card import RESEAT
from nodecheck.checks.gpu._defects import defects
from nodecheck.checks.gpu._driver import REBOOT
from nodecheck.checks.gpu._gpu_ids import amd_ids, ids_in_sight, with_advertised_ids
from nodecheck.condor.gpus import is_among, is_uuid
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, Why, answered, known
from nodecheck.model.finding import Basis, Finding, Measurements, fail, ok, skip, unknown, warn
from nodecheck.model.kinds import GPU, NOTHING
from nodecheck.model.offline_gpus import OfflineGpus
from nodecheck.model.record import replace
from nodecheck.model.text import advice, count, listing
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.nvml import Nvml, pci_address
from nodecheck.probes.gpu.survey import CARD_NODE, NVIDIA, GpuSurvey
from nodecheck.probes.host.accounts import Identities

_CODES = {
    "lost": f"{RESEAT}.",
    "not-listed": f"{RESEAT}.",
    "too-few": "Reseat or replace the card, or change gpu.expected.",
    "not-driven": "See in dmesg why the driver left the card out, or set gpu.expected.",
}
_REFUSED = unknown("unavailable", "the driver refuses this account a card").explained_by("gpu.cuda")


@check(
    "gpu.cards",
    _CODES,
    blocks=GPU,
    behind=("gpu.driver",),
    basis=Basis.OBSERVED,
    revises=with_advertised_ids,
)
def cards_are_there(
    survey: GpuSurvey,
    who: Identities,
    slots: Attempt[Slots],
    nvml: Attempt[Nvml],
    cuda: Each[CudaView],
    discovery: Attempt[Discovery],
    taken_out: Attempt[OfflineGpus],
) -> Findings:
    """Every card that should be there is.

    What should be there is `gpu.expected`, else what the startd advertises, else the compute cards
    on the PCI bus. Sets of ids are compared, so MIG, `-repeat` and `-divide` are no fault.
    """
    in_sight, missing = ids_in_sight(survey, nvml, cuda, discovery), []
    hiding = _what_hides_cards(survey, who.acting.name, cuda)
    if isinstance(slots, NoAnswer) and slots.why is not Why.NOT_APPLICABLE:
        yield unanswered(slots)
    if not isinstance(nvml, NoAnswer) and not nvml.error and (nvml.cards or not hiding):
        amds = amd_ids(survey, nvml, cuda, discovery)
        offered = [one for one in (survey.offer.ids if survey.offer else ()) if one not in amds]
        missing = [one for one in offered if is_uuid(one) and not is_among(one, nvml.names)]
        yield from _against_nvml(survey, nvml, offered, missing, hiding)
        lost = [card for card in nvml.cards if card.is_lost]
        missing += [one for one in offered if any(is_among(one, card.names) for card in lost)]
        in_sight = [one for one in in_sight if not any(is_among(one, c.names) for c in lost)]
        found = len(nvml.cards) - len(lost) + len(amds)
        # The setting may count MIG instances instead, which must not make up for a lost card.
        if found + len(lost) < (survey.expected or 0):
            found = max(found, len(in_sight))
    elif survey.wants_nvidia:
        said = known(nvml, Nvml())
        why = f": {said.library} says {said.error_text}" if said.library else ""
        summary = f"the driver cannot list the cards{why}"
        yield unknown("unavailable", summary).explained_by("gpu.cuda")
        found = None
    else:
        found = len(in_sight) if isinstance(discovery, NoAnswer) else len(set(discovery.ids))
    if found is not None and found < (expected := survey.expected or 0):
        note = "Reseat or replace the card, or change gpu.expected"
        summary = f"gpu.expected is {expected}, and the node has {count(found, 'GPU')}"
        remedy = advice(note, "lspci -nn | grep -iE 'nvidia|amd'")
        finding = _blamed_on(hiding, fail("too-few", summary, remedy))
        gone = {*missing, *known(taken_out, OfflineGpus()).cards} - set(in_sight)
        if not found or found + len(gone) < expected:
            yield finding
        elif not (hiding and missing):  # which gpu.cuda tells
            yield finding.blocking(NOTHING)
    if found or survey.wanted:
        finding = ok(f"jobs can see {count(len(in_sight), 'GPU')}")
        yield finding.measuring(Measurements(gpus_in_sight=tuple(in_sight)))
    else:
        yield skip("not here: no GPU was found")


def _what_hides_cards(
    survey: GpuSurvey, account: str, cuda: Each[CudaView]
) -> Optional[Obstruction]:
    """NVML leaves a card out of its list, with no error, if it cannot open the card's file."""
    view = answered(cuda).get(account, CudaView())
    of_cards = [node for node in view.closed_nodes if CARD_NODE.fullmatch(node.path)]
    return device_files_in_the_way(account, of_cards, survey)


def _blamed_on(cause: Optional[Obstruction], finding: Finding) -> Finding:
    if not cause:
        return finding
    return replace(finding, summary=f"{finding.summary}: {cause.why}", remedy=cause.remedy)


def _against_nvml(
    survey: GpuSurvey,
    nvml: Nvml,
    offered: list[str],
    missing: list[str],
    hiding: Optional[Obstruction],
) -> Findings:
    yield from defects("gpu.cards", nvml.cards)
    lost = any(card.is_lost and not card.uuid for card in nvml.cards)
    if any(card.is_refused for card in nvml.cards):
        if not all(is_among(one, nvml.names) for one in survey.advertised):
            yield _REFUSED
        return
    working = len(nvml.names)
    by_index = offered and all(one.startswith("CUDA") for one in offered)
    lacks_an_index = by_index and working < len(survey.advertised)
    if missing and hiding and not lost:
        yield _blamed_on(hiding, _REFUSED)
    elif missing:
        yield from (_missing(one, lost).confined_to(one) for one in missing)
    elif lost or lacks_an_index:
        verdict = warn if survey.advertised and all(map(is_uuid, offered)) else fail
        summary = f"a card is lost: the driver lists only {count(working, 'card')}"
        yield _blamed_on(None if lost else hiding, verdict("lost", summary, REBOOT))
    driven = {card.pci for card in nvml.cards}
    idle = [
        card.address
        for card in survey.pci
        if card.vendor == NVIDIA and card.is_for_compute and pci_address(card.address) not in driven
    ]
    if idle and survey.expected is None and survey.sought and not (missing or lost or "" in driven):
        remedy = advice("See why, or set gpu.expected if it is meant", "dmesg | grep NVRM")
        summary = f"the driver does not list the card at PCI address {listing(idle)}"
        finding = (warn if offered else fail)("not-driven", summary, remedy).about(*idle)
        yield _blamed_on(hiding, finding)


def _missing(gpu_id: str, a_card_is_lost: bool) -> Finding:
    if a_card_is_lost:
        note = f"{RESEAT}. A startd that restarts before then finds no GPU at all"
        return fail("lost", f"{gpu_id} has fallen off the bus", advice(note))
    anew = "Create the MIG instances again, then restart the startd"
    remedy = advice(anew if gpu_id.startswith("MIG-") else RESEAT)
    return fail("not-listed", f"{gpu_id} is advertised, and the driver does not list it", remedy)
