"""What the access point tells of: a cause with the nodes that have it, and a job's answer."""

from collections.abc import Sequence
from typing import Optional

from msgspec.structs import astuple

from nodecheck.condor.ads import Ad
from nodecheck.model.closure import Closure
from nodecheck.model.finding import Status
from nodecheck.model.kinds import GPU, NOTHING, Blocks, kinds_of
from nodecheck.model.record import Record
from nodecheck.pool.nodes import Capacity, Node


class Cause(Record):
    id: str  # a check's, or one that starts with "pool."
    status: Status
    summary: str
    remedy: str = ""
    blocks: Blocks = NOTHING
    nodes: Sequence[Node] = ()
    code: str = ""
    subjects: tuple[str, ...] = ()
    since: int = 0  # on the first of its nodes to have it
    details: Sequence[str] = ()  # a line for each node, where they differ
    is_intended: bool = False
    is_enforced: Optional[bool] = None  # whether what it blocks is kept away; None if not known

    @property
    def lost(self) -> Capacity:
        return Capacity(*map(sum, zip(*(astuple(self.lost_on(node)) for node in self.nodes))))

    def lost_on(self, node: Node) -> Capacity:
        if "all" in self.blocks:
            return node.capacity
        loses_all = "gpu" in self.blocks and not self.spares_some_gpus_of(node)
        return Capacity(gpus=node.capacity.gpus if loses_all else len(self.gpus_out_on(node)))

    def keeps_away(self, job: Ad) -> bool:
        return not kinds_of(job).isdisjoint(self.blocks)

    def gpus_out_on(self, node: Node) -> list[Closure]:
        out = node.verdict.gpus_out if node.verdict else ()
        return [card for card in out if card.check == self.id]

    def spares_some_gpus_of(self, node: Node) -> bool:
        is_open = node.verdict and node.verdict.has_open_gpu_slots
        return bool(is_open and self.blocks == GPU)


class Answer(Record):
    status: Status
    summary: str
    remedy: str = ""
    causes: Sequence[Cause] = ()
    ruled_out: Sequence[str] = ()
    stays_idle: bool = False  # no node can even try it, until something is mended
    avoid: str = ""  # a line for a submit file
