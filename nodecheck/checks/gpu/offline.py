from nodecheck.checks.gpu._driver import ANY_CARD_FAULT
from nodecheck.model.check import Findings, check
from nodecheck.model.finding import Basis, fail, ok, skip, warn
from nodecheck.model.kinds import GPU
from nodecheck.model.offline_gpus import LATCH, OfflineCard, OfflineGpus
from nodecheck.model.text import advice, shell
from nodecheck.probes.gpu.survey import GpuSurvey

_CODES = {
    "by-hand": "Once the card is repaired, run nodecheck gpu online ID.",
    "keeps-failing": "Have the card tested or replaced. Then run nodecheck gpu online ID.",
    "not-kept": "Mend the disk, or delete the damaged file and take its cards out again.",
    "taken-out": "Mend the card, and the agent puts it back. So does nodecheck gpu online.",
}


@check(
    "gpu.offline", _CODES, blocks=GPU, behind=ANY_CARD_FAULT, basis=Basis.OBSERVED, release=LATCH
)
def no_card_is_kept_out(survey: GpuSurvey, taken_out: OfflineGpus) -> Findings:
    """nodecheck keeps no card out of service that shows no fault now.

    It warns of such a card. It fails while a slot still offers it, as just after a restart of the
    startd, so that the gate keeps jobs off the card until the agent has taken it out again. It
    also fails if the list of those cards is lost, since any of them may be on it.
    """
    yield (skip if survey.is_bare else ok)("nodecheck has taken no card out")
    if taken_out.disk_error:
        note = "Mend its disk. If the file is damaged, delete it, and take its cards out again"
        summary = f"the list of the cards that are out: {taken_out.disk_error}"
        yield (fail if taken_out.is_lost else warn)("not-kept", summary, advice(note))
    for gpu_id, offline_card in taken_out.cards.items():
        code, how = _why_out(offline_card, taken_out.trouble)
        why = f". Its fault was: {offline_card.summary}" if offline_card.summary else ""
        note = "If it is repaired, put it back"
        remedy = advice(note, shell("nodecheck gpu online {}", gpu_id))
        yield fail(code, f"{gpu_id} {how}{why}", remedy).confined_to(gpu_id)


def _why_out(offline_card: OfflineCard, trouble: str) -> tuple[str, str]:
    if offline_card.by_hand:
        return "by-hand", "was taken out by hand"
    if offline_card.keeps_failing:
        how = f"failed {LATCH.strikes} times in {LATCH.days} days, so it stays out"
        return "keeps-failing", how
    if trouble:
        return "taken-out", f"was taken out, and the agent cannot change that: {trouble}"
    return "taken-out", "was taken out, and the agent has not seen it healthy since"
