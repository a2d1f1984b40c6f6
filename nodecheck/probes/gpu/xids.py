"""NVIDIA's error reports (Xids). The kernel's log forgets, so each is kept until a reset."""

import os
import time
from collections.abc import Iterable

from nodecheck.model.facts import Attempt, NeedsRoot, NotApplicable, known
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.probes.gpu.kernel_log import DriverLog, XidEvent, read_driver_log
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.store import XIDS


class Xid(Record):
    pci: str
    code: int
    age: float  # seconds
    action: int = 0  # the recovery that it announces
    is_fatal: bool = False


class Xids(Record):
    events: list[Xid]  # the latest of each code on each card
    are_roots: bool = False  # this account may not read the log, so they may be out of date


class XidMemory(Record):
    """Times are those since the boot, which ends this memory."""

    events: list[XidEvent] = []
    resets: dict[str, float] = {}  # by PCI address
    distressed: list[str] = []  # the cards whose readings last bore out their Xids

    def after(self, log: DriverLog, nvml: Nvml, now: float) -> "XidMemory":
        """A card that was in distress, and is now well, has been reset."""
        kept = (event for event in self.events if not log.has_ended(event))
        by_age = sorted([*kept, *log.events], key=lambda event: event.uptime)
        latest = {(event.pci, event.code, event.is_fatal): event for event in by_age}.values()
        well = {card.pci for card in nvml.cards if not card.is_in_distress}
        resets = self.resets | dict.fromkeys(well.intersection(self.distressed), now)
        events = [event for event in latest if event.uptime > resets.get(event.pci, -1)]
        sees_all = nvml.cards and not any(card.is_refused for card in nvml.cards)
        suspects = {event.pci for event in events if sees_all or event.pci in self.distressed}
        return XidMemory(events, resets, sorted(suspects - well))


def _if_there_are_cards(survey: GpuSurvey) -> Target:
    if not (survey.wants_nvidia or survey.has_nvidia_nodes):
        raise NotApplicable("no NVIDIA card here")
    return Target()


@probe(plan=_if_there_are_cards, deadline=5)
def read_xids(nvml: Attempt[Nvml]) -> Xids:
    """the kernel's log"""
    now, own = time.monotonic(), XIDS.load(XidMemory)
    roots = XIDS.load(XidMemory, owner=0) if os.geteuid() else XidMemory()
    try:
        log = read_driver_log(now)
    except NeedsRoot:
        if not roots.events:
            raise
        return Xids(_with_ages(roots.events, now), are_roots=True)
    both = XidMemory(own.events + roots.events, _latest(own.resets, roots.resets), own.distressed)
    if (memory := both.after(log, known(nvml, Nvml()), now)) != own:
        XIDS.save(memory)
    return Xids(_with_ages(memory.events, now))


def note_a_reset(pci: str) -> None:
    """On an admin's word."""
    memory = XIDS.load(XidMemory)
    events = [event for event in memory.events if event.pci != pci]
    resets = memory.resets | {pci: time.monotonic()}
    XIDS.save(replace(memory, events=events, resets=resets))


def _latest(*times: dict[str, float]) -> dict[str, float]:
    return dict(sorted(pair for some in times for pair in some.items()))


def _with_ages(events: Iterable[XidEvent], now: float) -> list[Xid]:
    return [Xid(e.pci, e.code, max(0, now - e.uptime), e.action, e.is_fatal) for e in events]
