from nodecheck.checks._gaps import unanswered
from nodecheck.checks.gpu._bad_card import id_of_card, name_of, ok_as_far_as_read
from nodecheck.checks.gpu._driver import DRIVER
from nodecheck.checks.gpu._gpu_ids import advertised_names
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each, NoAnswer
from nodecheck.model.finding import Basis, fail, left_to_root, skip, warn
from nodecheck.model.kinds import GPU
from nodecheck.model.text import advice
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.holders import Holders
from nodecheck.probes.gpu.nvml import EXCLUSIVE, Nvml
from nodecheck.probes.gpu.offer import Offer
from nodecheck.probes.gpu.survey import GpuSurvey

LEFTOVER = "leftover"
_CODES = {LEFTOVER: "See what the process is, and end it if a job left it behind."}
# NVIDIA's own, which hold a card on behalf of others. The kernel cuts a name at 15 letters.
_SERVICES = ("nvidia-cuda-mps", "nv-hostengine", "dcgm")


@check("gpu.processes", _CODES, blocks=GPU, behind=DRIVER, needs_root=True, basis=Basis.OBSERVED)
def unclaimed_cards_are_free(
    survey: GpuSurvey, _: Slots, nvml: Nvml, cuda: Each[CudaView], holders: Each[Holders]
) -> Findings:
    """No process holds a card that no job has claimed.

    A job can leave one behind, which keeps the card's memory from the next job. That warns. In
    exclusive mode the next job could not start at all, so that card fails. Nothing is killed.
    """
    offer = survey.offer or Offer()  # with Slots, it is fresh
    found = holders.get("all", Holders())
    if isinstance(found, NoAnswer):
        yield unanswered(found)
        return
    if not offer.in_slots:
        yield skip("no slot has a GPU")
    elif found.unseen:
        yield left_to_root("needs root: a process on a card is hidden, or has just ended")
    else:
        yield ok_as_far_as_read(nvml, "processes", "no process holds an unclaimed card")
    for holder in found.outside_jobs:
        card, process = nvml.cards[holder.card], holder.process
        names = advertised_names(card, offer, nvml, cuda)
        ids = set(offer.in_slots).intersection(offer.ids if names is None else names)
        if ids and ids.isdisjoint(offer.claimed) and not process.name.startswith(_SERVICES):
            summary = (
                f"{name_of(card)} is unclaimed, and held by process {process.pid} "
                f"({process.name}) of {holder.owner}"
            )
            look = f"ps -o pid,user,lstart,comm -p {process.pid}"
            remedy = advice(f"If a job left it behind, end it (kill {process.pid})", look)
            verdict = fail if card.compute_mode in EXCLUSIVE else warn
            yield verdict(LEFTOVER, summary, remedy).confined_to(id_of_card(card))
