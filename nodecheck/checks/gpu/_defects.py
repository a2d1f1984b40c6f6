"""The one list of the readings that make a card unusable. The checks and the count share it."""

from collections.abc import Iterator

from nodecheck.checks.gpu._bad_card import RESET, about_card
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings
from nodecheck.model.facts import Attempt
from nodecheck.model.record import Record
from nodecheck.model.text import count
from nodecheck.probes.gpu.nvml import GPU_IS_LOST, Card, Nvml
from nodecheck.probes.gpu.survey import GpuSurvey

_RECOVERY = {
    1: "a reset",
    2: "a reboot",
    3: "its peers drained",
    4: "draining and a reset",
    6: "a reset of its bus",
    7: "a reboot of its system",
}


class Defect(Record):
    check: str  # the one that reports it
    code: str
    what: str
    note: str


def defects_of(card: Card, tolerated_errors: float = 0) -> Iterator[Defect]:
    if card.error == GPU_IS_LOST and card.uuid:
        yield Defect("gpu.cards", "lost", "has fallen off the bus", "Reboot the node")
    if (errors := card.uncorrected_errors or 0) > tolerated_errors:
        what = f"has had {count(errors, 'uncorrected ECC error')} since boot"
        yield Defect("gpu.ecc", "uncorrected", what, RESET)
    if card.remap_failed:
        yield Defect("gpu.remap", "remap-failed", "failed to remap bad memory", "Replace it")
    if action := _RECOVERY.get(card.recovery_action or 0):
        yield Defect("gpu.remap", "needs-recovery", f"needs {action}, its driver says", RESET)


def report_defects(
    check_id: str,
    nvml: Nvml,
    survey: GpuSurvey,
    config: Attempt[Config],
    tolerated_errors: float = 0,
) -> Findings:
    for card in nvml.cards:
        for defect in defects_of(card, tolerated_errors):
            if defect.check == check_id:
                yield about_card(card, defect.code, defect.what, defect.note, survey, config)
