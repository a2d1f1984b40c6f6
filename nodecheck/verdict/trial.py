"""After a pause, a node takes one job to see whether it is repaired, and not one for each CPU."""

from collections.abc import Sequence

from nodecheck.condor.ads import Ad
from nodecheck.condor.job_outcome import SETTLED_SECONDS
from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import slot_types, type_of_slot
from nodecheck.model.closure import Closure
from nodecheck.model.facts import Facts, RunContext, fact_in
from nodecheck.probes.condor.startd import Slots, is_claimed

_MORE_THAN_ANY = 99999


def room_for_a_trial(facts: Facts, closures: Sequence[Closure]) -> tuple[int, ...]:
    """The CPUs that each slot must have free to take that job, by the slot's number.

    One slot of each type has room, since a job may fit only one type: the first that is idle, or
    that already has the job. A partitionable slot has room until it gives a CPU away.
    """
    if not (kinds := {one.scope.kind for one in closures if one.is_on_trial}):
        return ()
    config, slots = fact_in(facts, Config({})), fact_in(facts, Slots([]))
    now = facts[RunContext].time
    trying = {_number(ad) for ad in slots.busy if _may_have_the_job(ad, "all" in kinds, now)}
    types, chosen, cpus = slot_types(config), set(), {}
    for ad in sorted(slots.whole, key=_number):
        number, free = _number(ad), int(ad.number("Cpus") or 0)
        slot_type, is_idle = type_of_slot(types, number), free and not is_claimed(ad)
        has_given_one_away = number in trying and not is_claimed(ad)
        cpus[number] = _MORE_THAN_ANY
        if slot_type not in chosen and (is_idle or number in trying):
            chosen.add(slot_type)
            cpus[number] = _MORE_THAN_ANY if has_given_one_away else free
    return tuple(cpus.get(number, 0) for number in range(1, max(cpus, default=0) + 1))


def _may_have_the_job(claimed: Ad, is_any_job_on_trial: bool, now: float) -> bool:
    """Short jobs of another kind must not keep the trial away."""
    is_new = now - (claimed.number("EnteredCurrentActivity") or 0) < SETTLED_SECONDS
    return is_new and (is_any_job_on_trial or claimed.text("Activity") == "Idle")


def _number(slot: Ad) -> int:
    """A dynamic slot has its parent's."""
    return int(slot.number("SlotID") or 0)
