from nodecheck.checks._gaps import unanswered
from nodecheck.checks.gpu._bad_card import about_missing
from nodecheck.checks.gpu._defects import report_defects
from nodecheck.checks.gpu._driver import REBOOT
from nodecheck.checks.gpu._usable import usable_ids
from nodecheck.condor.gpus import is_among, is_uuid
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, Each, NoAnswer, Why
from nodecheck.model.finding import Measurements, fail, ok, skip, unknown, warn
from nodecheck.model.kinds import GPU
from nodecheck.model.request import Request
from nodecheck.model.text import advice, count, listing
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.gpu import nvml as codes
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.nvml import Nvml, pci_address
from nodecheck.probes.gpu.survey import NVIDIA, GpuSurvey

_CODES = {
    "lost": "Reboot the node, and reseat or replace a card that stays away.",
    "not-listed": "Reboot the node, and reseat or replace a card that stays away.",
    "too-few": "Reseat or replace the card, or change gpu.expected.",
    "not-driven": "See in dmesg why the driver left the card out, or set gpu.expected.",
}


@check("gpu.cards", _CODES, blocks=GPU, behind=("gpu.driver",), is_first_hand=True)
def cards_are_there(
    request: Request,
    survey: GpuSurvey,
    config: Attempt[Config],
    slots: Attempt[Slots],
    nvml: Attempt[Nvml],
    cuda: Each[CudaView],
    discovery: Attempt[Discovery],
) -> Findings:
    """Every card that should be there is.

    What should be there is `gpu.expected`, else what the startd advertises, else the compute cards
    on the PCI bus. Sets of ids are compared, so MIG, `-repeat` and `-divide` are no fault.
    """
    tolerated_errors = request.settings.override("gpu.ecc").thresholds.get("uncorrected", 0)
    usable = usable_ids(survey, nvml, cuda, discovery, tolerated_errors)
    if isinstance(slots, NoAnswer) and slots.why is not Why.NOT_APPLICABLE:
        yield unanswered(slots)
    if not isinstance(nvml, NoAnswer) and not nvml.error:
        yield from _against_nvml(survey, config, nvml)
        found = max(len(nvml.cards), len(usable))
    elif survey.wants_nvidia:
        yield unknown("unavailable", "the driver cannot list the cards").explained_by("gpu.cuda")
        found = None
    else:
        found = len(usable) if isinstance(discovery, NoAnswer) else len(set(discovery.ids))
    if found is not None and found < (survey.expected or 0):
        note = "Reseat or replace the card, or change gpu.expected"
        summary = f"gpu.expected is {survey.expected}, and the node has {count(found, 'GPU')}"
        yield fail("too-few", summary, advice(note, "lspci -nn | grep -iE 'nvidia|amd'"))
    if found or survey.wanted:
        finding = ok(f"{count(len(usable), 'usable GPU')}", usable=usable)
        yield finding.measuring(Measurements(gpus_usable=len(usable)))
    else:
        yield skip("no GPU here")


def _against_nvml(survey: GpuSurvey, config: Attempt[Config], nvml: Nvml) -> Findings:
    yield from report_defects("gpu.cards", nvml, survey, config)
    present = [one for card in nvml.cards for one in (card.uuid, *(card.instances or ()))]
    lost = any(card.error == codes.GPU_IS_LOST and not card.uuid for card in nvml.cards)
    if any(card.error == codes.NO_PERMISSION and not card.uuid for card in nvml.cards):
        if not all(is_among(one, present) for one in survey.advertised):
            summary = "the driver refuses this account a card"
            yield unknown("unavailable", summary).explained_by("gpu.cuda")
        return
    offered = survey.offer.ids if survey.offer else []
    missing = [one for one in offered if is_uuid(one) and not is_among(one, present)]
    working = sum(map(bool, present))
    by_index = all(one.startswith("CUDA") for one in offered)
    if missing:
        how = "has fallen off the bus" if lost else "is advertised, and the driver does not list it"
        yield about_missing(missing, "lost" if lost else "not-listed", how, survey, config)
    elif lost or (by_index and working < len(survey.advertised)):
        verdict = warn if survey.advertised and all(map(is_uuid, offered)) else fail
        yield verdict(
            "lost", f"a card is lost: the driver lists only {count(working, 'card')}", REBOOT
        )
    driven = {card.pci for card in nvml.cards}
    idle = [
        card.address
        for card in survey.pci
        if card.vendor == NVIDIA and card.is_for_compute and pci_address(card.address) not in driven
    ]
    if idle and survey.expected is None and survey.sought and not (missing or lost or "" in driven):
        remedy = advice("See why, or set gpu.expected if it is meant", "dmesg | grep NVRM")
        summary = f"the driver does not list the card at PCI address {listing(idle)}"
        yield (warn if offered else fail)("not-driven", summary, remedy).about(*idle)
