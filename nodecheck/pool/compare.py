"""The nodes that differ from their siblings. No I/O."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from nodecheck.model.finding import Status
from nodecheck.model.record import Record, replace
from nodecheck.model.text import advice, count, size
from nodecheck.pool.builds import Build
from nodecheck.pool.cause import Cause
from nodecheck.pool.nodes import Node
from nodecheck.pool.siblings import SMALLEST_GROUP, Group, are_few, groups_of, why_alone

_AMOUNTS: dict[str, tuple[str, Callable[[int], str], str]] = {
    "cpus": ("pool.fewer-cpus", lambda number: count(number, "CPU"), "lscpu --extended --all"),
    "memory_mib": ("pool.less-memory", lambda mib: f"{size(mib)} of memory", "dmidecode -t memory"),
    "gpus": ("pool.fewer-gpus", lambda number: count(number, "GPU"), "nodecheck -v --only gpu"),
}
_SOFTWARE: dict[str, tuple[str, Callable[[Build], str]]] = {
    "pool.other-driver": ("the GPU driver", lambda build: build.traits.gpu_driver),
    "pool.other-kernel": ("the kernel", lambda build: build.traits.kernel),
    "pool.other-system": ("the system", lambda build: build.system),
    "pool.other-htcondor": ("HTCondor", lambda build: build.traits.htcondor),
}
_HISTORY = "nodecheck history"


class Comparison(Record):
    groups: list[Group]  # that have a node that was asked about
    alone: dict[str, str]  # with too few siblings to tell what is usual; each with why
    causes: list[Cause]
    asked: list[Node]

    @property
    def status(self) -> Status:
        return Status.WARN if self.causes else Status.OK if self.groups else Status.UNKNOWN


def compare_nodes(nodes: Sequence[Node], is_asked: Callable[[str], bool]) -> Comparison:
    groups = [
        group
        for group in groups_of(nodes)
        if len(group.members) >= SMALLEST_GROUP
        and any(is_asked(node.name) for node, _ in group.members)
    ]
    causes = [
        replace(cause, nodes=shown)
        for group in groups
        for cause in (*_of_hardware(group), *_of_software(group), *_of_files(group))
        if (shown := [node for node in cause.nodes if is_asked(node.name)])
    ]
    grouped = {node.name for group in groups for node, _ in group.members}
    asked = [node for node in nodes if is_asked(node.name)]
    order = [*(id_ for id_, _, _ in _AMOUNTS.values()), *_SOFTWARE, "pool.other-configuration"]
    causes.sort(key=lambda cause: order.index(cause.id))
    reasons = why_alone(nodes)
    alone = {one.name: reasons[one.name] for one in asked if one.name not in grouped}
    return Comparison(groups, alone, causes, asked)


def _of_hardware(group: Group) -> Iterator[Cause]:
    siblings = _siblings([node for node, _ in group.whole])
    odd = defaultdict(list)
    for (node, build), amount in group.lacking:
        odd[amount, _AMOUNTS[amount][1](getattr(build.traits, amount))].append(node)
    for (amount, has), nodes in odd.items():
        id_, worded, look = _AMOUNTS[amount]
        usual = f"{siblings} have {worded(getattr(group.shape, amount))}"
        remedy = advice("On each node, see when it changed, and what it has", _HISTORY, look)
        yield Cause(id_, Status.WARN, f"{has}, where {usual}", remedy, nodes=nodes)


def _of_software(group: Group) -> Iterator[Cause]:
    for id_, (what, version_of) in _SOFTWARE.items():
        versions = [(node, version_of(build)) for node, build in group.members if version_of(build)]
        for has, nodes, usual, siblings in _odd_ones(versions):
            summary = f"{what} is {has}, where {siblings} have {usual}"
            remedy = advice("On each node, see when it changed", _HISTORY)
            yield Cause(id_, Status.WARN, summary, remedy, nodes=nodes)


def _of_files(group: Group) -> Iterator[Cause]:
    """Each file alone: one that is particular to every node must not hide the others."""
    told = [member for member in group.members if member[1].traits.configuration]
    holders: dict[str, list[Node]] = defaultdict(list)
    for node, build in told:
        for file in build.traits.configuration:
            holders[file].append(node)
    # If most nodes have a file of their own name, to have one is not odd.
    singles = {nodes[0].name for nodes in holders.values() if len(nodes) == 1}
    for file, nodes in sorted(holders.items()):
        if len(nodes) == 1 and not are_few(len(singles), len(told) - len(singles)):
            continue

        digests = [(node, build.traits.configuration.get(file, "")) for node, build in told]
        for has, odd, usual, siblings in _odd_ones(digests):
            if has and usual:
                summary = f"{file} differs from that of {siblings}"
            else:
                summary = f"{file} is {'there' if has else 'missing'}, unlike on {siblings}"
            remedy = advice("On each node and on a sibling", "condor_config_val -summary")
            if file == "nodecheck.toml":
                remedy = advice("Compare /etc/nodecheck with a sibling's")
            yield Cause("pool.other-configuration", Status.WARN, summary, remedy, (), odd, file)


def _odd_ones(values: list[tuple[Node, str]]) -> Iterator[tuple[str, list[Node], str, str]]:
    """Each rare value with its nodes, and the usual value with words for those that have it."""
    by_value = defaultdict(list)
    for node, value in values:
        by_value[value].append(node)
    usual = max(by_value, key=lambda value: len(by_value[value]), default="")
    if 2 * len(by_value[usual]) <= len(values):
        return
    for value, some in by_value.items():
        if are_few(len(some), len(by_value[usual])):
            yield value, some, usual, _siblings(by_value[usual])


def _siblings(nodes: list[Node]) -> str:
    return f"{len(nodes)} siblings (such as {nodes[0].name})"
