"""The suspects for a person, as JSON and as Prometheus metrics."""

import time
from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from nodecheck.model.finding import Status, worst
from nodecheck.model.text import count, listing, moment
from nodecheck.outputs.layout import INDENT, Lines, headed, noted, page, remedy_lines, wrapped
from nodecheck.outputs.monitoring import gauge, labels
from nodecheck.pool.outliers.suspect import Suspect
from nodecheck.pool.render import document, how_to_avoid
from nodecheck.pool.suspects import Inquiry, wording

_MOST_SUSPECTS, _MOST_UNSETTLED = 10, 3


def status_of(inquiry: Inquiry) -> Status:
    judgement = inquiry.judgement
    if judgement.suspects:
        return worst(map(wording.status_of, judgement.suspects))
    return Status.OK if judgement.is_conclusive else Status.UNKNOWN


def as_text(inquiry: Inquiry, verbose: bool) -> str:
    suspects = inquiry.judgement.suspects
    shown = suspects if verbose else suspects[:_MOST_SUSPECTS]
    paragraphs = [_head(inquiry), *(_suspect(one, inquiry, verbose) for one in shown)]
    if hidden := [str(one.node) for one in suspects[len(shown) :]]:
        more = f"{count(len(hidden), 'more suspect')}: {listing(hidden)}. --verbose shows all."
        paragraphs.append(wrapped(more, indent=""))
    paragraphs += (noted(words, style="") for words in (*inquiry.shared, *_notes(inquiry)))
    avoid = wording.avoiding([one for one in suspects if one.goes_on])
    return page([*paragraphs, how_to_avoid(avoid)])


def _head(inquiry: Inquiry) -> Lines:
    judgement, status = inquiry.judgement, status_of(inquiry)
    read = f"{inquiry.attempts} {'attempt' if inquiry.attempts == 1 else 'attempts'}"
    if status is Status.UNKNOWN:
        need = "It takes some ten like jobs, spread over two nodes or more."
        return headed(status, f"too little to compare: {read}") + wrapped(need)
    found = count(len(judgement.suspects), "suspect") if judgement.suspects else "no suspect"
    lines = headed(status, f"{found} among {count(_nodes(inquiry), 'node')}")
    return lines + wrapped(f"From {read} since {moment(inquiry.since)}")


def _nodes(inquiry: Inquiry) -> int:
    return len({*inquiry.judgement.compared, *(one.node for one in inquiry.judgement.suspects)})


def _suspect(suspect: Suspect, inquiry: Inquiry, verbose: bool) -> Lines:
    lines = headed(wording.status_of(suspect), wording.headline(suspect))
    for words in (wording.counts(suspect), *wording.evidence(suspect, inquiry, verbose)):
        lines += wrapped(words, indent=f"{INDENT}  ", lead=INDENT)
    return lines + remedy_lines(wording.remedy(suspect, inquiry))


def _notes(inquiry: Inquiry) -> Iterator[str]:
    unsettled = sorted(inquiry.judgement.unsettled, key=len, reverse=True)
    for lost in unsettled[:_MOST_UNSETTLED]:
        jobs = wording.jobs_in(lost)
        yield (
            f"{lost[0].node} lost the last {len(lost)} attempts of its like ({listing(jobs, 3)}). "
            "No other node has tried those jobs, so the fault may be theirs: run one elsewhere"
        )
    yield from inquiry.notes


def as_json(inquiry: Inquiry) -> str:
    return document(
        status=status_of(inquiry).value,
        since=inquiry.since,
        attempts=inquiry.attempts,
        nodes=_nodes(inquiry),
        suspects=[_suspect_as_json(one, inquiry) for one in inquiry.judgement.suspects],
        shared=inquiry.shared,
        notes=list(_notes(inquiry)),
    )


def _suspect_as_json(suspect: Suspect, inquiry: Inquiry) -> dict[str, Any]:
    return {
        "host": suspect.node.host,
        "site": suspect.node.site or None,
        "status": wording.status_of(suspect).value,
        "code": suspect.trouble.value,
        "summary": wording.summary_of(suspect),
        "here": {"lost": suspect.losses, "tried": suspect.tried},
        "elsewhere": asdict(suspect.elsewhere),
        "how": wording.ways_of(suspect.lost),
        "owners": suspect.owners,
        "since": suspect.since,
        "last": suspect.last,
        "goes_on": suspect.goes_on,
        "gpu": suspect.card or None,
        "last_words": list(map(asdict, inquiry.said.get(suspect.node, ()))),
        "verdict": wording.verdict_of(suspect, inquiry) or None,
        "jobs": wording.jobs_in(suspect.lost),
        "avoid": wording.avoiding([suspect]) or None,
        "remedy": wording.remedy(suspect, inquiry),
    }


def as_metrics(inquiry: Inquiry) -> str:
    suspects = {
        labels(node=one.node.host, site=one.node.site, code=one.trouble.value): one
        for one in inquiry.judgement.suspects
    }
    of_each = {
        "suspect": ("Each suspect: 1 while its fault goes on, else 0.", "goes_on"),
        "suspect_lost_attempts": ("The attempts that it lost, or slowed.", "losses"),
        "suspect_since_timestamp_seconds": ("When the first of them began.", "since"),
    }
    of_all = {
        "suspects": ("Nodes on which jobs fare worse than elsewhere.", len(suspects)),
        "suspects_compared_nodes": ("Nodes that could be compared.", _nodes(inquiry)),
        "suspects_last_run_timestamp_seconds": ("When it was asked.", int(time.time())),
    }
    metrics = [gauge(name, words, {"": value}) for name, (words, value) in of_all.items()]
    for name, (words, field) in of_each.items():
        samples = {key: int(getattr(one, field)) for key, one in suspects.items()}
        metrics.append(gauge(name, words, samples))
    return "".join(metrics)
