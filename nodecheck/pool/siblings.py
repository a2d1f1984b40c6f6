"""Sorts nodes into groups of the same hardware. No I/O.

A few nodes that are like a larger group in all but one amount, of which they have less, are of that
group. Any others are another kind of machine, and no alarm.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Optional

from nodecheck.model.inventory import is_the_same_memory
from nodecheck.model.record import Record
from nodecheck.pool.builds import Build
from nodecheck.pool.nodes import Node

AMOUNTS = ("cpus", "memory_mib", "gpus")
SMALLEST_GROUP = 3  # in which something can be usual
_MOST_KINDS = 50  # of one family, that an odd node is held against

Member = tuple[Node, Build]


class Shape(Record):
    cpus: int
    memory_mib: int
    gpus: int
    gpu_model: str
    model: str

    def lack_against(self, usual: "Shape") -> Optional[str]:
        """The one amount of which it has less, if nothing else differs."""
        differing = [name for name in AMOUNTS if getattr(self, name) != getattr(usual, name)]
        models = (self.gpu_model, usual.gpu_model), (self.model, usual.model)
        if len(differing) != 1 or any(one and other and one != other for one, other in models):
            return None
        name = differing[0]
        return name if getattr(self, name) < getattr(usual, name) else None


class Group(Record):
    shape: Shape
    whole: list[Member]
    lacking: list[tuple[Member, str]]  # each with the amount

    @property
    def members(self) -> list[Member]:
        return [*self.whole, *(member for member, _ in self.lacking)]


def are_few(odd: int, usual: int) -> bool:
    return 3 * odd <= usual or (odd, usual) == (1, 2)


def groups_of(nodes: Iterable[Node]) -> list[Group]:
    """Largest first."""
    members = [(node, node.build) for node in nodes if node.build]
    groups = (group for family in _families(members) for group in _groups_in(family))
    return sorted(groups, key=lambda group: (-len(group.members), group.whole[0][0].name))


def why_alone(nodes: Iterable[Node]) -> dict[str, str]:
    """For each node, what would be the reason if it had too few siblings."""
    members = [(node, node.build) for node in nodes if node.build]
    processors = Counter(build.processor for _, build in members)
    reasons: dict[str, str] = {}
    for family in _families(members):
        if len(family) >= SMALLEST_GROUP:
            lack = "the same model, CPUs, memory and GPUs"
        elif processors[family[0][1].processor] >= SMALLEST_GROUP:
            lack = "the same processor and, but for its numbers, the same name"
        else:
            lack = "the same processor"
        reasons |= {node.name: f"no two others have {lack}" for node, _ in family}
    return reasons


def distances_from(host: str, nodes: Iterable[Node]) -> dict[str, int]:
    """0 for its siblings, 1 for others with its processor and GPUs' model, and 2 for the rest."""
    groups = [{node.name: build for node, build in one.members} for one in groups_of(nodes)]
    siblings = next((one for one in groups if host in one), {})
    kinds = {name: (b.processor, b.gpu_model) for one in groups for name, b in one.items()}
    return {
        name: 0 if name in siblings else 1 if kind == kinds.get(host) else 2
        for name, kind in kinds.items()
    }


def _families(members: list[Member]) -> Iterable[list[Member]]:
    stems = {node.name: re.sub(r"[0-9]+", "", node.name) for node, _ in members}
    shared = {stem for stem, number in Counter(stems.values()).items() if number > 1}
    families = defaultdict(list)
    for node, build in members:
        # Names that are not numbered say nothing of which nodes belong together.
        stem = stems[node.name] if stems[node.name] in shared else ""
        families[stem, build.processor].append((node, build))
    return families.values()


def _groups_in(family: list[Member]) -> list[Group]:
    groups: list[Group] = []
    for shape, alike in sorted(_by_shape(family).items(), key=lambda item: -len(item[1])):
        for group in groups[:_MOST_KINDS]:
            lack = shape.lack_against(group.shape)
            # Many that are short of the same were bought so.
            is_rare = len(alike) <= 3 + len(group.whole) / 50
            if lack and is_rare and are_few(len(alike), len(group.whole)):
                group.lacking.extend((member, lack) for member in alike)
                break
        else:
            groups.append(Group(shape, alike, []))
    return groups


def _by_shape(family: list[Member]) -> dict[Shape, list[Member]]:
    rounded, top = {}, 0
    for mib in sorted({build.traits.memory_mib for _, build in family}, reverse=True):
        rounded[mib] = top = top if is_the_same_memory(top, mib) else mib
    # Only nodecheck tells the model, so a node without it is taken to be of the usual one.
    models = Counter(filter(None, (build.traits.model for _, build in family)))
    usual = max(models, key=models.__getitem__, default="")
    shapes = defaultdict(list)
    for node, build in family:
        traits = build.traits
        amounts = traits.cpus, rounded[traits.memory_mib], traits.gpus
        shapes[Shape(*amounts, build.gpu_model, traits.model or usual)].append((node, build))
    return shapes
