"""Groups the pool's troubles by cause. No I/O."""

import ipaddress
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from nodecheck.condor.addresses import Endpoint
from nodecheck.pool.nodes import Capacity, Node, Verdict
from nodecheck.pool.reach import Outcome, Reach
from nodecheck.report import JOB_KINDS, Blocks, Status
from nodecheck.text import advice, listing, shell

NOT_CHECKED = "pool.unchecked"
_STARTD_IS_DOWN = ("daemons.startd", "daemons.master")


class Cause(NamedTuple):
    id: str  # a check's, or one that starts with "pool."
    status: Status
    summary: str
    remedy: str
    nodes: list[Node]
    blocks: Blocks = ()

    @property
    def lost(self) -> Capacity:
        if "all" in self.blocks:
            return Capacity(*map(sum, zip(*(node.capacity for node in self.nodes))))
        return Capacity(
            gpus=sum(node.capacity.gpus for node in self.nodes) * ("gpu" in self.blocks)
        )


def causes_of(nodes: Iterable[Node], reaches: Mapping[str, Reach] = {}) -> list[Cause]:
    """Worst and largest first."""
    nodes = list(nodes)
    groups: dict[tuple[object, ...], Cause] = {}
    for node in nodes:
        for cause in _own_causes(node):
            # The same fault differs between nodes in its names and figures.
            wording = re.sub(
                r"GPU-\w+|\d[\d.]*( [KMGT]iB)?", "", cause.summary.replace(node.name, "")
            )
            groups.setdefault((cause.id, cause.status, cause.blocks, wording), cause).nodes.append(
                node
            )
    _add_lesser_failures(nodes, groups)
    causes = [*groups.values(), *reach_causes(nodes, reaches)]
    return sorted(
        causes, key=lambda one: (one.status.rank, not one.blocks, -len(one.nodes), one.id)
    )


def _own_causes(node: Node) -> Iterator[Cause]:
    verdict = node.verdict
    if not verdict and not node.listed:
        remedy = advice("If the name is right, run there", "nodecheck")
        yield Cause("pool.absent", Status.FAIL, "the collector has no ad of it", remedy, [])
    elif not verdict:
        remedy = advice(
            "Install nodecheck there, then",
            "nodecheck condor-config > /etc/condor/config.d/90-nodecheck.conf",
            "condor_reconfig",
        )
        yield Cause(NOT_CHECKED, Status.SKIP, "nodecheck does not run there", remedy, [])
    elif verdict.expired:
        remedy = advice(
            "On each node, see why the hook has stopped", "nodecheck --only config,daemons"
        )
        yield Cause(
            "pool.stale",
            Status.UNKNOWN,
            "the last verdict has expired, which closes an enforced gate",
            remedy,
            [],
        )
    elif verdict.status.is_problem and (node.listed or verdict.status is Status.FAIL):
        yield Cause(
            verdict.check,
            verdict.status,
            verdict.summary,
            _remedy(verdict),
            [],
            _blocks(node, verdict),
        )
    elif not node.listed:
        remedy = advice("On each node", "nodecheck")
        yield Cause(
            "pool.absent",
            Status.FAIL,
            "the agent reports, and the collector has no slot",
            remedy,
            [],
            ("all",),
        )


def _blocks(node: Node, verdict: Verdict) -> Blocks:
    if (
        "all" in verdict.blocks
        or not node.listed
        or not set(verdict.failed).isdisjoint(_STARTD_IS_DOWN)
    ):
        return ("all",)
    return tuple(kind for kind in JOB_KINDS if kind in verdict.blocks)


def _remedy(verdict: Verdict) -> str:
    """Another machine wrote the published remedy, so it is shown as comments: safe to paste."""
    quoted = [f"# {line.removeprefix('# ')}" for line in verdict.remedy.split("\n") if line]
    look = (
        shell("nodecheck --only {}", verdict.check)
        if re.fullmatch(r"\w+\.[\w-]+", verdict.check)
        else "nodecheck"
    )
    return "\n".join([*quoted, advice("On each node, this gives its own cause and fix", look)])


def _add_lesser_failures(nodes: list[Node], groups: dict[tuple[object, ...], Cause]) -> None:
    """An ad words only its worst finding, so the others are known by their ids alone."""
    for node in nodes:
        verdict = node.verdict
        for check in verdict.failed if verdict and not verdict.expired else ():
            if verdict and check != verdict.check:
                remedy = _remedy(Verdict(Status.FAIL, check))
                cause = Cause(check, Status.FAIL, "fails too, beside a graver fault", remedy, [])
                groups.setdefault((check,), cause).nodes.append(node)


def reach_causes(nodes: list[Node], reaches: Mapping[str, Reach]) -> Iterator[Cause]:
    groups: dict[tuple[Outcome, str], list[Node]] = defaultdict(list)
    for node in nodes:
        if (reach := reaches.get(node.name)) and reach.outcome is not Outcome.REACHED:
            groups[reach.outcome, reach.detail].append(node)
    for (outcome, detail), members in groups.items():
        own = [reaches[node.name] for node in members]
        places = listing((str(Endpoint(one.host, one.port)) for one in own), 3)
        if outcome is Outcome.INCONCLUSIVE:
            yield Cause("pool.inconclusive", Status.SKIP, f"inconclusive: {detail}", "", members)
        elif outcome is Outcome.SILENT:
            summary = (
                f"the port is open at {places}, but the startd is silent: it is dead or frozen"
            )
            remedy = advice("On each node", "nodecheck --only daemons")
            yield Cause("pool.silent", Status.FAIL, summary, remedy, members, ("all",))
        else:
            why, note = _why_unreachable(detail, own[0].port)
            summary = f"unreachable from here at {places}: {why}{_shared_subnet(own, reaches)}"
            remedy = advice(
                f"{note}. To rule out the node itself, run there",
                "nodecheck --only daemons,network",
            )
            yield Cause("pool.unreachable", Status.FAIL, summary, remedy, members, ("all",))


def _why_unreachable(error: str, port: int) -> tuple[str, str]:
    if error == "ECONNREFUSED":
        return (
            "refused, so HTCondor is down there or a firewall rejects",
            f"Start HTCondor, or open port {port}",
        )
    if error in ("EHOSTUNREACH", "ENETUNREACH"):
        return (
            "no route, so a route is missing, a firewall rejects or the host is down",
            "Mend the route, or set NETWORK_INTERFACE",
        )
    note = f"Open TCP port {port} from this host in each firewall on the way, or use CCB"
    return "no answer, so a firewall drops the packets or the address has no route", note


def _shared_subnet(failures: list[Reach], everyone: Mapping[str, Reach]) -> str:
    subnets = [_subnet(reach.host) for reach in failures]
    reached = {
        _subnet(r.host) for r in everyone.values() if r.outcome in (Outcome.REACHED, Outcome.SILENT)
    }
    shared = [net for net, number in Counter(subnets).items() if number > 1 and net not in reached]
    return (
        f". No node of subnet {listing(shared, 3)} is reached, which points to its router"
        * bool(shared)
    )


def _subnet(host: str) -> str:
    return str(ipaddress.ip_network(f"{host}/{64 if ':' in host else 24}", strict=False))
