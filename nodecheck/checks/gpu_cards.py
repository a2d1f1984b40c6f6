"""The NVIDIA driver works, and its cards are there and healthy."""

from collections.abc import Iterator

from nodecheck.checks.gpu_wording import (
    REBOOT,
    RESET,
    about_card,
    about_missing,
    name_of,
    silent_driver,
    usable_ids,
)
from nodecheck.condor.gpus import is_among, is_uuid
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, Why, answered, known
from nodecheck.probes.gpu import nvml as codes
from nodecheck.probes.gpu.cuda import SYSTEM_NOT_READY, CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.nvml import Card, Nvml, pci_address
from nodecheck.probes.gpu.survey import NVIDIA, GpuSurvey
from nodecheck.probes.gpu.xids import Xids
from nodecheck.probes.startd import Slots
from nodecheck.report import GPU, Finding, fail, ok, skip, unknown, warn
from nodecheck.text import advice, count, duration, listing

_RECOVERY = {1: "a reset", 2: "a reboot", 3: "its peers drained", 4: "draining and a reset"}
_DRIVER = ("gpu.driver", "gpu.cards")


@check("gpu.driver", blocks=GPU)
def driver_works(survey: GpuSurvey, nvml: Attempt[Nvml]) -> Finding:
    """The NVIDIA driver answers, and its kernel module and libraries are of one version.

    After an upgrade the old module stays loaded: running jobs carry on, and new ones fail. A
    driver that hangs or crashes fails here, and the rest of the report stands.
    """
    matters = survey.wants_nvidia or (survey.has_nvidia_nodes and survey.sought)
    if isinstance(nvml, NoAnswer):
        return silent_driver(nvml, matters)
    if not nvml.error:
        return ok(f"NVIDIA driver {nvml.version} answers")
    if nvml.error == codes.VERSION_MISMATCH and matters:
        loaded = f" (version {survey.module_version})" if survey.module_version else ""
        summary = f"version mismatch: the loaded kernel module{loaded} is not the library's"
        return fail(summary, REBOOT)
    if nvml.error == codes.NO_PERMISSION and matters:
        return unknown(f"NVML refuses this account: {nvml.error_text}").explained_by("gpu.cuda")
    if nvml.error == codes.LIBRARY_NOT_FOUND and matters and survey.has_nvidia_nodes:
        finding = unknown("libnvidia-ml.so.1 cannot be loaded, so the cards' health is not known")
        return finding.explained_by("gpu.cuda") if survey.wants_nvidia else skip(finding.summary)
    if not survey.wants_nvidia:
        return skip("no NVIDIA card is in use here")
    remedy = advice("Install or load the driver", "modprobe nvidia", "nvidia-smi", RESTART_STARTD)
    return fail(f"the NVIDIA driver does not work: {nvml.error_text}", remedy)


