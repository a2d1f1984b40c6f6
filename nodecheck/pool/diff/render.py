"""The differences for a person, and as JSON."""

from collections.abc import Iterator
from typing import Any, Optional

from msgspec.structs import asdict
from rich.text import Text

from nodecheck.model.text import count, listing, one_line, without_secrets
from nodecheck.outputs.layout import INDENT, Lines, headed, noted, page, remedy_lines, wrapped
from nodecheck.pool.diff import Diff
from nodecheck.pool.diff.differences import Mismatch, amount_in
from nodecheck.pool.diff.ranking import NAMED, Lead
from nodecheck.pool.diff.site_check import site_check_for
from nodecheck.pool.diff.topics import TOPICS
from nodecheck.pool.diff.view import TROUBLE
from nodecheck.pool.render import cause_lines, document
from nodecheck.pool.suspects.wording import SOURCES

_MOST_LEADS, _LONGEST_VALUE = 5, 200
_WITHHELD = "(withheld)"  # then the probe has told only a sum


def as_text(diff: Diff, verbose: bool) -> str:
    lines = headed(diff.status, f"{diff.bad}: {_headline(diff)}")
    causes: list[Lines] = []
    if stop := diff.stopped.get(diff.bad):
        lines += wrapped(_capitalised(stop.summary)) + remedy_lines(stop.remedy)
        causes += cause_lines(stop.causes, verbose)
    shown = diff.leads if verbose else diff.leads[:_MOST_LEADS]
    for number, lead in enumerate(shown, 1):
        lines += _lead(lead, f"{number}.".ljust(len(INDENT)), verbose)
    foot = f"Compared with {' and '.join(diff.good)}." if diff.good else ""
    if hidden := sum(len(lead.differences) for lead in diff.leads[len(shown) :]):
        foot += f" {count(hidden, 'more difference')}; --verbose shows all."
    notes = [
        f"The probe did not run on {host}: {why.summary}"
        for host, why in diff.stopped.items()
        if host != diff.bad
    ]
    rest = [
        wrapped(foot, indent="") if foot else [],
        *(noted(n, "") for n in (*notes, *diff.notes)),
    ]
    return page([lines, *causes, *rest, _offer(diff)])


def _headline(diff: Diff) -> str:
    if diff.stops_the_probe:
        return "it stops a job that runs on the others"
    if found := sum(len(lead.differences) for lead in diff.leads):
        return count(found, "difference")
    if diff.bad in diff.stopped or not diff.good:
        return "not compared"
    return "no difference"


def _lead(lead: Lead, number: str, verbose: bool) -> Lines:
    lines = wrapped(_summary(lead), lead=Text(number, "bold"))
    if said := lead.testimony:
        lines += wrapped(f"Job {said.job}, {SOURCES[said.source]}: {said.words}", "cyan")
    for one in lead.differences if verbose and len(lead.differences) > 1 else ():
        lines += wrapped(_sentence(one), indent=f"{INDENT}    ", lead=f"{INDENT}  ")
    return lines


def _summary(lead: Lead) -> str:
    first, topic = lead.first, TOPICS[lead.first.topic]
    if len(lead.differences) == 1:
        return _sentence(first)
    how = "differ"
    if first.is_a_loss or first.is_a_gain:
        how = "are missing or unusable" if first.is_a_loss else "are there, unlike on the others"
    keys = listing(one_line(one.key, 80) for one in lead.differences)
    return f"{len(lead.differences)} {topic.plural} {how}: {keys}"


def _sentence(one: Mismatch) -> str:
    subject = TOPICS[one.topic].subject
    subject = _capitalised(subject).format(one_line(one.key, _LONGEST_VALUE))
    bad, good = _values(one)
    if bad == good:
        return f"{subject} is not the same as on the others"
    return f"{subject} is {bad}; on the others, {good}"


def _capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def _values(one: Mismatch) -> tuple[str, str]:
    bad, good = (_worded(one.topic, value) for value in (one.bad, one.good))
    if max(len(bad), len(good)) > _LONGEST_VALUE:  # what they share is cut, to show the rest
        shared = next(n for n in range(min(len(bad), len(good)), -1, -1) if bad[:n] == good[:n])
        start = max(0, shared - 40)
        bad, good = (("[cut] " if start else "") + value[start:] for value in (bad, good))
    return one_line(bad, _LONGEST_VALUE), one_line(good, _LONGEST_VALUE)


def _worded(name: str, value: Optional[str]) -> str:
    topic = TOPICS[name]
    if value is None:
        return topic.absent
    if topic.amount and (amount := amount_in(value)) is not None:
        return topic.amount(amount)
    if value.startswith(_WITHHELD):
        return _WITHHELD
    shown = value if name == "attribute" else topic.essence(value)
    return without_secrets(shown.removeprefix(TROUBLE)).strip() or "empty"


def _site_check(diff: Diff) -> str:
    """A container's files are not the node's."""
    is_of_the_node = diff.leads and not diff.is_in_a_container
    return site_check_for(diff.leads[0]) if is_of_the_node else ""


def _offer(diff: Diff) -> Lines:
    if not (table := _site_check(diff)):
        return []
    note = (
        "To catch the first from now on, add this to /etc/nodecheck/nodecheck.toml on such nodes:"
    )
    return [*wrapped(note, indent=""), *(Text(line, "cyan") for line in table.splitlines())]


def as_json(diff: Diff) -> str:
    return document(
        status=diff.status.value,
        host=diff.bad,
        summary=_headline(diff),
        compared_with=diff.good,
        differences=[one for lead in diff.leads for one in _as_json(lead)],
        not_run=[{"host": host, "summary": why.summary} for host, why in diff.stopped.items()],
        site_check=_site_check(diff) or None,
        notes=diff.notes,
    )


def _as_json(lead: Lead) -> Iterator[dict[str, Any]]:
    for one in lead.differences:
        bad, good = _values(one)
        yield {
            "topic": one.topic,
            "key": one_line(one.key),
            "bad": bad,
            "good": good,
            "summary": _sentence(one),
            "named": lead.mention == NAMED,
            "words": asdict(lead.testimony) if lead.testimony else None,
        }
