"""The cards that nodecheck has taken out of service. These fields are stored: add, never rename."""

from collections.abc import Mapping

from nodecheck.model.closure import Closure, Latch, Reopens, Scope, Source
from nodecheck.model.record import Record, replace

LATCH = Latch(strikes=3, days=7)
OFFLINE_CHECK = "gpu.offline"  # which speaks for a card that shows no fault now


class OfflineCard(Record):
    since: int
    among: int  # how many cards the node had
    check: str = ""  # that found it bad, as are the next two
    code: str = ""
    summary: str = ""
    by_hand: bool = False
    is_the_cards_fault: bool = True
    keeps_failing: bool = False
    readings: tuple[str, ...] = ()  # that the card gave then, and must give again to be believed

    def closure(self, gpu_id: str) -> Closure:
        is_latched = self.by_hand or self.keeps_failing
        return Closure(
            Scope(card=gpu_id),
            self.check or OFFLINE_CHECK,
            self.code or "by-hand",
            self.summary,
            self.since,
            Source.ADMIN if self.by_hand else Source.AGENT,
            Reopens.BY_HAND if is_latched else Reopens.WHEN_IT_PASSES,
        )


class OfflineChange(Record):
    time: int
    take: Mapping[str, OfflineCard] = {}  # by the id that the startd advertises
    release: tuple[str, ...] = ()
    replaced: tuple[str, ...] = ()  # cards that are no longer in the node
    by_hand: bool = False


class OfflineGpus(Record, rename={"disk_error": "flaw"}):
    cards: Mapping[str, OfflineCard] = {}
    strikes: Mapping[str, tuple[int, ...]] = {}  # when each card was taken out lately
    trouble: str = ""  # why the startd has not done as it was told
    disk_error: str = ""  # of this record's copy on disk, as found when it is read
    is_lost: bool = False  # no copy makes sense, so any card may be one that must stay out

    def revised(self, change: OfflineChange) -> "OfflineGpus":
        """What a person decided, only a person undoes."""
        cards = {id_: one for id_, one in self.cards.items() if id_ not in change.replaced}
        oldest = change.time - LATCH.days * 86400
        strikes = {id_: tuple(t for t in ts if t > oldest) for id_, ts in self.strikes.items()}
        for id_ in change.release:
            if change.by_hand:
                strikes.pop(id_, None)
            if id_ in cards and (change.by_hand or not cards[id_].by_hand):
                del cards[id_]
        for id_, offline_card in change.take.items():
            if change.by_hand:
                cards[id_] = replace(cards.get(id_, offline_card), by_hand=True)
            elif id_ not in cards:
                times = strikes.get(id_, ())
                if offline_card.is_the_cards_fault:
                    strikes[id_] = times = (*times, change.time)
                cards[id_] = replace(offline_card, keeps_failing=len(times) >= LATCH.strikes)
        return OfflineGpus(cards, {id_: ts for id_, ts in strikes.items() if ts}, self.trouble)
