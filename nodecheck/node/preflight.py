"""Checks again and again, while drivers and mounts come up."""

import time
from collections.abc import Callable

from nodecheck.model.report import Report

_PAUSE_SECONDS = 2


def wait_for_a_pass(
    run: Callable[[], Report],
    passes: Callable[[Report], bool],
    seconds: float,
    tell: Callable[[Report, float], None],
) -> Report:
    """The first report that passes, or the last. `tell` gets each new one, and the time left."""
    end = time.monotonic() + seconds
    awaited = ""
    while not passes(report := run()) and (left := end - time.monotonic()) > 0:
        if report.gist != awaited:
            awaited = report.gist
            tell(report, left)
        time.sleep(min(_PAUSE_SECONDS, left))
    return report
