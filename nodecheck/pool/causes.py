"""Groups the pool's troubles by cause. No I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from nodecheck.condor.addresses import Endpoint, subnet_of
from nodecheck.model.finding import Finding, Status
from nodecheck.model.kinds import ALL, NOTHING, Blocks
from nodecheck.model.maintenance import CLOSED_BY
from nodecheck.model.record import replace
from nodecheck.model.text import advice, listing, moment, shell
from nodecheck.pool.cause import Cause
from nodecheck.pool.nodes import Node, Published
from nodecheck.pool.notes import closure_of, notes_on
from nodecheck.pool.reach import Reach, Reachability

GONE = "pool.gone"
_NO_WORDS = "the node's ad has no room for the words of this one"
_STARTD_IS_DOWN = ("daemons.startd", "daemons.master")
_HAS_NO_VM = (("vm.advertised", "off"), ("vm.advertised", "no-memory"))
_LOOK_THERE = advice("If the name is right, run there", "nodecheck")


UNCHECKED = Cause(
    "pool.unchecked",
    Status.SKIP,
    "nodecheck does not run there",
    advice("Install its package on each node, then", "condor_reconfig"),
)
STALE = Cause(
    "pool.stale",
    Status.UNKNOWN,
    "the last verdict has expired, which closes an enforced gate",
    advice("On each node, see why the hook has stopped", "nodecheck --only config,daemons"),
)
ABSENT = Cause(
    "pool.absent", Status.FAIL, "the collector lists none of its slots", _LOOK_THERE, ALL
)


def causes_of(nodes: Sequence[Node], reaches: Mapping[str, Reach] = {}) -> list[Cause]:
    """Worst and largest first."""
    groups: dict[object, list[tuple[Node, Cause]]] = defaultdict(list)
    for node in nodes:
        for cause in closure_of(node) or (
            *_own_causes(node),
            *(() if node.is_gone else notes_on(node)),
        ):
            general = (_generalise(subject, node) for subject in cause.subjects)
            subjects = frozenset(cause.subjects if cause.is_intended else general)
            effect = cause.status, cause.blocks, cause.is_enforced
            groups[cause.id, cause.code, effect, subjects].append((node, cause))
    in_service = [node for node in nodes if not closure_of(node)] if reaches else []
    causes = [*map(_merge_group, groups.values()), *reach_causes(in_service, reaches)]
    return worst_first(causes)


def worst_first(causes: Sequence[Cause]) -> list[Cause]:
    return sorted(causes, key=lambda c: (c.status.rank, not c.blocks, -len(c.nodes), c.id))


def _merge_group(group: list[tuple[Node, Cause]]) -> Cause:
    """The first node's words stand for all, and say so unless all have them."""
    first, example = group[0]
    wordings = {cause.summary for _, cause in group}
    whose = f"for example, on {first.name}: " if len(wordings) > 1 else ""
    return replace(
        example,
        summary=whose + example.summary,
        nodes=[node for node, _ in group],
        since=min((cause.since for _, cause in group if cause.since), default=0),
        details=[line for _, cause in group for line in cause.details],
    )


def _generalise(subject: str, node: Node) -> str:
    """The same fault differs between nodes in their names, their cards and their figures."""
    return re.sub(r"(?:GPU|MIG)-[\w-]+|\d[\d.]*( [KMGT]iB)?", "", subject.replace(node.name, ""))


def _own_causes(node: Node) -> Iterator[Cause]:
    verdict = node.verdict
    if node.is_gone:
        yield _gone(node)
    elif not verdict and not node.listed:
        yield replace(ABSENT, summary="the collector knows no such node", blocks=NOTHING)
    elif verdict and verdict.expired:
        yield STALE
    elif not node.listed and not (verdict and verdict.status is Status.FAIL):
        yield ABSENT
    elif not verdict:
        yield UNCHECKED
    elif verdict.status.is_problem:
        causes = _problems(node, verdict)
        yield from (_with_its_gate(one, node, verdict) for one in causes)


def _gone(node: Node) -> Cause:
    how = "it has fallen silent" if node.fell_silent else "the collector no longer lists it"
    return Cause(
        GONE,
        Status.FAIL if node.fell_silent else Status.WARN,
        f"the node is gone: {how}",
        advice("See whether it has power and a network, and whether HTCondor runs there"),
        ALL,
        details=[f"{node.name}: last heard from at {moment(node.heard, exactly=True)}"],
    )


def _with_its_gate(cause: Cause, node: Node, verdict: Published) -> Cause:
    """Gate or no gate, a startd that is down takes no job, and one without HasVM no VM."""
    takes_none = cause.id in _STARTD_IS_DOWN or (cause.id, cause.code) in _HAS_NO_VM
    is_the_gates = cause.blocks and node.listed and not takes_none
    return replace(cause, is_enforced=verdict.is_enforced) if is_the_gates else cause


