"""How long a node that lost jobs stays closed, before it lets a job try again."""

from collections.abc import Sequence

SHORT_PAUSE, LONG_PAUSE, _LONGEST_SECONDS = 45, 600, 3600
# After the pause, jobs come one at a time. If none comes in this long, the doubt is dropped.
TRIAL_SECONDS = 3600


def pause_end(failures: Sequence[float], least: float) -> float:
    """The pause is twice as long as jobs have been failing, so it grows with each failed try."""
    last = max(failures)
    return last + min(max(least, 2 * (last - min(failures))), max(least, _LONGEST_SECONDS))
