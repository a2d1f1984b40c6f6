"""Faults that a running startd has not met yet."""

from nodecheck.model.finding import Finding
from nodecheck.model.kinds import NOTHING
from nodecheck.model.request import Mode, Request


def at_next_start(request: Request, finding: Finding) -> Finding:
    """A fault that only the next start will meet does not close a node that is running."""
    return finding if request.mode is Mode.PREFLIGHT else finding.blocking(NOTHING)
