"""Each node of the pool, as its own ads describe it. Nothing in an ad is trusted."""

import time
from typing import NamedTuple, Optional

from nodecheck.condor.ads import Ad
from nodecheck.engine.probe import probe
from nodecheck.outputs.classad import LINE_BREAK
from nodecheck.pool.queries import Site, agent_ads, literal, slot_ads
from nodecheck.report import Status
from nodecheck.text import one_line

_SWITCHES = {
    "all": "NodeCheckAcceptsJobs",
    "gpu": "NodeCheckAcceptsGpuJobs",
    "vm": "NodeCheckAcceptsVmJobs",
    "container": "NodeCheckAcceptsContainerJobs",
}
_VERDICT = "Status Reason Remedy Failed Time ValidUntil MemoryMiB GpusUsable"
ATTRIBUTES = (
    *("Machine", "MyAddress", "MyCurrentTime", "DetectedCpus"),
    *("TotalCpus", "TotalMemory", "TotalGPUs"),
    *(f"NodeCheck{name}" for name in _VERDICT.split()),
    *_SWITCHES.values(),
)
_WHOLE_SLOT = 'SlotType =!= "Dynamic"'


class Verdict(NamedTuple):
    status: Status
    check: str = ""  # of the worst finding
    summary: str = ""
    remedy: str = ""
    failed: tuple[str, ...] = ()
    blocks: tuple[str, ...] = ()
    time: float = 0
    expired: bool = False


class Capacity(NamedTuple):
    cpus: float = 0
    memory_mib: float = 0
    gpus: float = 0


class Node(NamedTuple):
    name: str
    address: str = ""  # empty if only its agent reports
    capacity: Capacity = Capacity()
    verdict: Optional[Verdict] = None  # None if it does not run nodecheck
    listed: bool = True  # whether the collector has slots of it


class Selection(NamedTuple):
    site: Site = Site()
    constraint: str = ""
    hosts: tuple[str, ...] = ()


class Nodes(NamedTuple):
    nodes: list[Node]


@probe(deadline=20)
def list_nodes(selection: Selection) -> Nodes:
    """the collector"""
    site, hosts = selection.site, named_hosts(selection.hosts)
    chosen = f"({selection.constraint or 'true'}) && ({hosts})"
    slots = _one_slot_each(site, chosen if selection.constraint else f"{_WHOLE_SLOT} && ({hosts})")
    agents = by_machine(agent_ads(site, hosts, ATTRIBUTES))
    if selection.constraint:
        matching = {*slots, *by_machine(agent_ads(site, chosen, ["Machine"]))}
        agents = {name: ad for name, ad in agents.items() if name in matching}
    return Nodes(
        [node_from(name, slots.get(name), agents.get(name)) for name in sorted({*slots, *agents})]
    )


def named_hosts(hosts: tuple[str, ...]) -> str:
    """A constraint that takes a full name or its first label."""
    tests = (f'Machine == {literal(h)} || split(Machine, ".")[0] == {literal(h)}' for h in hosts)
    return " || ".join(tests) or "true"


def _one_slot_each(site: Site, constraint: str) -> dict[str, Ad]:
    """Every slot repeats its node's verdict, so of all but the first, fetch only the name."""
    slots = by_machine(slot_ads(site, f"SlotID =?= 1 && ({constraint})", ATTRIBUTES))
    rest = f"SlotID =!= 1 && ({constraint})"
    missed = by_machine(slot_ads(site, rest, ["Machine"])).keys() - slots.keys()
    if 0 < len(missed) <= 200:
        rest += f" && member(Machine, {{{', '.join(map(literal, missed))}}})"
    return {**by_machine(slot_ads(site, rest, ATTRIBUTES)), **slots} if missed else slots


def by_machine(ads: list[Ad]) -> dict[str, Ad]:
    return {ad.text("Machine").lower() or "(no name)": ad for ad in ads}


def node_from(name: str, slot: Optional[Ad], agent: Optional[Ad]) -> Node:
    hooks, agents = slot and _verdict(slot), agent and _verdict(agent)
    # A startd's last ad outlives it, and the hook in it goes on saying that all is well.
    startd_is_down = agents and any(check.startswith("daemons.") for check in agents.failed)
    overrules = (
        agents and hooks and (hooks.expired or (startd_is_down and agents.time >= hooks.time))
    )
    verdict = (
        agents if agents and not agents.expired and (overrules or not hooks) else hooks or agents
    )
    ad = slot or agent or Ad({})

    def amount(*attributes: str) -> float:
        return next((n for n in map(ad.number, attributes) if n is not None and 0 <= n < 1e12), 0)

    capacity = Capacity(
        amount("TotalCpus", "DetectedCpus"),
        amount("TotalMemory", "NodeCheckMemoryMiB"),
        amount("TotalGPUs", "NodeCheckGpusUsable"),
    )
    address = slot.text("MyAddress")[:2000] if slot else ""
    return Node(one_line(name, 255), address, capacity, verdict, slot is not None)


def _verdict(ad: Ad) -> Optional[Verdict]:
    if not any(
        name.startswith("nodecheck") and name != "nodecheckgate" and ad.has(name)
        for name in ad.attributes
    ):
        return None
    word = ad.text("NodeCheckStatus")
    if word not in ("ok", "warn", "unknown", "fail"):
        return Verdict(Status.UNKNOWN, "", "its NodeCheck attributes make no sense")
    failed = tuple(
        one_line(check, 80) for check in ad.text("NodeCheckFailed").split(",")[:50] if check
    )
    check, separator, summary = one_line(ad.text("NodeCheckReason"), 500).partition(": ")
    if not separator or " " in check:
        check, summary = next(iter(failed), ""), check + separator + summary
    lines = ad.text("NodeCheckRemedy").split(LINE_BREAK)[:8]
    # By the node's own clock, as the gate does.
    now, until = ad.number("MyCurrentTime") or time.time(), ad.number("NodeCheckValidUntil")
    return Verdict(
        Status(word),
        check,
        summary,
        "\n".join(one_line(line, 500) for line in lines),
        failed,
        tuple(kind for kind, switch in _SWITCHES.items() if ad.flag(switch) is False),
        ad.number("NodeCheckTime") or 0,
        until is None or now >= until,
    )
