"""The pool's health and a job's answer, for a person and as JSON."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Optional

from msgspec.structs import asdict, astuple
from rich.text import Text

from nodecheck.model.finding import Status, worst
from nodecheck.model.text import count, duration, listing, moment, size
from nodecheck.outputs.layout import Lines, headed, noted, page, remedy_lines, wrapped
from nodecheck.outputs.sentences import jobs_of, since, with_blocks
from nodecheck.pool.cause import Answer, Cause
from nodecheck.pool.compare import Comparison
from nodecheck.pool.health import Health
from nodecheck.pool.nodes import Node
from nodecheck.pool.notes import SET_APART
from nodecheck.pool.siblings import Group
from nodecheck.pool.timeline import Incident, Timeline
from nodecheck.pool.trial import TryResult

_MOST_CAUSES, _MOST_NAMES = 12, 8
_MOST_INCIDENTS = 40
_GATES: dict[Optional[bool], str] = {True: "enforced", False: "watching"}


def health_text(health: Health, verbose: bool) -> str:
    words = dict(zip(Status, ("failing", "unknown", "warning", "ok", "not checked")))
    apart = {
        node.name: SET_APART[cause.id]
        for cause in reversed(health.causes)
        if cause.id in SET_APART
        for node in cause.nodes
    }
    gone = {node.name for node in health.nodes if node.is_gone} - apart.keys()
    tally = Counter(
        "gone"
        if name in gone
        else apart.get(name, words[status])
        if status is Status.SKIP
        else words[status]
        for name, status in health.statuses().items()
    )
    order = (*words.values(), "gone", *SET_APART.values())
    counts = ", ".join(f"{tally[word]} {word}" for word in order if tally[word])
    counts = counts or "the collector lists none that was asked for"
    head = headed(health.status, f"{count(len(health.nodes), 'node')}: {counts}")
    if outcomes := Counter(reach.outcome.value for reach in health.reaches.values()):
        head += wrapped("From here: " + ", ".join(f"{n} {word}" for word, n in outcomes.items()))
    notes = (noted(words, style="") for words in health.notes)
    head += [line for words in _who_keeps_jobs_away(health, verbose) for line in wrapped(words)]
    past = _timeline(health.timeline, verbose) if health.timeline else []
    return page([head, *cause_lines(health.causes, verbose), *past, *notes])


def _who_keeps_jobs_away(health: Health, verbose: bool) -> Iterator[str]:
    def names(hosts: Iterable[str]) -> str:
        return listing(hosts, len(health.nodes) if verbose else 3)

    enforcing, watching = (
        [n.name for n in health.nodes if _gate_of(n) == w] for w in _GATES.values()
    )
    if enforcing:
        yield f"The gate is enforced on {count(len(enforcing), 'node')}: {names(enforcing)}"
    if watching:
        yield f"It only watches on {count(len(watching), 'node')}: {names(watching)}"
    for guard in (one for one in health.guards if not one.is_silent):
        out = sorted({one.host for one in guard.in_force(time.time())})
        state = f"keeps jobs off {names(out)}" if out else "enforces, and has no node out"
        yield f"The guard of {guard.host} {state if guard.enforces else 'only watches'}"


def _gate_of(node: Node) -> Optional[str]:
    return _GATES.get(node.verdict.is_enforced) if node.verdict and not node.is_gone else None


def _timeline(timeline: Timeline, verbose: bool) -> list[Lines]:
    incidents = timeline.incidents if verbose else timeline.incidents[-_MOST_INCIDENTS:]
    lost = f"{timeline.jobs_lost} of {count(timeline.attempts, 'attempt')} lost by nodes"
    head = f"Since {moment(timeline.since)}: {count(len(timeline.incidents), 'incident')}, {lost}"
    lines = wrapped(head, "bold", indent="")
    if hidden := len(timeline.incidents) - len(incidents):
        lines += wrapped(f"The first {hidden} are left out; --verbose shows all.", indent="")
    return [lines, *map(_incident, incidents)]


def _incident(one: Incident) -> Lines:
    title = f"{moment(one.time, exactly=True)}  {one.node}  {one.id}"
    span = duration(max(1, (one.until or time.time()) - one.time))
    words = (
        f"For {span}, until {moment(one.until, exactly=True)}."
        if one.until
        else f"For {span} so far."
    )
    words += f" {count(one.jobs_lost, 'job')} lost." if one.jobs_lost else ""
    head = headed(one.status, title) if one.status.is_problem else noted(title)
    return head + wrapped(one.summary) + wrapped(words)


def comparison_text(comparison: Comparison, verbose: bool) -> str:
    odd = {node.name for cause in comparison.causes for node in cause.nodes}
    result = f"{len(odd) or 'none'} {'differs from its' if len(odd) < 2 else 'differ from their'}"
    words = f"{result} siblings" if comparison.groups else "too few are alike to be compared"
    head = headed(comparison.status, f"{count(len(comparison.asked), 'node')}: {words}")
    groups = comparison.groups if verbose else comparison.groups[:_MOST_CAUSES]
    lines = wrapped("Groups of siblings:", indent="") if groups else []
    for group in groups:
        lines += wrapped(_describe(group), indent="    ", lead="  ")
    if hidden := len(comparison.groups) - len(groups):
        lines += wrapped(f"and {count(hidden, 'more group')}", indent="  ")
    for lack in dict.fromkeys(comparison.alone.values()):
        alone = (name for name, its_lack in comparison.alone.items() if its_lack == lack)
        names = listing(alone, _MOST_NAMES * (5 if verbose else 1))
        lines += wrapped(f"Not compared, since {lack}: {names}", indent="")
    return page([head, *cause_lines(comparison.causes, verbose), lines])


def _describe(group: Group) -> str:
    shape = group.shape
    parts = [shape.model, count(shape.cpus, "CPU"), size(shape.memory_mib)]
    if shape.gpus:
        parts.append(f"{count(shape.gpus, 'GPU')} {shape.gpu_model}".strip())
    return f"{len(group.members)} like {group.whole[0][0].name}: {', '.join(filter(None, parts))}"


def answer_text(subject: str, answer: Answer, verbose: bool) -> str:
    head = headed(answer.status, f"{subject}: {answer.summary}") + remedy_lines(answer.remedy)
    ruled_out = [
        line for one in answer.ruled_out for line in wrapped(one, "dim", "  ", lead="Ruled out: ")
    ]
    return page([head, *cause_lines(answer.causes, verbose), ruled_out, how_to_avoid(answer.avoid)])


def how_to_avoid(line: str) -> Lines:
    """The line stays whole, to be pasted."""
    note = wrapped(
        "To keep your jobs away, add this to the submit file, before `queue`:", indent=""
    )
    return [*note, Text(line, "cyan")] if line else []


def trial_text(results: Sequence[TryResult], verbose: bool) -> str:
    paragraphs: list[Lines] = []
    ran: Lines = []
    for result in sorted(results, key=lambda one: (one.answer.status.rank, one.host)):
        answer = result.answer
        lines = headed(answer.status, f"{result.host}: {answer.summary}", style="")
        if answer.status is Status.OK:
            ran += lines
        else:
            paragraphs += [
                lines + remedy_lines(answer.remedy),
                *cause_lines(answer.causes, verbose),
            ]
    return page([*paragraphs, ran])


def cause_lines(causes: Sequence[Cause], verbose: bool) -> Iterator[Lines]:
    shown = causes if verbose else causes[:_MOST_CAUSES]
    yield from (list(_cause(cause, verbose)) for cause in shown)
    if hidden := len(causes) - len(shown):
        more = f"{count(hidden, 'more cause')}; --verbose shows all, and every name."
        yield wrapped(more, indent="")


def _cause(cause: Cause, verbose: bool) -> Iterator[Text]:
    names = [node.name for node in cause.nodes]
    title = f"{cause.id} on {count(len(names), 'node')}".strip() if names else cause.id
    if cause.status.is_problem and cause.blocks and cause.is_enforced is False:
        yield from headed(
            cause.status, f"{title} (only watched, so {jobs_of(cause.blocks)} still come)"
        )
    elif cause.status.is_problem:
        yield from headed(cause.status, with_blocks(title, cause.blocks))
    else:
        yield from noted(title)
    yield from wrapped(cause.summary)
    if len(cause.details) != len(names):  # else each has a line of its own
        starts = range(0, len(names), _MOST_NAMES)
        for some in [names[at : at + _MOST_NAMES] for at in starts] if verbose else [names]:
            yield from wrapped(listing(some, _MOST_NAMES))
    most = None if verbose else _MOST_NAMES
    for line in islice(cause.details, most):
        yield from wrapped(line)
    if not verbose and len(cause.details) > _MOST_NAMES:
        yield from wrapped(f"and {len(cause.details) - _MOST_NAMES} more")
    if cause.since:
        first = ", on the first of them" if len(names) > 1 else ""
        yield from wrapped(f"Since {since(cause.since, time.time())}{first}")
    out = [(node.name, card) for node in cause.nodes for card in cause.gpus_out_on(node)]
    for name, card in out[:most]:
        line = f"Out: {card.scope.card} on {name} ({card.code}), since {moment(card.since)}"
        yield from wrapped(line)
    total = cause.lost
    words = count(total.cpus, "CPU"), size(total.memory_mib), count(total.gpus, "GPU")
    if lost := [said for amount, said in zip(astuple(total), words) if amount]:
        yield from wrapped(
            f"{'Set aside' if cause.is_intended else 'Out of use'}: {', '.join(lost)}"
        )
    yield from remedy_lines(cause.remedy)


def health_json(health: Health) -> str:
    statuses = health.statuses()
    outcomes = {name: reach.outcome.value for name, reach in health.reaches.items()}
    kept_off = health.kept_off(time.time())
    nodes = [
        {
            "name": node.name,
            "status": statuses[node.name].value,
            "reach": outcomes.get(node.name),
            "gone": node.is_gone,
            "gate": _gate_of(node),
            "excluded": kept_off.get(node.name, []),
        }
        for node in health.nodes
    ]
    return document(
        status=health.status.value,
        causes=_as_json(health.causes),
        nodes=nodes,
        guards=[{"host": one.host, "enforces": one.enforces} for one in health.guards],
        notes=health.notes,
        **(_timeline_json(health.timeline) if health.timeline else {}),
    )


def _timeline_json(timeline: Timeline) -> dict[str, Any]:
    incidents = [
        {**asdict(one), "until": one.until or None, "status": one.status.value}
        for one in timeline.incidents
    ]
    return {**asdict(timeline), "incidents": incidents}


def comparison_json(comparison: Comparison) -> str:
    groups = [
        {**asdict(group.shape), "nodes": sorted(node.name for node, _ in group.members)}
        for group in comparison.groups
    ]
    return document(
        status=comparison.status.value,
        causes=_as_json(comparison.causes),
        groups=groups,
        not_compared=list(comparison.alone),
    )


def answer_json(job: str, answer: Answer) -> str:
    return document(
        job=job,
        status=answer.status.value,
        summary=answer.summary,
        remedy=answer.remedy,
        causes=_as_json(answer.causes),
        ruled_out=answer.ruled_out,
        avoid=answer.avoid or None,
    )


def trial_json(results: Sequence[TryResult]) -> str:
    hosts = [
        {
            "name": result.host,
            "status": result.answer.status.value,
            "account": result.account,
            "summary": result.answer.summary,
            "remedy": result.answer.remedy,
            "causes": _as_json(result.answer.causes),
        }
        for result in results
    ]
    return document(status=worst(one.answer.status for one in results).value, hosts=hosts)


def _as_json(causes: Sequence[Cause]) -> list[dict[str, Any]]:
    return [
        {
            "id": cause.id,
            "status": cause.status.value,
            "code": cause.code,
            "blocks": cause.blocks,
            "enforced": cause.is_enforced,
            "intended": cause.is_intended,
            "since": cause.since or None,
            "details": cause.details,
            "summary": cause.summary,
            "remedy": cause.remedy,
            "nodes": [node.name for node in cause.nodes],
            "lost": asdict(cause.lost),
            "gpus_out": [
                {"node": node.name, "id": card.scope.card, "code": card.code, "since": card.since}
                for node in cause.nodes
                for card in cause.gpus_out_on(node)
            ],
        }
        for cause in causes
    ]


def document(**fields: Any) -> str:
    return json.dumps({"schema": 1, "time": int(time.time()), **fields}, indent=2) + "\n"
