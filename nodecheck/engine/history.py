"""What periodic runs remember, so that the gate neither flaps nor forgets. No I/O."""

from collections.abc import Mapping
from typing import NamedTuple

from nodecheck.report import NOTHING, Blocks, Finding, Status, area_of, unknown

HOLD_SECONDS = 3600
SETTINGS_CHECK = "config.settings"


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
    for check_id, found in {**findings, **_out_of_sight(findings, history)}.items():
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


def _out_of_sight(findings: dict[str, Finding], history: History) -> dict[str, Finding]:
    """Checks that blocked, and have only gone quiet because their settings or area are unknown."""
    unknowns = {id_ for id_, finding in findings.items() if finding.status is Status.UNKNOWN}

    def is_hidden(check_id: str) -> bool:
        finding = findings.get(check_id)
        if finding and (finding.blocks or finding.status in (Status.OK, Status.UNKNOWN)):
            return False
        return SETTINGS_CHECK in unknowns or f"{area_of(check_id)}.all" in unknowns

    quiet = unknown("it failed before, and cannot be judged now").blocking(NOTHING)
    return dict.fromkeys(filter(is_hidden, history.blocks), quiet)