def _problems(node: Node, verdict: Published) -> Iterator[Cause]:
    remedy = _remedy(verdict.check, verdict.remedy)
    blocks = _blocks(verdict, verdict.check) if node.listed else ALL
    worst = Cause(verdict.check, verdict.status, verdict.summary, remedy, blocks)
    yield replace(worst, code=verdict.code, subjects=verdict.subjects, since=verdict.since)
    statuses = {
        **{card.check: Status.WARN for card in verdict.gpus_out},
        **dict.fromkeys(verdict.blockers, Status.UNKNOWN),
        **dict.fromkeys(verdict.failed, Status.FAIL),
    }
    others = {check: Finding(status, "", _NO_WORDS) for check, status in statuses.items()}
    for check, one in sorted((others | verdict.others).items()):
        if check not in (verdict.check, CLOSED_BY):
            blocks = _blocks(verdict, check)
            yield Cause(check, one.status, one.summary, _remedy(check), blocks, code=one.code)


def _blocks(verdict: Published, check: str) -> Blocks:
    blocks = verdict.blocks_of(check)
    is_down = check in _STARTD_IS_DOWN and check in verdict.failed
    return ALL if is_down or "all" in blocks else blocks


def _remedy(check: str, published: str = "") -> str:
    """Another machine wrote the published remedy, so it is shown as comments: safe to paste."""
    lines = filter(None, published.split("\n"))
    quoted = [line if line.startswith("#") else f"# $ {line}" for line in lines]
    is_a_check = re.fullmatch(r"\w+\.[\w-]+", check) and not check.endswith(".all")
    look = shell("nodecheck --only {}", check) if is_a_check else "nodecheck"
    return "\n".join([*quoted, advice("On each node, this gives its own cause and fix", look)])


def reach_causes(nodes: Sequence[Node], reaches: Mapping[str, Reach]) -> Iterator[Cause]:
    groups: dict[tuple[Reachability, str], list[Node]] = defaultdict(list)
    for node in nodes:
        if (reach := reaches.get(node.name)) and reach.outcome is not Reachability.REACHED:
            groups[reach.outcome, reach.detail].append(node)
    for members in groups.values():
        alike = [reaches[node.name] for node in members]
        yield replace(_reach_cause(alike, reaches), nodes=members)


def _reach_cause(alike: list[Reach], everyone: Mapping[str, Reach]) -> Cause:
    first = alike[0]
    if first.outcome is Reachability.INCONCLUSIVE:
        status = Status.SKIP if first.brokered else Status.UNKNOWN
        return Cause("pool.inconclusive", status, f"inconclusive: {first.detail}")
    places = listing((str(Endpoint(one.host, one.port)) for one in alike), 3)
    if first.outcome is Reachability.SILENT:
        summary = f"the port is open at {places}, but the startd is silent: it is dead or frozen"
        remedy = advice("On each node", "nodecheck --only daemons")
        return Cause("pool.silent", Status.FAIL, summary, remedy, ALL)
    why, fix = _why_unreachable(first.detail, first.port)
    summary = f"unreachable from here at {places}: {why}"
    if subnets := listing(_subnets_cut_off(alike, everyone), 3):
        summary += f". No node of subnet {subnets} is reached, which points to its router"
    note = f"{fix}. To rule out the node itself, run there"
    remedy = advice(note, "nodecheck --only daemons,network")
    return Cause("pool.unreachable", Status.FAIL, summary, remedy, ALL)


def _why_unreachable(error: str, port: int) -> tuple[str, str]:
    if error == "ECONNREFUSED":
        why = "refused, so HTCondor is down there or a firewall rejects"
        return why, f"Start HTCondor, or open port {port}"
    if error == "EMSGSIZE":
        why = "small packets get there and large ones are dropped, so the network is at fault"
        return why, "Give each link on the way the same MTU, or let ICMP through the firewalls"
    if error in ("EHOSTUNREACH", "ENETUNREACH"):
        why = "no route, so a route is missing, a firewall rejects or the host is down"
        return why, "Mend the route, or set NETWORK_INTERFACE"
    why = "no answer, so a firewall drops the packets or the address has no route"
    return why, f"Open TCP port {port} from this host in each firewall on the way, or use CCB"


def _subnets_cut_off(failures: list[Reach], everyone: Mapping[str, Reach]) -> list[str]:
    connected = (Reachability.REACHED, Reachability.SILENT)
    reached = {subnet_of(one.host) for one in everyone.values() if one.outcome in connected}
    tally = Counter(subnet_of(one.host) for one in failures)
    return [subnet for subnet, number in tally.items() if number > 1 and subnet not in reached]
