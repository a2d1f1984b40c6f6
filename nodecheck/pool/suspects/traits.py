"""What kind a node is of, and what several suspects have that the other nodes lack. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from nodecheck.condor.addresses import subnet_of
from nodecheck.condor.attempts import EVERY_HOST, JobAttempt, Seat
from nodecheck.model.text import listing
from nodecheck.pool.nodes import Node
from nodecheck.pool.outliers.comparison import Judgement

_MOST_OF_THE_GOOD = 0.1  # that may have it too
_MOST_TOLD = 4


def kind_of(node: Node) -> str:
    """Nodes of one kind should be about as fast."""
    return f"{node.build.processor} {node.build.gpu_model}" if node.build else ""


def shared_by(
    judgement: Judgement, attempts: Sequence[JobAttempt], builds: Mapping[str, Node]
) -> Iterator[str]:
    bad = {one.node for one in judgement.suspects if one.node.host != EVERY_HOST}
    if len(bad) < 2:
        return
    seats = {one.seat.node: one.seat for one in attempts if one.seat.address}
    holders, known = defaultdict(set), Counter[str]()
    for node in {*judgement.compared, *bad}:
        seat = seats.get(node) or Seat(node)
        for what, value in _traits(seat, builds.get(node.host) or Node(node.host)).items():
            if value:
                holders[what, value].add(node)
                known[what] += node not in bad
    found = [
        (nodes & bad, what, value, len(nodes - bad))
        for (what, value), nodes in holders.items()
        if len(nodes & bad) > 1 and known[what]
        if len(nodes - bad) <= min(_MOST_OF_THE_GOOD * known[what], 10 * len(nodes & bad))
    ]
    found.sort(key=lambda one: (-len(one[0]), one[3], one[1]))
    for suspects, what, value, good in found[:_MOST_TOLD]:
        names = listing(sorted(node.host for node in suspects), 4)
        others = f"{good or 'none'} of the {known[what]} other nodes"
        yield f"{names} share {what} {value}, which {others} {'have' if good > 1 else 'has'}"


def _traits(seat: Seat, node: Node) -> dict[str, str]:
    traits = {"the site": seat.node.site, "the subnet": _subnet(seat.address)}
    if build := node.build:
        traits |= {
            "the kernel": build.traits.kernel,
            "the system": build.system,
            "HTCondor": build.traits.htcondor,
            "the model": build.traits.model,
            "the GPU model": build.gpu_model,
            "the GPU driver": build.traits.gpu_driver,
            "the processor": build.processor.replace('"', "").replace("undefined", "").strip(),
        }
        files = build.traits.configuration
        traits |= {f"the {file} with the digest": digest for file, digest in files.items()}
    return traits


def _subnet(address: str) -> str:
    with suppress(ValueError):
        return subnet_of(address)
    return ""
