"""The guard's work in words, for `pool` and `why`. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from nodecheck.model.finding import Status
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.text import advice, count, listing, moment, shell
from nodecheck.pool.cause import Cause
from nodecheck.pool.guard.exclusions import EXCLUDED, Exclusion
from nodecheck.pool.guard.knobs import MOST_OUT
from nodecheck.pool.guard.report import GuardReport
from nodecheck.pool.nodes import Node

RESTART_SCHEDD = "condor_restart -fast -schedd"
GUARD, TOO_MANY_OUT, STARVED = "pool.guard", "pool.too-many-out", "pool.starved"


def guard_causes(report: GuardReport, nodes: Mapping[str, Node], now: float) -> Iterator[Cause]:
    """`nodes` are those to tell of, by name."""
    guard = f"the guard of {report.host}"
    if report.is_silent:
        since = f"since {moment(report.time)}" if report.time else "yet"
        note = f"If that lasts a minute, restart the schedd on {report.host}; running jobs go on"
        remedy = advice(note, RESTART_SCHEDD)
        yield Cause(
            GUARD, Status.UNKNOWN, f"{guard} has not reported {since}", remedy, code="silent"
        )
        return
    if report.trouble:
        yield Cause(GUARD, Status.UNKNOWN, f"{guard} says that {report.trouble}", code="hindered")
    by_host = defaultdict(list)
    for one in report.exclusions:
        if one.host in nodes:
            by_host[one.host].append(one)
    for host, own in by_host.items():
        if host not in report.past_the_cap:
            yield exclusion_cause(report, own, nodes[host], now)
    if left_in := [nodes[host] for host in report.past_the_cap if host in nodes]:
        summary = (
            f"{guard} has {count(report.most_out, 'node')} out, which is its limit, and these lose"
            " jobs too. They still get jobs. So many faults may be the pool's, or the jobs'"
        )
        note = f"See what they share. To let more go out, raise {MOST_OUT}"
        yield Cause(
            TOO_MANY_OUT, Status.FAIL, summary, advice(note, "nodecheck suspects"), nodes=left_in
        )


def exclusion_cause(report: GuardReport, own: Sequence[Exclusion], node: Node, now: float) -> Cause:
    """`own` are of that node."""
    is_out = own[0].is_in_force and now < report.until
    is_for_all = any(not one.owner for one in own)
    verb = "keeps" if is_out else "would keep"
    whose = _whose(own)
    watches = "" if report.enforces else ", but it only watches"
    summary = f"the guard of {report.host} {verb} {whose} off {node.name}{watches}"
    readmit = shell("nodecheck readmit {}", node.name)
    remedy = advice("For the jobs' own words", "nodecheck suspects")
    if is_out:
        remedy += "\n" + advice(f"It returns by itself. After a repair, on {report.host}", readmit)
    return Cause(
        EXCLUDED,
        Status.FAIL if is_for_all else Status.WARN,
        summary,
        remedy,
        ALL if is_for_all else NOTHING,
        [node],
        code=own[0].closure.code,
        since=min(one.closure.since for one in own),
        details=[" ".join(map(_details, own))],
        is_enforced=is_out,
    )


def summary_of_exclusion(exclusion: Exclusion) -> str:
    verb = "kept" if exclusion.was_in_force else "would have kept"
    summary = f"the guard {verb} {_whose([exclusion])} off it ({exclusion.closure.reason})"
    if not exclusion.was_left_in:
        return summary
    when = "For part of that time" if exclusion.was_in_force else "But"
    return f"{summary}. {when} too many nodes were out, or it only watched"


def _whose(own: Sequence[Exclusion]) -> str:
    if everyones := next((one for one in own if not one.owner), None):
        return (
            f"all jobs but those of {listing(everyones.spared)}" if everyones.spared else "all jobs"
        )
    return f"the jobs of {listing(one.owner for one in own)}"


def until_when(exclusion: Exclusion) -> str:
    if not exclusion.closure.is_on_trial:
        return f"until {moment(exclusion.closure.until, exactly=True)}; then one job may try it"
    if exclusion.awaits_a_job:
        return "until the job that is trying it does well"
    return "until a job does well there; one may try it now"


def _details(one: Exclusion) -> str:
    closure = one.closure
    if one.owner:
        why = f"{one.owner} has lost {count(one.lost, 'job')} there ({closure.reason})"
    else:
        why = "Several owners have, so others' jobs are kept off too"
    tries = f" This is pause {closure.strikes}." if closure.strikes > 1 else ""
    return f"{why}. Out {until_when(one)}.{tries}"


def starved_cause(report: GuardReport, jobs: Sequence[str]) -> Cause:
    summary = (
        f"no node but those that the guard of {report.host} keeps them off can run these jobs,"
        f" or their like: {listing(jobs)}. They get one try at the end of each pause"
    )
    return Cause(STARVED, Status.FAIL, summary, shell("nodecheck why {}", jobs[0]))