@check("gpu.cards", blocks=GPU, behind=("gpu.driver",))
def cards_are_there(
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
    usable = usable_ids(survey, nvml, cuda, discovery)
    if isinstance(slots, NoAnswer) and slots.why is not Why.NOT_APPLICABLE:
        yield unanswered(slots)
    if not isinstance(nvml, NoAnswer) and not nvml.error:
        yield from _against_nvml(survey, config, nvml)
        found = max(len(nvml.cards), len(usable))
    elif survey.wants_nvidia:
        yield unknown("the driver cannot list the cards").explained_by("gpu.cuda")
        found = None
    else:
        found = len(usable) if isinstance(discovery, NoAnswer) else len(set(discovery.ids))
    if found is not None and found < (survey.expected or 0):
        note = "Reseat or replace the card, or change gpu.expected"
        summary = f"gpu.expected is {survey.expected}, and the node has {count(found, 'GPU')}"
        yield fail(summary, advice(note, "lspci -nn | grep -iE 'nvidia|amd'"))
    if found or survey.wanted:
        yield ok(f"{count(len(usable), 'usable GPU')}", gpus_usable=len(usable), usable=usable)
    else:
        yield skip("no GPU here")


def _against_nvml(survey: GpuSurvey, config: Attempt[Config], nvml: Nvml) -> Findings:
    for card in nvml.cards:
        if card.error == codes.GPU_IS_LOST and card.uuid:
            yield about_card(card, "has fallen off the bus", "Reboot the node", survey, config)
    present = [one for card in nvml.cards for one in (card.uuid, *(card.instances or ()))]
    lost = any(card.error == codes.GPU_IS_LOST and not card.uuid for card in nvml.cards)
    if any(card.error == codes.NO_PERMISSION and not card.uuid for card in nvml.cards):
        if not all(is_among(one, present) for one in survey.advertised):
            yield unknown("the driver refuses this account a card").explained_by("gpu.cuda")
        return
    offered = survey.offer.ids if survey.offer else []
    missing = [one for one in offered if is_uuid(one) and not is_among(one, present)]
    working = sum(map(bool, present))
    by_index = all(one.startswith("CUDA") for one in offered)
    if missing:
        how = "has fallen off the bus" if lost else "is advertised, and the driver does not list it"
        yield about_missing(missing, how, survey, config)
    elif lost or (by_index and working < len(survey.advertised)):
        verdict = warn if survey.advertised and all(map(is_uuid, offered)) else fail
        yield verdict(f"a card is lost: the driver lists only {count(working, 'card')}", REBOOT)
    driven = {card.pci for card in nvml.cards}
    idle = [
        card.address
        for card in survey.pci
        if card.vendor == NVIDIA and card.is_for_compute and pci_address(card.address) not in driven
    ]
    if idle and survey.expected is None and survey.sought and not (missing or lost or "" in driven):
        remedy = advice("See why, or set gpu.expected if it is meant", "dmesg | grep NVRM")
        summary = f"the driver does not list the card at PCI address {listing(idle)}"
        yield (warn if offered else fail)(summary, remedy)


@check("gpu.fabric", blocks=GPU, behind=("gpu.driver",))
def fabric_is_up(survey: GpuSurvey, nvml: Nvml, cuda: Each[CudaView]) -> Finding:
    """On a machine with NVSwitches, the fabric manager has done its work.

    It must run, at the driver's exact version. Otherwise CUDA fails with error 802.
    """
    refused = any(view.error == SYSTEM_NOT_READY for view in answered(cuda).values())
    ready = [card.fabric_ready for card in nvml.cards if card.fabric_ready is not None]
    if refused or (survey.sought and not all(ready)):
        note = f"Run the fabric manager of version {nvml.version}"
        remedy = advice(note, "systemctl restart nvidia-fabricmanager")
        return fail("the fabric manager is down or has failed, so CUDA cannot start", remedy)
    return ok("the fabric is up") if ready else skip("no card reports a fabric")


@check("gpu.ecc", blocks=GPU, behind=_DRIVER)
def memory_has_no_errors(
    survey: GpuSurvey, config: Attempt[Config], nvml: Nvml, *, uncorrected: int = 0
) -> Findings:
    """No card has had an uncorrected memory error since the driver was loaded.

    Corrected errors and lifetime counters are not counted. Without persistence mode the counter
    is reset whenever the card is idle, and only `gpu.xid` remembers.
    """
    yield from _unread(nvml, "uncorrected_errors", "ECC", "no uncorrected memory errors")
    for card in nvml.cards:
        if (card.uncorrected_errors or 0) > uncorrected:
            errors = count(card.uncorrected_errors or 0, "uncorrected ECC error")
            yield about_card(card, f"has had {errors} since boot", RESET, survey, config)


@check("gpu.remap", blocks=GPU, behind=(*_DRIVER, "gpu.ecc"))
def memory_can_be_repaired(
    survey: GpuSurvey, config: Attempt[Config], nvml: Nvml, *, rows: int = 512, pages: int = 63
) -> Findings:
    """No card has failed to remap bad memory, or waits for a reset.

    A failed remap means that the card must be replaced. A pending one does not affect new work, so
    it warns, as do lifetime counts of remapped rows and retired pages at their limits. A card
    whose driver asks for a reset or a reboot fails.
    """
    yield from _unread(nvml, "remap_pending", "remapping", "no remap has failed or is pending")
    for card in nvml.cards:
        if card.remap_failed:
            yield about_card(card, "failed to remap bad memory", "Replace it", survey, config)
        if action := _RECOVERY.get(card.recovery_action or 0):
            yield about_card(card, f"needs {action}, its driver says", RESET, survey, config)
        if card.remap_pending:
            yield _warning(card, "has a remap pending, and needs a reset", RESET)
        if (card.remapped_rows or 0) >= rows or (card.retired_pages or 0) >= pages:
            yield _warning(card, "has little spare memory left for remaps", "Plan to replace it")


@check("gpu.slowdown", behind=_DRIVER)
def clocks_are_not_held_down(nvml: Nvml) -> Findings:
    """No card is slowed down by heat or by its power supply.

    Jobs still run, so it warns. The sign must last over several samples; an idle card or a
    software power cap is normal.
    """
    yield from _unread(nvml, "slowdown", "its clocks", "no card is slowed by its hardware")
    for card in nvml.cards:
        reasons = [
            why for bit, why in codes.HARDWARE_SLOWDOWN.items() if (card.slowdown or 0) & bit
        ]
        if reasons:
            note = "Check its cooling and power cables"
            yield _warning(card, f"is held down by {' and '.join(reasons)}", note)


@check("gpu.xid", blocks=GPU, behind=(*_DRIVER, "gpu.ecc", "gpu.remap"), needs_root=True)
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
            yield about_card(card, what, f"{RESET}, then run dmesg --clear", survey, config)
        elif xid.code in warn_codes:
            yield _warning(card, what, "If it recurs, have the card tested")


def _warning(card: Card, what: str, note: str) -> Finding:
    return warn(f"{name_of(card)} {what}", advice(note, f"nvidia-smi -q -i {card.index_}"))


def _unread(nvml: Nvml, reading: str, what: str, all_well: str) -> Iterator[Finding]:
    """How things stand before any card is found at fault."""
    if any(getattr(card, reading) is not None for card in nvml.cards):
        yield ok(all_well)
    else:
        yield skip(f"no card reports on {what}" if nvml.cards else "the driver lists no card")
    for card in nvml.cards:
        expected = card.error in (codes.GPU_IS_LOST, codes.NO_PERMISSION)  # other checks tell
        if card.error and not expected and getattr(card, reading) is None:
            yield unknown(f"{name_of(card)} did not report on {what}: {card.error_text}")
