"""The pool's health as Prometheus metrics."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Optional

from msgspec.structs import astuple

from nodecheck.model.finding import Status
from nodecheck.outputs.monitoring import SEVERITIES, SEVERITY_WORDS, gauge, labels
from nodecheck.pool.cause import Cause
from nodecheck.pool.guard.report import GuardReport

_RESOURCES = (("cpus", 1), ("memory_bytes", 2**20), ("gpus", 1))
_OF_A_GUARD = {
    "up": "1 if it reports, and nothing hinders it.",
    "enforces": "1 if it keeps jobs off nodes.",
    "most_out": "How many nodes may be out.",
    "nodes_out": "How many are.",
    "nodes_left_in": "How many lose jobs, and still get them.",
    "starved_kinds_of_job": "How many kinds of waiting job can run only on nodes that are out.",
    "out_since_timestamp_seconds": "Each exclusion. With no owner, it is for all.",
    "out_until_timestamp_seconds": "When a job may next try that node.",
}


def of_health(statuses: Mapping[str, Status], causes: Sequence[Cause]) -> str:
    tally = Counter(statuses.values())
    nodes = {labels(status=status.value): tally[status] for status in Status}
    severities = {labels(node=name): SEVERITIES.get(one) for name, one in statuses.items()}
    metrics = [
        gauge("pool_nodes", "Nodes by status. Those that are closed count as skip.", nodes),
        gauge("pool_node_severity", f"Each node that counts: {SEVERITY_WORDS}", severities),
        gauge("pool_cause_nodes", "Nodes by cause.", _nodes_by_cause(causes)),
        gauge("pool_last_run_timestamp_seconds", "When it was asked.", {"": int(time.time())}),
    ]
    lost = [_lost_to([one for one in causes if one.is_intended is side]) for side in (False, True)]
    for (name, scale), by_faults, intended in zip(_RESOURCES, *lost):
        samples = {'intended="false"': by_faults * scale, 'intended="true"': intended * scale}
        metrics.append(gauge(f"pool_lost_{name}", "What is kept from jobs.", samples))
    return "".join(metrics)


def of_guards(guards: Sequence[GuardReport], starved: Mapping[str, int]) -> str:
    """`starved` is by access point, where it is known."""
    now, samples = time.time(), defaultdict[str, dict[str, Optional[float]]](dict)
    for guard in guards:
        out = guard.in_force(now)
        hosts = {one.host for one in out}
        figures = {
            "up": int(not (guard.is_silent or guard.trouble)),
            "enforces": int(guard.enforces),
            "most_out": guard.most_out,
            "nodes_out": len(hosts),
            "nodes_left_in": len({one.host for one in guard.exclusions} - hosts),
            "starved_kinds_of_job": starved.get(guard.host),
        }
        for name, figure in figures.items():
            samples[name][labels(schedd=guard.host)] = figure
        for one in out:
            which = labels(schedd=guard.host, node=one.host, owner=one.owner)
            samples["out_since_timestamp_seconds"][which] = one.closure.since
            samples["out_until_timestamp_seconds"][which] = one.closure.until
    return "".join(gauge(f"guard_{name}", _OF_A_GUARD[name], own) for name, own in samples.items())


def of_differences(causes: Sequence[Cause]) -> str:
    odd = {labels(node=node.name, cause=one.id): 1 for one in causes for node in one.nodes}
    return gauge("pool_node_differs", "Each node that differs from its siblings, and how.", odd)


def _nodes_by_cause(causes: Sequence[Cause]) -> dict[str, int]:
    named: dict[str, set[str]] = defaultdict(set)
    for cause in causes:
        key = labels(cause=cause.id, code=cause.code, status=cause.status.value)
        named[key].update(node.name for node in cause.nodes)
    return {key: len(names) for key, names in named.items()}


def _lost_to(causes: Sequence[Cause]) -> list[float]:
    """A node with two faults is lost once."""
    by_node: dict[str, tuple[float, ...]] = defaultdict(lambda: (0, 0, 0))
    for cause in causes:
        for node in cause.nodes:
            by_node[node.name] = tuple(map(max, by_node[node.name], astuple(cause.lost_on(node))))
    return [sum(amounts) for amounts in zip((0, 0, 0), *by_node.values())]
