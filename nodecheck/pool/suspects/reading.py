"""What the readers of attempts share."""

from collections import defaultdict
from collections.abc import Callable

from nodecheck.condor.attempts import NO_CLUE, ExecutePoint, JobAttempt
from nodecheck.model.record import Record, replace

_CLUES_OF_A_NODE, _CLUES_OF_AN_OWNER = 6, 2

# Told what is being read, and how many attempts there are so far.
Counting = Callable[[str, int], None]


class Reading(Record):
    attempts: list[JobAttempt]
    notes: tuple[str, ...] = ()  # on what could not be read
    is_of_logs: bool = False  # which name none of the jobs' files


class ClueBudget:
    """Words and paths take more memory than all the rest, so few attempts keep theirs."""

    def __init__(self) -> None:
        self._owners: dict[ExecutePoint, list[str]] = defaultdict(list)

    def trimmed(self, attempt: JobAttempt) -> JobAttempt:
        """Give it the newest first."""
        clue, owner = attempt.clue, attempt.work.owner
        if clue is NO_CLUE:
            return attempt
        if clue.words or clue.stderr or clue.stdout:
            kept = self._owners[attempt.seat.node]
            if len(kept) < _CLUES_OF_A_NODE and kept.count(owner) < _CLUES_OF_AN_OWNER:
                kept.append(owner)
                return attempt
        return replace(attempt, clue=clue.bare())
