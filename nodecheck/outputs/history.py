"""The node's history, for a person and as JSON."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from nodecheck.model.finding import Status
from nodecheck.model.history import NODE_CHANGED, Episode
from nodecheck.model.text import count, duration, listing, moment
from nodecheck.outputs.layout import Lines, headed, noted, page, wrapped
from nodecheck.outputs.sentences import jobs_of


def as_text(host: str, now: int, episodes: Sequence[Episode], since: int, began: int) -> str:
    """`began`: when the record did; 0 if there is none."""
    if not began and not episodes:
        words = f"Nothing is recorded on {host}: neither the hook nor the agent has run here."
        return page([wrapped(words, indent="")])
    failures = {(one.check, one.start) for one in episodes if one.status is Status.FAIL}
    tally = [count(len(episodes), "change") if episodes else "no change"]
    if failures:
        tally.append(count(len(failures), "failure"))
    if lost := sum(one.jobs_lost for one in episodes):
        tally.append(f"{count(lost, 'job')} lost")
    head = f"{host}, since {moment(max(since, began))}: {', '.join(tally)}"
    return page([wrapped(head, "bold", indent=""), *(_entry(one, now) for one in episodes)])


def _entry(episode: Episode, now: int) -> Lines:
    when = moment(episode.since, exactly=True)
    if episode.check == NODE_CHANGED:
        return noted(f"{when}  {episode.summary}", style="")
    title = f"{when}  {episode.check}"
    head = headed(episode.status, title) if episode.status.is_problem else noted(title)
    return head + wrapped(episode.summary) + wrapped(" ".join(_outcome(episode, now)))


def _outcome(episode: Episode, now: int) -> Iterator[str]:
    span = duration(max(1, (episode.until or now) - episode.since))
    end = moment(episode.until, exactly=True).removeprefix(moment(episode.since)[:11])
    how_long = f"for {span}, until {end}." if episode.until else f"for {span} so far."
    if episode.blocks and episode.is_enforced:
        yield f"Closed to {jobs_of(episode.blocks)} {how_long}"
    elif episode.blocks:
        yield f"Unfit for {jobs_of(episode.blocks)} {how_long}"
        if episode.is_enforced is False:
            yield "The gate was not enforced."
    elif episode.gpus_out:
        yield f"{listing(episode.gpus_out)} unfit for jobs {how_long}"
    else:
        yield f"It {'lasted' if episode.until else 'has lasted'} {how_long}"
        if episode.status is Status.FAIL:
            yield "It closed nothing."
    if episode.jobs_lost:
        yield f"{count(episode.jobs_lost, 'job')} lost."


def as_json(host: str, now: int, episodes: Sequence[Episode]) -> str:
    changes = [_change(one, now) for one in episodes]
    return json.dumps({"schema": 1, "host": host, "time": now, "changes": changes}, indent=2) + "\n"


def _change(episode: Episode, now: int) -> dict[str, Any]:
    return {
        "time": episode.since,
        "until": episode.until or None,
        "seconds": max(0, (episode.until or now) - episode.since),
        "check": episode.check,
        "status": episode.status.value,
        "code": episode.code,
        "summary": episode.summary,
        "subjects": episode.subjects if episode.status.is_problem else (),
        "blocks": episode.blocks,
        "gate_enforced": episode.is_enforced,
        "gpus_out": episode.gpus_out,
        "jobs_lost": episode.jobs_lost,
        "seen_by": episode.witness.partition("-")[0],
    }
