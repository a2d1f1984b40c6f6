"""Each try of a real job on this node. Its starter's log and the history each tell a part."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Optional

from nodecheck.condor.history import HistoryEntry
from nodecheck.condor.job_outcome import INSTANTS_IN_A_ROW, Blame, Failure, JobOutcome, JobRun
from nodecheck.condor.starter_log import StarterRun
from nodecheck.model.record import replace

# A wrapper that has kept its job for this long may hang.
WRAPPER_SECONDS = 10
_SAME_START_SECONDS = 2
_DROPPED = "the starter left after the exit hook, without reporting that the job was done"
_LOST_ITS_SHADOW, _KILLED = 2, 9  # a starter's exit status, and its signal


def may_hang(run: JobRun, now: float, since: float) -> bool:
    """In a hook or the wrapper, for all that was known at `since`."""
    return not run.ended and since < run.began + WRAPPER_SECONDS <= now


def joined(
    logged: Iterable[StarterRun], left: Sequence[HistoryEntry], type_of: Callable[[int], int]
) -> list[JobRun]:
    """Oldest first. `type_of` gives the type of a slot, by its number."""
    by_shadow = defaultdict(list)
    for entry in left:
        by_shadow[entry.shadow].append(entry)
    working_images = {one.docker_image for one in left if one.exit_code == 0} - {""}
    runs = []
    for run in logged:
        # One shadow serves job after job, so the time must agree too.
        candidates = [one for one in by_shadow[run.shadow] if run.ended or one.starter_signal]
        nearest = min(candidates, key=lambda one: abs(one.began - run.began), default=None)
        if nearest and _is_the_same_try(run, nearest):
            by_shadow[run.shadow].remove(nearest)
            runs.append(_from_both(run, nearest, working_images))
        else:
            runs.append(_from_the_log(run))
    unlogged = (one for some in by_shadow.values() for one in some)
    runs += (run_in_history(one, type_of(one.slot)) for one in unlogged)
    return sorted(runs, key=lambda run: (run.began, run.ended))


def _is_the_same_try(logged: StarterRun, entry: HistoryEntry) -> bool:
    """On a slow node, a starter's first line comes well after the startd began it."""
    is_within = entry.began <= logged.began < entry.ended
    return is_within or abs(entry.began - logged.began) <= _SAME_START_SECONDS


def _from_the_log(run: StarterRun) -> JobRun:
    return JobRun(
        run.began,
        run.ended,
        run.slot_type,
        run.kind,
        started=run.started,
        status=run.status,
        failure=run.failure,
        log=run.log,
        account=run.account,
        is_docker=run.is_docker,
        ran_out_of_memory=run.ran_out_of_memory,
        loss=_DROPPED if run.was_dropped else "",
    )


def _from_both(logged: StarterRun, entry: HistoryEntry, working_images: Container[str]) -> JobRun:
    """A job can write its own ad, so the log is believed where it speaks."""
    run = _from_the_log(logged)
    if not run.started and not run.failure:
        told = run_in_history(entry, run.slot_type)
        is_its_own_end = not (logged.was_stopped or logged.is_docker)
        run = replace(told, log=run.log, failure=told.failure if is_its_own_end else None)
    elif run.failure and run.failure.blame is Blame.UNCLEAR:
        # Docker's words for a container that it cannot create are not logged.
        if entry.docker_image in working_images:
            run = replace(run, failure=replace(run.failure, blame=Blame.LIKELY_NODE))
    elif run.started and not run.ended and not logged.was_stopped:
        run = replace(run, loss=f"the starter died of signal {entry.starter_signal}")
    return replace(
        run,
        ended=run.ended or entry.ended,
        kind=run.kind if entry.kind == "all" else entry.kind,
        owner=entry.owner,
        seconds=entry.seconds,
    )


def run_in_history(entry: HistoryEntry, slot_type: int) -> JobRun:
    return JobRun(
        entry.began,
        entry.ended,
        slot_type,
        entry.kind,
        entry.owner,
        started=entry.started,
        status=entry.exit_code if entry.started and entry.exit_code >= 0 else None,
        seconds=entry.seconds,
        failure=_silent_death(entry),
    )


def _silent_death(entry: HistoryEntry) -> Optional[Failure]:
    """The startd kills a starter itself, and an access point that goes away is not the node."""
    status, signal = entry.starter_status >> 8, entry.starter_signal
    if entry.started or signal == _KILLED or (not signal and status in (0, _LOST_ITS_SHADOW)):
        return None
    if signal:
        return Failure(Blame.LIKELY_NODE, f"the starter died of signal {signal}")
    could_not_run = status in (126, 127)
    blame = Blame.NODE if could_not_run else Blame.UNCLEAR
    return Failure(blame, f"the starter exited with status {status}")


def latest_alarm(runs: Sequence[JobRun]) -> float:
    """When a job last ended as one does on a node that eats jobs; 0 if none has."""
    latest, instants = 0.0, 0
    for run in runs:
        is_instant = run.outcome is JobOutcome.INSTANT
        if run.seconds is not None:
            instants = instants + 1 if is_instant else 0
        is_eaten = run.outcome in (JobOutcome.NOT_STARTED, JobOutcome.FAILED_QUICKLY)
        if is_eaten or (is_instant and instants == INSTANTS_IN_A_ROW):
            latest = max(latest, run.ended)
    return latest
