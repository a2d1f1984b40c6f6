"""The report as JSON. docs/report.schema.json describes it."""

import json
from typing import Any, Optional

from msgspec.structs import asdict

from nodecheck import __version__
from nodecheck.model.closure import Closure
from nodecheck.model.finding import Finding
from nodecheck.model.maintenance import Notice
from nodecheck.model.report import Report

SCHEMA = 1


def document(report: Report) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "version": __version__,
        "host": report.host,
        "time": report.time,
        "status": report.status.value,
        "reason": report.reason,
        "accepts": {kind: report.accepts(kind) for kind in report.kinds},
        "gpus_out": [_card(one) for one in report.gpus.out],
        "closures": [_closure(one) for one in report.closures],
        "published": dict(report.published),
        "maintenance": _notice(report.closed_for_maintenance),
        "silenced": {id_: _notice(one) for id_, one in report.maintenance.silenced.items()},
        "checks": [_check(check_id, finding) for check_id, finding in report.findings.items()],
    }


def _card(closure: Closure) -> dict[str, Any]:
    cause = {"check": closure.check, "code": closure.code, "summary": closure.reason}
    return {"id": closure.scope.card, **cause, "since": closure.since}


def _closure(closure: Closure) -> dict[str, Any]:
    return {
        "kind": closure.scope.kind or None,
        "gpu": closure.scope.card or None,
        "check": closure.check,
        "code": closure.code,
        "summary": closure.reason,
        "since": closure.since,
        "until": closure.until or None,
        "reopens": closure.reopens.value,
        "on_trial": closure.is_on_trial,
    }


def _notice(notice: Optional[Notice]) -> Optional[dict[str, Any]]:
    return {**asdict(notice), "until": notice.until or None} if notice else None


def _check(check_id: str, finding: Finding) -> dict[str, Any]:
    asides = {"also": list(finding.also), "depends_on": finding.depends_on}
    return {
        "id": check_id,
        "status": finding.status.value,
        "code": finding.code,
        "subjects": list(finding.subjects),
        "blocks": list(finding.blocks or ()),
        "since": finding.since or None,
        "summary": finding.summary,
        "remedy": finding.remedy,
        "evidence": {**finding.details, **{name: aside for name, aside in asides.items() if aside}},
        **({"cards": list(map(asdict, finding.cards))} if finding.cards else {}),
        **({"values": dict(finding.values)} if finding.values else {}),
    }


def render(report: Report) -> str:
    return json.dumps(document(report), indent=2) + "\n"
