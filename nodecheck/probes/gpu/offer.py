"""The GPUs that the running startd advertises, the slots that hold them, and those taken out."""

import os
import time
from collections.abc import Collection
from typing import Optional

from nodecheck.condor.gpus import split_ids
from nodecheck.model.offline_gpus import OfflineGpus
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.probes.condor.startd import Slots, is_claimed
from nodecheck.store import GPU_OFFER, OFFLINE_GPUS
from nodecheck.store.durable import Unreadable


class Holding(Record):
    """The cards of one slot, with those of its dynamic slots."""

    ids: list[str]
    is_partitionable: bool = True


class Offer(Record):
    ids: list[str] = []  # without repeats, offline ones included
    offline: list[str] = []
    claimed: list[str] = []  # by a job, or by the machine's owner
    slots: Optional[list[Holding]] = None  # None: the ads do not tell

    @property
    def holdings(self) -> list[Holding]:
        return [Holding(self.ids)] if self.slots is None else self.slots

    @property
    def in_slots(self) -> list[str]:
        held = {one for slot in self.holdings for one in slot.ids}
        return [one for one in self.ids if one in held]

    @property
    def online(self) -> list[str]:
        return [one for one in self.in_slots if one not in self.offline]

    def gives(self, slot: Holding) -> set[str]:
        """To a new claim. A static slot that has one card online gives all that it holds."""
        online = set(slot.ids) - set(self.offline)
        return online if slot.is_partitionable or not online else set(slot.ids)

    def may_reach_a_job(self, gpu_id: str) -> bool:
        return any(gpu_id in self.gives(slot) for slot in self.holdings)

    def has_a_slot_without(self, bad: Collection[str]) -> bool:
        return any(cards and cards.isdisjoint(bad) for cards in map(self.gives, self.holdings))


def offer_in(slots: Slots) -> Offer:
    assigned = [(ad, split_ids(ad.text("AssignedGPUs"))) for ad in slots.ads]
    ids = split_ids(slots.machine.text("DetectedGPUs"))
    ids += [one for _, cards in assigned for one in cards]
    counted = (f"GPU{index}" for index in range(int(slots.machine.number("TotalGPUs") or 0)))
    holdings = [
        Holding(list(dict.fromkeys(cards)), ad.text("SlotType") == "Partitionable")
        for ad, cards in assigned
        if cards and ad.text("SlotType") != "Dynamic" and not ad.has("SlotBrokenReason")
    ]
    in_use = (cards for ad, cards in assigned if is_claimed(ad) or ad.text("State") == "Owner")
    return Offer(
        list(dict.fromkeys(ids or counted)),
        list(dict.fromkeys(split_ids(slots.machine.text("OfflineGPUs")))),
        [one for cards in in_use for one in cards],
        holdings if ids else None,
    )


class _LastOffer(Record):
    startd: int = 0
    uptime: float = 0
    offer: Optional[Offer] = None


def remember(offer: Offer, startd: int) -> None:
    if offer.ids:
        GPU_OFFER.save(_LastOffer(startd, time.monotonic(), offer))


def last_offer_of(startd: int) -> Optional[Offer]:
    """For when it is too busy to answer, or answers root alone."""
    copies = (GPU_OFFER.load(_LastOffer, owner) for owner in (None, 0))
    its_own = (copy for copy in copies if copy.startd == startd)
    return max(its_own, key=lambda copy: copy.uptime, default=_LastOffer()).offer


@probe(deadline=5, quick=True)
def read_offline_gpus() -> OfflineGpus:
    """the list of the GPUs that were taken out"""
    try:
        taken_out = OFFLINE_GPUS.read(OfflineGpus)
        return replace(taken_out, disk_error=OFFLINE_GPUS.disk_error(OfflineGpus))
    except Unreadable as error:
        is_told = error.is_damaged or os.geteuid() == 0
        return OfflineGpus(disk_error=str(error) if is_told else "", is_lost=error.is_damaged)
