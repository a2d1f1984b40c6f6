"""The pool's health and a job's answer, for a person and as JSON."""

import json
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from nodecheck.outputs.layout import DIM, headed, remedy_lines, styled, wrapped
from nodecheck.outputs.text import jobs
from nodecheck.pool.causes import Cause
from nodecheck.pool.nodes import Node
from nodecheck.pool.reach import Reach
from nodecheck.pool.why import Answer
from nodecheck.report import Status, worst
from nodecheck.text import count, listing, size

_MOST_CAUSES, _MOST_NAMES = 12, 8


class Health(NamedTuple):
    nodes: list[Node]
    causes: list[Cause]
    reaches: Mapping[str, Reach] = {}

    @property
    def status(self) -> Status:
        looked = self.reaches or any(node.verdict for node in self.nodes)
        problems = [cause.status for cause in self.causes if cause.status.is_problem]
        return worst([*problems, Status.OK if looked else Status.UNKNOWN])

    def statuses(self) -> dict[str, Status]:
        """Of each node; skip if nothing is known of it."""
        found = {node.name: Status.OK if node.verdict else Status.SKIP for node in self.nodes}
        for cause in reversed(self.causes):
            if cause.status.is_problem:
                found.update(dict.fromkeys((node.name for node in cause.nodes), cause.status))
        return found


def health_text(health: Health, verbose: bool) -> str:
    tally = Counter(health.statuses().values())
    words = zip(Status, ("failing", "unknown", "warning", "ok", "not checked"))
    counts = ", ".join(f"{tally[status]} {word}" for status, word in words if tally[status])
    head = headed(
        health.status, f"{count(len(health.nodes), 'node')}: {counts or 'the collector lists none'}"
    )
    if health.reaches:
        outcomes = Counter(reach.outcome.value for reach in health.reaches.values())
        head += wrapped(
            "From here: " + ", ".join(f"{n} {outcome}" for outcome, n in outcomes.items())
        )
    return _page([head, *_causes(health.causes, verbose)])


def answer_text(answer: Answer, verbose: bool) -> str:
    finding = answer.finding
    head = [
        *headed(finding.status, f"Job {answer.job}: {finding.summary}"),
        *remedy_lines(finding.remedy),
    ]
    ruled_out = [line for what in answer.ruled_out for line in wrapped(what, "  ", "Ruled out: ")]
    return _page(
        [head, *_causes(answer.causes, verbose), [styled(line, DIM) for line in ruled_out]]
    )


def _page(blocks: list[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


def _causes(causes: list[Cause], verbose: bool) -> list[list[str]]:
    shown = causes if verbose else causes[:_MOST_CAUSES]
    rest = f"{count(len(causes) - len(shown), 'more cause')}; --verbose shows all, and every name."
    return [*(_cause(cause, verbose) for cause in shown), wrapped(rest, "") * (shown != causes)]


def _cause(cause: Cause, verbose: bool) -> list[str]:
    names = [node.name for node in cause.nodes]
    title = f"{cause.id} on {count(len(names), 'node')}".strip()
    lines = headed(cause.status, title + f" (blocks {jobs(cause.blocks)})" * bool(cause.blocks))
    lines += wrapped(cause.summary)
    batches = [names[start : start + 12] for start in range(0, len(names), 12)]
    for text in map(", ".join, batches) if verbose else [listing(names, _MOST_NAMES)]:
        lines += wrapped(text)
    cpus, memory, gpus = cause.lost
    lost = (
        [count(cpus, "CPU")] * bool(cpus)
        + [size(memory)] * bool(memory)
        + [count(gpus, "GPU")] * bool(gpus)
    )
    return (
        lines + wrapped(f"Lost: {', '.join(lost)}") * bool(lost) + list(remedy_lines(cause.remedy))
    )


def health_json(health: Health) -> str:
    statuses = health.statuses()
    nodes = [
        {
            "name": node.name,
            "status": statuses[node.name].value,
            "reach": health.reaches[node.name].outcome.value
            if node.name in health.reaches
            else None,
        }
        for node in health.nodes
    ]
    return _document(status=health.status.value, causes=_as_json(health.causes), nodes=nodes)


def answer_json(answer: Answer) -> str:
    return _document(
        job=answer.job,
        status=answer.finding.status.value,
        summary=answer.finding.summary,
        remedy=answer.finding.remedy,
        causes=_as_json(answer.causes),
        ruled_out=answer.ruled_out,
    )


def _as_json(causes: list[Cause]) -> list[dict[str, Any]]:
    return [
        {
            "id": cause.id,
            "status": cause.status.value,
            "blocks": cause.blocks,
            "summary": cause.summary,
            "remedy": cause.remedy,
            "nodes": [node.name for node in cause.nodes],
            "lost": cause.lost._asdict(),
        }
        for cause in causes
    ]


def _document(**fields: Any) -> str:
    return json.dumps({"schema": 1, "time": int(time.time()), **fields}, indent=2) + "\n"
