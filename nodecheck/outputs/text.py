"""The report for a person: the verdict, then each problem with its cause and next step."""

from collections import Counter
from collections.abc import Iterator
from typing import Optional

from nodecheck.outputs.layout import DIM, INDENT, headed, label, page, remedy_lines, styled, wrapped
from nodecheck.report import AREAS, Blocks, Finding, Report, Status, area_of

_JOBS = {"all": "all", "gpu": "GPU", "vm": "VM", "container": "container"}
_TALLY = ("failed", "unknown", "warned", "ok", "skipped")


def render(report: Report, verbose: bool = False) -> str:
    paragraphs = [
        list(_head(report)),
        *(_problem(check_id, finding, verbose) for check_id, finding in report.problems.items()),
        *(_everything_else(report) if verbose else [_skipped(report)]),
    ]
    return page(paragraphs)


def _head(report: Report) -> Iterator[str]:
    looked = report.problems or report.ids(Status.OK)
    yield from headed(report.status if looked else Status.SKIP, f"{report.host} {_verdict(report)}")
    yield from wrapped(_tally(report))
    blocked = not all(map(report.accepts, _JOBS))
    if blocked and any(one.evidence.get("enforced") is False for one in report.findings.values()):
        yield from wrapped("The gate is not enforced, so such jobs still come.")


def journal_line(report: Report) -> str:
    line = f"{report.status.value}: {report.host} {_verdict(report)}"
    if report.reason:
        line += f": {report.reason}"
    others = list(report.problems)[1:]
    return f"{line} (also {', '.join(others)})" if others else line


def _verdict(report: Report) -> str:
    if not report.problems and not report.ids(Status.OK):
        return "was not checked: nothing that was asked for applies"
    if blocked := tuple(kind for kind in _JOBS if not report.accepts(kind)):
        return "is unfit for jobs" if "all" in blocked else f"is unfit for {_jobs(blocked)}"
    return {
        Status.FAIL: "has a fault, which does not close it to jobs",
        Status.UNKNOWN: "could not be fully checked",
        Status.WARN: "fails no check, but needs a look",
    }.get(report.status, "passed every check that applies")


def with_blocks(title: str, blocks: Optional[Blocks]) -> str:
    return f"{title} (blocks {_jobs(blocks)})" if blocks else title


def _jobs(blocks: Blocks) -> str:
    return " and ".join(_JOBS[kind] for kind in blocks) + " jobs"


def _tally(report: Report) -> str:
    counts = zip((len(report.ids(status)) for status in Status), _TALLY)
    return ", ".join(f"{number} {word}" for number, word in counts if number)


def _problem(check_id: str, finding: Finding, verbose: bool) -> list[str]:
    title = with_blocks(check_id, finding.blocks)
    lines = [*headed(finding.status, title), *wrapped(finding.summary)]
    also = finding.evidence.get("also")
    for summary in also if isinstance(also, list) else ():
        lines += wrapped(f"Also: {summary}")
    if verbose:
        lines += _evidence(finding)
    return lines + list(remedy_lines(finding.remedy))


def _evidence(finding: Finding) -> Iterator[str]:
    for name, value in finding.evidence.items():
        if name not in ("also", "depends_on") and value not in (None, "", []):
            items = list(map(str, value)) if isinstance(value, list) else [str(value)]
            for item in items if any(" " in item for item in items) else [", ".join(items)]:
                lines = wrapped(f"{name.replace('_', ' ')}: {item}", INDENT + "    ", INDENT + "  ")
                yield from (styled(line, DIM) for line in lines)


def _everything_else(report: Report) -> Iterator[list[str]]:
    for area in AREAS:
        lines = []
        for check_id, finding in report.findings.items():
            if area_of(check_id) == area and not finding.status.is_problem:
                first, *rest = wrapped(f"{check_id}: {finding.summary}")
                lines += [label(finding.status) + first.lstrip(), *rest, *_evidence(finding)]
        yield lines


def _skipped(report: Report) -> list[str]:
    """Whole areas that were passed over, and any one reason that explains many skips."""
    reasons = Counter(report.findings[id_].summary for id_ in report.ids(Status.SKIP))
    notes = [
        f"{number} of the skipped checks: {reason}."
        for reason, number in reasons.most_common(1)
        if number > len(report.findings) / 3
    ]
    asked = dict.fromkeys(map(area_of, report.findings))
    if areas := [area for area in asked if report.area_status(area) is Status.SKIP]:
        notes.append(f"Not checked: {', '.join(areas)}. --verbose says why.")
    return [styled(line, DIM) for note in notes for line in wrapped(note, "")]
