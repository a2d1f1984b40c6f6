"""A verdict in words, for the terminal and the journal alike."""

from collections.abc import Sequence
from typing import Optional

from nodecheck.model.closure import Closure, Reopens, Source, UntilItPasses
from nodecheck.model.finding import AGENT_STOPPED, SILENCED, TURNED_OFF, Finding, Status
from nodecheck.model.kinds import Blocks, as_blocks, words_for
from nodecheck.model.report import Report
from nodecheck.model.text import count, duration, listing, moment


def headline(report: Report) -> str:
    return f"{report.host} {_fitness(report)}"


def journal_line(report: Report) -> str:
    line = f"{report.status.value}: {headline(report)}"
    if report.reason:
        line += f": {report.reason}"
    others = list(report.problems)[1:]
    return f"{line} (also {', '.join(others)})" if others else line


def with_blocks(title: str, blocks: Optional[Blocks]) -> str:
    return f"{title} (blocks {jobs_of(blocks)})" if blocks else title


def left_out(report: Report) -> str:
    """How many checks an admin has kept from counting; empty if none."""
    codes = [finding.code for finding in report.findings.values()]
    tally = ((codes.count(SILENCED), "silenced"), (codes.count(TURNED_OFF), "turned off"))
    return " and ".join(f"{n} {'is' if n == 1 else 'are'} {word}" for n, word in tally if n)


def since(start: float, now: float) -> str:
    return f"{moment(start)} ({duration(max(1, now - start))} ago)"


def _fitness(report: Report) -> str:
    if not report.is_of_an_execute_node:
        return "is no HTCondor execute node"
    if report.closed_for_maintenance and report.status is Status.OK:
        return "is closed for maintenance"
    if not report.problems and not report.ids(Status.OK):
        return f"was not checked: {left_out(report) or 'nothing that was asked for applies'}"
    if blocked := tuple(kind for kind in report.kinds if not report.is_fit_for(kind)):
        jobs = "jobs" if "all" in blocked else jobs_of(blocked)
        if report.status in (Status.OK, Status.WARN):
            return f"fails no check of this run, but the hook has closed it to {jobs}"
        return f"is unfit for {jobs}"
    if report.gpus.gated and report.gpus.has_an_open_slot and report.status is Status.FAIL:
        return f"has {count(len(report.gpus.out), 'GPU')} unfit for jobs; its other slots are open"
    if report.status is Status.OK and left_out(report):
        return f"passed {count(len(report.ids(Status.OK)), 'check')}; {left_out(report)}"
    if report.closed_for_maintenance and report.status is Status.FAIL:
        return "has a fault, and is closed for maintenance"
    if report.status is Status.FAIL and any(one.is_on_trial for one in report.closures):
        return "has lost jobs, and lets one more try"
    if report.status is Status.FAIL and report.lingering:
        return f"has a fault, and the hook has closed it to {what_is_closed(report.lingering)}"
    return {
        Status.FAIL: "has a fault, which does not close it to jobs",
        Status.UNKNOWN: "could not be fully checked",
        Status.WARN: "fails no check, but needs a look",
    }.get(report.status, "passed every check that applies")


def jobs_of(blocks: Blocks) -> str:
    return " and ".join(map(words_for, blocks)) + " jobs"


def what_is_closed(closures: Sequence[Closure]) -> str:
    """To follow "closed to"."""
    of_the_node = [one.scope.kind for one in closures if one.scope.kind and not one.scope.card]
    if of_the_node:
        return jobs_of(as_blocks(of_the_node))
    if cards := [one.scope.card for one in closures if one.scope.card]:
        return f"jobs on {listing(dict.fromkeys(cards))}"
    return "jobs that ask for more disk than is free"


def what_reopens(closure: Closure, finding: Optional[Finding], now: int) -> str:
    if closure.reopens is Reopens.BY_HAND:
        return f"It reopens with nodecheck gpu online {closure.scope.card}."
    if closure.source is Source.CHECK and (not closure.seen or closure.code == AGENT_STOPPED):
        return "It reopens once the agent has reported."
    if closure.is_on_trial:
        return "One job may try now, and reopens it if it gets through."
    if finding and finding.status is Status.UNKNOWN and closure.scope.kind:
        end = moment(closure.held_until)
        return f"It reopens when the check passes, or at {end} if it stays unknown."
    if closure.reopens is Reopens.AFTER_A_JOB:
        tries = f" This is pause {closure.strikes} in a row." if closure.strikes > 1 else ""
        wait = duration(max(1, closure.until - now))
        sooner = "A repair that the hook can see reopens it sooner."
        return f"In {wait}, one job may try, and reopens it if it gets through.{tries} {sooner}"
    return UntilItPasses.words
