"""Each node of the pool, as its own ads describe it. Nothing in an ad is trusted."""

import time
from collections.abc import Sequence
from typing import Optional, Union

from nodecheck.condor.ads import Ad
from nodecheck.condor.attempts import SITE_ATTRIBUTES
from nodecheck.condor.verdict_ad import LINE_BREAK, closures_in, items_of, other_problems_in
from nodecheck.model.closure import Closure
from nodecheck.model.finding import Finding, Status
from nodecheck.model.kinds import JOB_KINDS, Blocks, as_blocks
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.model.text import one_line
from nodecheck.pool.builds import BUILD, Build, amount_in, build_in
from nodecheck.pool.context import CONTEXT, Context, context_in, drain_of, time_in
from nodecheck.pool.queries import Site, agent_ads, literal, slot_ads
from nodecheck.pool.selection import is_a_name, is_selected

_VERDICT_NAMES = """
    Status Code Subjects Reason Remedy Failed BlockedBy Time ValidUntil Since
    GpusOut GpusOutWhy GpusOutSince OtherReasons Enforced
"""
_OF_THE_VERDICT = [f"NodeCheck{name}" for name in _VERDICT_NAMES.split()]
_OF_ANY_NODE = ("Machine", "DetectedCpus", "TotalCpus", "TotalMemory", "TotalGPUs")
_OF_ITS_STATE = ("MyAddress", "MyCurrentTime", "NodeCheckMemoryMiB", "NodeCheckGpusUsable")
_OF_ITS_LIFE = ("Name", "LastHeardFrom", "NodeCheckUpdateInterval", *SITE_ATTRIBUTES)
_USUAL_UPDATE_INTERVAL, _LEEWAY_SECONDS = 300, 15
_SWITCHES = [kind.switch for kind in JOB_KINDS.values()]
ATTRIBUTES = (*_OF_ANY_NODE, *_OF_ITS_STATE, *_OF_ITS_LIFE, *_OF_THE_VERDICT, *_SWITCHES, *CONTEXT)
WHOLE_SLOT = 'SlotType =!= "Dynamic"'
_MAX_FILTER_LENGTH = 16 * 1024


class Published(Record, omit_defaults=True):
    """A verdict, as far as an ad tells it."""

    status: Status
    check: str = ""  # of the worst finding, as are the next four
    code: str = ""
    subjects: tuple[str, ...] = ()
    summary: str = ""
    remedy: str = ""
    failed: tuple[str, ...] = ()
    closures: tuple[Closure, ...] = ()
    time: float = 0
    expired: bool = False
    has_open_gpu_slots: bool = False  # though some cards are out
    since: int = 0  # of the worst finding
    context: Context = Context()
    others: dict[str, Finding] = {}  # a few of the lesser problems, by check
    is_enforced: Optional[bool] = None  # the gate; None if the node does not say

    @property
    def blockers(self) -> list[str]:
        return [one.check for one in self.closures if one.scope.kind]

    @property
    def gpus_out(self) -> list[Closure]:
        return [one for one in self.closures if one.scope.card]

    def blocks_of(self, check: str) -> Blocks:
        return as_blocks(c.scope.kind for c in self.closures if c.check == check and c.scope.kind)


class Capacity(Record):
    """A whole number stays one in the JSON."""

    cpus: Union[int, float] = 0
    memory_mib: Union[int, float] = 0
    gpus: Union[int, float] = 0


class Node(Record):
    name: str
    address: str = ""  # empty if only its agent reports
    capacity: Capacity = Capacity()
    verdict: Optional[Published] = None  # None if it does not run nodecheck
    listed: bool = True  # whether the collector has slots of it
    drain: str = ""  # the reason, while it drains
    build: Optional[Build] = None  # only if it was asked for
    heard: int = 0  # when the collector last heard from it
    update_interval: float = _USUAL_UPDATE_INTERVAL
    is_a_glidein: bool = False
    is_gone: bool = False
    fell_silent: bool = False  # it was seen to go without taking its leave

    def missed_updates(self, now: float) -> int:
        late = now - self.heard - _LEEWAY_SECONDS
        return int(late / self.update_interval) if self.heard and late > 0 else 0


class Selection(Record):
    site: Site = Site()
    constraint: str = ""
    hosts: tuple[str, ...] = ()  # names and patterns
    wants_builds: bool = False  # in place of verdicts


class Nodes(Record):
    nodes: list[Node]


