"""The slots that a configuration asks for."""

import re
from itertools import accumulate, count

from nodecheck.condor.knobs import Config
from nodecheck.model.record import Record

_RESOURCES = {"cpus": "cpus", "ram": "memory", "memory": "memory", "disk": "disk", "gpus": "gpus"}
GATED_START = "NODECHECK_GATED_START"  # what gate.conf gives a type that has no START of its own
_SHARE = re.compile(r"(\d+\.?\d*|\.\d+)\s*(%|/\s*0*[1-9]\d*|[a-z]?)", re.ASCII)
_MEMORY_UNITS = {"g": 1024, "t": 1024**2}


class SlotType(Record):
    knob: str
    number: int
    partitionable: bool
    backfill: bool = False
    shares: dict[str, str] = {}  # as written, by resource; "" is the share of those not named

    @property
    def id(self) -> int:
        """The N of SLOT_TYPE_N; 0 for the slots of a node that sets no types."""
        return int(self.knob.rpartition("_")[2]) if self.knob.startswith("SLOT_TYPE") else 0

    @property
    def start_knob(self) -> str:
        return f"SLOT_TYPE_{self.id}_START"

    def demand(self, resource: str, total: float) -> float:
        """What all slots of this type take of `total`, before anything marked auto is shared."""
        share = self.shares.get(resource) or self.shares.get("", "auto")
        found = _SHARE.match(share)
        if not found:
            return 0
        amount, unit = float(found[1]), found[2]
        if unit == "%" or unit.startswith("/"):
            amount *= total / (100 if unit == "%" else float(unit[1:]))
        elif resource == "disk":
            return 0  # only newer versions take an amount, and free space is not known here
        elif resource == "memory":
            amount = int(amount) * _MEMORY_UNITS.get(unit, 1)
        return self.number * (max(1, amount) if resource == "cpus" else amount)


def slot_types(config: Config) -> list[SlotType]:
    """In the order in which slots are numbered."""
    counted = config.matching(r"NUM_SLOTS_TYPE_\d+")
    types = []
    for index in sorted(int(name.rpartition("_")[2]) for name in counted):
        knob = f"SLOT_TYPE_{index}"
        if number := int(config.number(f"NUM_SLOTS_TYPE_{index}") or 0):
            flags = config.flag(f"{knob}_PARTITIONABLE"), config.flag(f"{knob}_BACKFILL")
            types.append(SlotType(knob, number, *flags, parse_shares(config.text(knob))))
    partitionable = config.flag("SLOT_TYPE_0_PARTITIONABLE", True)
    plain = config.number("NUM_SLOTS") or (1 if partitionable else config.number("NUM_CPUS"))
    return types or [SlotType("NUM_SLOTS", int(plain or 1), partitionable)]


def first_slots(types: list[SlotType]) -> dict[int, int]:
    """The number of the first slot of each type, by the type's id."""
    firsts = accumulate((one.number for one in types), initial=1)
    return {one.id: first for one, first in zip(types, firsts)}


def type_of_slot(types: list[SlotType], slot: int) -> int:
    return max((id_ for id_, first in first_slots(types).items() if first <= slot), default=0)


def parse_shares(description: str) -> dict[str, str]:
    """`cpus=1, mem=25%`. A resource can be named by any start of its name."""
    text = description.lower()
    shares = {}
    for item in text.split("\n" if "\n" in text else "," if "," in text else None):
        name, equals, share = (part.strip() for part in item.partition("="))
        resource = next((r for n, r in _RESOURCES.items() if name and n.startswith(name)), "")
        if name and not equals:
            shares[""] = name
        elif resource:
            shares[resource] = share.partition(":")[0].strip()
    return shares


def start_knobs(config: Config) -> list[str]:
    """Those that a slot uses."""
    inherited = ("", config.text(GATED_START))
    own = (kind.start_knob for kind in slot_types(config))
    return list(dict.fromkeys("START" if config.text(one) in inherited else one for one in own))


def execute_folders(config: Config) -> list[str]:
    """Those that a slot uses."""
    slots = sum(kind.number for kind in slot_types(config))
    named = {int(re.sub(r"\D", "", knob)) for knob in config.matching(r"SLOT[1-9]\d{0,8}_EXECUTE")}
    first_without = next(slot for slot in count(1) if slot not in named)  # stands for the others
    slot_ids = sorted(slot for slot in (*named, first_without) if slot <= slots)
    return list(dict.fromkeys(filter(None, map(config.execute_of, slot_ids))))
