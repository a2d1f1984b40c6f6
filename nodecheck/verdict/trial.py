"""After a pause, a node takes one job to see whether it is repaired, and not one for each CPU."""

from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import slot_types, type_of_slot
from nodecheck.model.facts import Facts, fact_in
from nodecheck.probes.condor.startd import Slots, is_claimed

_MORE_THAN_ANY = 99999


def room_for_a_trial(facts: Facts) -> tuple[int, ...]:
    """The CPUs that each slot must have free to take that job, by the slot's number.

    Each slot type gets one, since a job may fit only one of them. A partitionable slot has room
    until it gives a CPU away. Of static ones, the first idle one has.
    """
    config, slots = fact_in(facts, Config({})), fact_in(facts, Slots([]))
    types, chosen, cpus = slot_types(config), set(), {}
    for ad in sorted(slots.whole, key=lambda ad: ad.number("SlotID") or 0):
        number, free = int(ad.number("SlotID") or 0), int(ad.number("Cpus") or 0)
        slot_type = type_of_slot(types, number)
        cpus[number] = _MORE_THAN_ANY if slot_type in chosen else free
        if free and not is_claimed(ad):
            chosen.add(slot_type)
    return tuple(cpus.get(number, 0) for number in range(1, max(cpus, default=0) + 1))
