"""The report for a person: the verdict, then each problem with its cause and next step."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from nodecheck.model.closure import Source
from nodecheck.model.finding import SILENCED, Finding, Status
from nodecheck.model.maintenance import CLOSED_BY
from nodecheck.model.report import AREAS, Report, area_of
from nodecheck.model.text import listing
from nodecheck.outputs.layout import INDENT, Lines, headed, noted, page, remedy_lines, wrapped
from nodecheck.outputs.sentences import headline, since, what_is_closed, what_reopens, with_blocks

_TALLY = ("failed", "unknown", "warned", "ok", "skipped")
_LINGERS = (
    "This run does not find that fault. If it is repaired, the node reopens at the hook's next "
    "run, within half a minute."
)


def render(report: Report, verbose: bool = False) -> str:
    paragraphs = [
        _head(report),
        *_problems(report, verbose),
        *_closures(report),
        *_maintenance(report),
        *(_everything_else(report) if verbose else [_skipped(report)]),
    ]
    return page(paragraphs)


def _head(report: Report) -> Lines:
    looked = report.problems or report.ids(Status.OK)
    lines = headed(report.status if looked else Status.SKIP, headline(report))
    lines += wrapped(_tally(report))
    blocks = any(one.blocked_kind and one.source is Source.CHECK for one in report.closures)
    if blocks and report.measurements.gate_enforced is False:
        lines += wrapped("The gate is not enforced, so such jobs still come.")
    return lines


def _tally(report: Report) -> str:
    counts = zip((len(report.ids(status)) for status in Status), _TALLY)
    return ", ".join(f"{number} {word}" for number, word in counts if number)


def _closures(report: Report) -> Iterator[Lines]:
    """Each check's: what is closed, since when, why, and what reopens it."""
    is_enforced, by_check = report.measurements.gate_enforced, defaultdict(list)
    for one in (*report.closures, *report.lingering):
        repeats_a_card = one.scope.card and not one.scope.kind and one not in report.gpus.out
        may_be_in_force = is_enforced or (is_enforced is None and one.since < report.time)
        if may_be_in_force and one.check != CLOSED_BY and not repeats_a_card:
            by_check[one.check, one in report.lingering, one.is_on_trial].append(one)
    for (check_id, is_lingering, _), closures in by_check.items():
        first, finding = min(closures, key=lambda one: one.since), report.findings.get(check_id)
        verb = "Closed" if is_enforced else "An enforced gate is closed"
        began = f", since {since(first.since, report.time)}" if first.since < report.time else ""
        lines = noted(f"{verb} to {what_is_closed(closures)} by {check_id}{began}", style="")
        is_told_above = finding and not is_lingering and finding.status is Status.FAIL
        if first.reason and not is_told_above:
            lines += wrapped(f"It found: {first.reason}")
        reopens = _LINGERS if is_lingering else what_reopens(first, finding, report.time)
        yield lines + wrapped(reopens)


def _maintenance(report: Report) -> Iterator[Lines]:
    if closed := report.closed_for_maintenance:
        began = f"Since {since(closed.since, report.time)}. " if closed.since else ""
        ending = wrapped(f"{began}To end it: nodecheck open")
        yield noted(f"Closed {closed.words}", style="") + ending
    for check_id, notice in report.maintenance.silenced.items():
        if finding := report.findings.get(check_id):
            yield noted(f"{check_id} is silenced {notice.words}", "") + wrapped(finding.summary)


def _problems(report: Report, verbose: bool) -> Iterator[Lines]:
    """One silence can leave dozens of checks unknown, and is told once."""
    alike = defaultdict(list)
    for check_id, one in report.problems.items():
        is_a_gap = one.status is Status.UNKNOWN and not (one.blocks or one.also)
        alike[(one.summary, one.remedy) if is_a_gap else check_id].append(check_id)
    for ids in alike.values():
        names = ", ".join(ids) if verbose else listing(ids, 3)
        yield _problem(names, report.findings[ids[0]], report.time, verbose)


def _problem(check_id: str, finding: Finding, now: int, verbose: bool) -> Lines:
    lines = headed(finding.status, with_blocks(check_id, finding.blocks)) + wrapped(finding.summary)
    for summary in finding.also:
        lines += wrapped(f"Also: {summary}")
    if finding.since:
        lines += wrapped(f"Since {since(finding.since, now)}")
    if verbose:
        lines += _details({"code": finding.code, **finding.details})
    return lines + remedy_lines(finding.remedy)


def _details(details: Mapping[str, object]) -> Lines:
    lines = []
    for name, value in details.items():
        if value not in (None, "", [], ()):
            items = list(map(str, value)) if isinstance(value, (list, tuple)) else [str(value)]
            for item in items if any(" " in item for item in items) else [", ".join(items)]:
                words = f"{name.replace('_', ' ')}: {item}"
                lines += wrapped(words, "dim", INDENT + "    ", lead=INDENT + "  ")
    return lines


def _everything_else(report: Report) -> Iterator[Lines]:
    for area in AREAS:
        findings = {id_: one for id_, one in report.findings.items() if area_of(id_) == area}
        lines, skipped = [], defaultdict(list)
        for check_id, finding in findings.items():
            if finding.status.is_problem or finding.code == SILENCED:
                continue  # it is shown above
            if finding.status is Status.SKIP and not finding.details:
                skipped[finding.summary].append(check_id)
            else:
                lines += headed(finding.status, f"{check_id}: {finding.summary}", style="")
                lines += _details(finding.details)
        for reason, ids in skipped.items():
            names = area if len(ids) == len(findings) > 1 else ", ".join(ids)
            lines += headed(Status.SKIP, f"{names}: {reason}", style="")
        yield lines


def _skipped(report: Report) -> Lines:
    """Whole areas that were passed over, and any one reason that explains many skips."""
    skips = (report.findings[id_] for id_ in report.ids(Status.SKIP))
    reasons = Counter(one.summary for one in skips if one.code != SILENCED)
    notes = [
        f"{number} of the skipped checks: {reason}."
        for reason, number in reasons.most_common(1)
        if number > len(report.findings) / 3
    ]
    if report.turned_off:
        notes.append(f"Turned off in the settings: {listing(report.turned_off, 12)}.")
    asked = dict.fromkeys(map(area_of, report.findings))
    if areas := [area for area in asked if report.area_status(area) is Status.SKIP]:
        notes.append(f"Not checked: {', '.join(areas)}. --verbose says why.")
    return [line for note in notes for line in wrapped(note, "dim", indent="")]
