"""The entries that are no present fault: maintenance, and failures that are over. No I/O."""

from collections.abc import Iterator

from nodecheck.model.finding import Status
from nodecheck.model.kinds import ALL
from nodecheck.model.record import replace
from nodecheck.model.text import advice, duration, listing, moment
from nodecheck.pool.cause import Cause
from nodecheck.pool.context import Context
from nodecheck.pool.nodes import Node

CLOSED, DRAINING, SILENCED = "pool.closed", "pool.draining", "pool.silenced"
SET_APART = {CLOSED: "closed", DRAINING: "draining", SILENCED: "with a silenced check"}
_SEE_THE_PAST = advice("On each node", "nodecheck history --since 1d")


def closure_of(node: Node) -> list[Cause]:
    """Whatever else is wrong with a closed node, someone is seeing to it."""
    if not node.verdict or not (closed := node.verdict.context.closed):
        return []
    signs = [f"fails {listing(node.verdict.failed)}"] if node.verdict.failed else []
    if node.is_gone:
        signs.append("is gone")
    elif not node.listed:
        signs.append("has no slots in the collector")
    cause = Cause(CLOSED, Status.SKIP, f"closed {closed.words}", blocks=ALL, is_intended=True)
    details = [f"{node.name} {' and '.join(signs)}"] if signs else []
    subjects = closed.by, closed.reason
    return [replace(cause, subjects=subjects, since=closed.since, details=details)]


def notes_on(node: Node) -> Iterator[Cause]:
    if node.drain:
        summary = f"condor_drain: {node.drain}"
        yield Cause(DRAINING, Status.SKIP, summary, "", ALL, subjects=(summary,), is_intended=True)
    context = node.verdict.context if node.verdict else Context()
    for check, notice in context.silenced.items():
        summary, subjects = f"{check} is silenced {notice.words}", (notice.by, notice.reason)
        yield Cause(SILENCED, Status.SKIP, summary, code=check, subjects=subjects, is_intended=True)
    if context.turned_off:
        summary = f"turned off in the settings: {listing(context.turned_off, 12)}"
        code = ",".join(context.turned_off)
        yield Cause("pool.turned-off", Status.SKIP, summary, code=code, is_intended=True)
    flapping = {id_: n for id_, n in context.flapping.items() if id_ not in context.silenced}
    for check, times in flapping.items():
        cause = Cause("pool.flapping", Status.WARN, f"{check} keeps failing", _SEE_THE_PAST)
        yield replace(cause, code=check, details=[f"{node.name}: {times} times in the last day"])
    if (past := context.recovered) and node.verdict and not node.verdict.failed:
        check = past.failure.partition(":")[0]
        if check not in {*flapping, *context.silenced}:
            summary = f"{check} failed in the last day, and is over: {past.summary}"
            span = f"from {moment(past.began)}, for {duration(max(1, past.ended - past.began))}"
            cause = Cause("pool.recovered", Status.OK, summary, _SEE_THE_PAST, code=past.failure)
            yield replace(cause, details=[f"{node.name}: {span}"])
