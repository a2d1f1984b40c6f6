"""What periodic runs remember, so that the gate neither flaps nor forgets. No I/O."""

from collections.abc import Mapping
from typing import NamedTuple

from nodecheck.report import NOTHING, Blocks, Finding, Status, area_of

HOLD_SECONDS = 3600


class Block(NamedTuple):
    kinds: Blocks
    seen: int


class History(NamedTuple):
    timeouts: Mapping[str, int] = {}  # when each check that timed out last run did so
    blocks: Mapping[str, Block] = {}  # each check's last definite block
    announced: str = ""  # the verdict that others were last told
    # For a run that cannot read HTCondor's configuration or its own settings:
    period: int = 0
    node_is_healthy: bool = False


def steady(
    findings: dict[str, Finding], history: History, now: int
) -> tuple[dict[str, Finding], History]:
    """Doubt a first timeout, and let the last definite block stand while a check is unknown."""
    steadied, timeouts, blocks = {}, {}, {}
    memory = max(HOLD_SECONDS, 3 * history.period)
    for check_id, found in findings.items():
        finding = found
        if finding.timed_out and finding.status is Status.FAIL:
            timeouts[check_id] = now
            repeated = abs(now - history.timeouts.get(check_id, -memory)) <= memory
            # A daemon that is slow to answer is busy; one that is gone publishes nothing anyway.
            if not repeated or area_of(check_id) == "daemons":
                finding = finding._replace(status=Status.UNKNOWN, blocks=NOTHING)
        last = history.blocks.get(check_id)
        if finding.blocks:
            blocks[check_id] = Block(finding.blocks, now)
        elif finding.status is Status.UNKNOWN and last and abs(now - last.seen) <= HOLD_SECONDS:
            blocks[check_id] = last
            evidence = {**finding.evidence, "last_definite_failure": last.seen}
            finding = finding._replace(blocks=last.kinds, evidence=evidence)
        steadied[check_id] = finding
    return steadied, history._replace(timeouts=timeouts, blocks=blocks)