@probe(deadline=20)
def list_nodes(selection: Selection) -> Nodes:
    """the collector"""
    site, has_patterns = selection.site, not all(map(is_a_name, selection.hosts))
    hosts = _any_of(() if has_patterns else selection.hosts)
    chosen = f"({selection.constraint or WHOLE_SLOT}) && ({hosts})"
    if selection.wants_builds:
        ads = sorted(_one_slot_each(site, chosen, (*_OF_ANY_NODE, *BUILD)).items())
        return Nodes([Node(one_line(name, 255), build=build_in(ad)) for name, ad in ads])
    slots = _one_slot_each(site, chosen, ATTRIBUTES)
    agents = by_machine(agent_ads(site, hosts, ATTRIBUTES))
    reporting = by_machine(agent_ads(site, chosen, ["Machine"])) if selection.constraint else agents
    names = sorted({*slots, *reporting})
    if has_patterns:
        names = [name for name in names if is_selected(name, selection.hosts)]
    return Nodes([node_from(name, slots.get(name), agents.get(name)) for name in names])


def _any_of(hosts: tuple[str, ...]) -> str:
    """A constraint that takes a full name or its first label."""
    tests = (f'Machine == {literal(h)} || split(Machine, ".")[0] == {literal(h)}' for h in hosts)
    return " || ".join(tests) or "true"


def _one_slot_each(site: Site, constraint: str, attributes: Sequence[str]) -> dict[str, Ad]:
    """Every slot repeats its node's verdict, so of all but the first, fetch only the name."""
    firsts = by_machine(slot_ads(site, f"SlotID =?= 1 && ({constraint})", attributes))
    rest = f"SlotID =!= 1 && ({constraint})"
    missed = by_machine(slot_ads(site, rest, ["Machine"])).keys() - firsts.keys()
    if not missed:
        return firsts
    names = ", ".join(map(literal, missed))
    if len(names) < _MAX_FILTER_LENGTH and names.isprintable():
        rest += f" && member(Machine, {{{names}}})"
    return {**by_machine(slot_ads(site, rest, attributes)), **firsts}


def by_machine(ads: list[Ad]) -> dict[str, Ad]:
    return {ad.text("Machine").lower() or "(no name)": ad for ad in ads}


def node_from(name: str, slot: Optional[Ad], agent: Optional[Ad]) -> Node:
    ad = slot or agent or Ad({})

    capacity = Capacity(
        amount_in(ad, "TotalCpus", "DetectedCpus"),
        amount_in(ad, "TotalMemory", "NodeCheckMemoryMiB"),
        amount_in(ad, "TotalGPUs", "NodeCheckGpusUsable"),
    )
    verdict = _choose_verdict(_verdict(slot), _verdict(agent))
    address = slot.text("MyAddress")[:2000] if slot else ""
    heard = max(int(one.number("LastHeardFrom") or 0) for one in (ad, agent or ad))
    return replace(
        Node(one_line(name, 255), address, capacity, verdict, slot is not None, drain_of(ad)),
        heard=heard,
        update_interval=max(1, ad.number("NodeCheckUpdateInterval") or _USUAL_UPDATE_INTERVAL),
        is_a_glidein=ad.text("Name").count("@") > 1 or any(map(ad.has, SITE_ATTRIBUTES)),
    )


def _choose_verdict(hooks: Optional[Published], agents: Optional[Published]) -> Optional[Published]:
    """The gate follows the hook. But its ad can be old, or outlive the startd."""
    if not hooks or not agents or agents.expired or not agents.failed:
        return hooks or agents
    if any(check.startswith("daemons.") for check in agents.failed):
        is_news = agents.time >= hooks.time
    else:
        is_news = agents.time > hooks.time and not hooks.failed
    return agents if hooks.expired or is_news else hooks


def _verdict(ad: Optional[Ad]) -> Optional[Published]:
    if not ad or not any(map(ad.has, _OF_THE_VERDICT)):
        return None
    word = ad.text("NodeCheckStatus")
    if word not in ("ok", "warn", "unknown", "fail"):
        return Published(Status.UNKNOWN, summary="its NodeCheck attributes cannot be read")
    failed = items_of(ad, "NodeCheckFailed")
    check, _, code = one_line(ad.text("NodeCheckCode"), 200).partition(":")
    check = check or next(iter(failed), "")
    remedy = ad.text("NodeCheckRemedy").split(LINE_BREAK)[:8]
    now = ad.number("MyCurrentTime") or time.time()  # by the node's own clock, as the gate does
    closures = tuple(closures_in(ad))
    has_cards_out = any(one.scope.card for one in closures)
    return Published(
        status=Status(word),
        check=check,
        code=code,
        subjects=items_of(ad, "NodeCheckSubjects"),
        summary=one_line(ad.text("NodeCheckReason"), 500).removeprefix(f"{check}: "),
        remedy="\n".join(one_line(line, 500) for line in remedy),
        failed=failed,
        closures=closures,
        time=ad.number("NodeCheckTime") or 0,
        expired=now >= (ad.number("NodeCheckValidUntil") or 0),
        has_open_gpu_slots=has_cards_out and ad.flag(JOB_KINDS["gpu"].switch) is not False,
        since=time_in(ad, "Since"),
        context=context_in(ad, now),
        others=other_problems_in(ad),
        is_enforced=ad.flag("NodeCheckEnforced"),
    )
