"""The agent's report, through which the hook learns what only root can see."""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from nodecheck.engine import wire
from nodecheck.engine.catalogue import declaration
from nodecheck.engine.private import private_folder, read_private, write_atomically
from nodecheck.engine.state import RUN_FOLDER
from nodecheck.report import JOB_KINDS, NEEDS_ROOT, Finding, Status, area_of
from nodecheck.text import one_line

FILE, FORMAT = "report.json", 1
_CLOCK_SLACK_SECONDS = 60


class _Entry(NamedTuple):
    status: Status
    summary: str
    remedy: str
    blocks: tuple[str, ...]


def leave_report(document: dict[str, object], valid_until: int) -> None:
    """`document` is the report as --format json has it."""
    data = json.dumps({"format": FORMAT, "valid_until": valid_until, **document}, indent=1)
    with private_folder(RUN_FOLDER, os.geteuid(), create=True) as folder:
        write_atomically(folder, FILE, data.encode())


def agent_findings(now: float, folder: str = RUN_FOLDER, owner: int = 0) -> dict[str, Finding]:
    """Nothing, if the report is missing, damaged, stale, of a later format, or not root's."""
    with suppress(Exception):
        report = json.loads(read_private(folder, FILE, owner))
        fresh = report["time"] - _CLOCK_SLACK_SECONDS <= now < report["valid_until"]
        if report["format"] == FORMAT and fresh:
            return {check["id"]: _finding(check, report["time"]) for check in report["checks"]}
    return {}


def _finding(check: dict[str, object], time: int) -> Finding:
    entry = wire.decode(_Entry, wire.encode([check[field] for field in _Entry._fields]))
    # The hook keeps its own hold on a block while a check is unknown.
    blocks = tuple(k for k in entry.blocks if k in JOB_KINDS and entry.status is Status.FAIL)
    return Finding(entry.status, one_line(entry.summary), entry.remedy, {"agent_ran": time}, blocks)


def with_agents(own: dict[str, Finding], agents: dict[str, Finding]) -> dict[str, Finding]:
    """Root's finding replaces ours where we could not look, or could see only a part."""

    def better(check_id: str, ours: Finding) -> Finding:
        roots = agents.get(check_id)
        if not roots or roots.status is Status.SKIP:
            return ours
        partial = ours.status is not Status.SKIP and declaration(check_id).needs_root
        if _is_blind(ours) or (partial and roots.status.rank < ours.status.rank):
            return roots.explained_by(*ours.behind)
        return ours

    merged = {check_id: better(check_id, finding) for check_id, finding in own.items()}
    if "site.all" in own and _is_blind(own["site.all"]):  # only root can list the site's checks
        merged.update({id_: one for id_, one in agents.items() if area_of(id_) == "site"})
    return merged


def _is_blind(finding: Finding) -> bool:
    return finding.status is Status.SKIP and finding.summary.startswith(NEEDS_ROOT)
