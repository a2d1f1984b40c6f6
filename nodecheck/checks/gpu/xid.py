from nodecheck.checks.gpu._bad_card import RESET, about_card, warn_of_card
from nodecheck.checks.gpu._driver import DRIVER
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, known
from nodecheck.model.finding import ok
from nodecheck.model.kinds import GPU
from nodecheck.model.text import duration
from nodecheck.probes.gpu.nvml import Card, Nvml
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.gpu.xids import Xids

_CODES = {
    "hardware-error": "Take the card offline, reset it or reboot, then run dmesg --clear.",
    "suspect": "If it recurs, have the card tested.",
}


@check(
    "gpu.xid",
    _CODES,
    blocks=GPU,
    behind=(*DRIVER, "gpu.ecc", "gpu.remap"),
    needs_root=True,
    is_first_hand=True,
)
def no_hardware_xids(
    survey: GpuSurvey,
    config: Attempt[Config],
    nvml: Attempt[Nvml],
    xids: Xids,
    *,
    fail_codes: tuple[int, ...] = (46, 48, 54, 62, 64, 74, 79, 95, 110, 119, 120, 136, 140, 143),
    warn_codes: tuple[int, ...] = (32, 68, 92, 94, 109, 155, 156, 158),
    hours: float = 72,
) -> Findings:
    """The kernel's log holds no hardware error of a card.

    Codes that a job's own bug causes, such as 13, 31 and 43, and codes that are not listed, are
    ignored. A log that cannot be read is skipped, never taken as clean.
    """
    yield ok("no hardware Xid in the kernel's log")
    cards = {card.pci: card for card in known(nvml, Nvml()).cards}
    for xid in {(x.pci, x.code): x for x in xids.events if x.age < 3600 * hours}.values():
        card = cards.get(xid.pci) or Card(-1, pci=xid.pci)
        what = f"logged Xid {xid.code} {duration(xid.age)} ago"
        if xid.code in fail_codes:
            yield about_card(
                card, "hardware-error", what, f"{RESET}, then run dmesg --clear", survey, config
            )
        elif xid.code in warn_codes:
            yield warn_of_card(card, "suspect", what, "If it recurs, have the card tested")
