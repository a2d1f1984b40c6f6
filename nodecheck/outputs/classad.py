"""The report as ClassAd attributes: the same names on every run."""

from collections.abc import Iterable
from typing import Union

from nodecheck import __version__
from nodecheck.report import AREAS, Report, Status
from nodecheck.text import one_line

Value = Union[bool, int, str, None]

LEAST_VALIDITY = 15 * 60
LINE_BREAK = " ;; "  # a string in an ad cannot hold a real one
SWITCHES = {
    "all": "NodeCheckAcceptsJobs",
    "gpu": "NodeCheckAcceptsGpuJobs",
    "vm": "NodeCheckAcceptsVmJobs",
    "container": "NodeCheckAcceptsContainerJobs",
}
_MAX_REASON, _MAX_LIST = 400, 1300  # the startd may cut an ad that is over 8 KiB


def validity(period: int) -> int:
    return max(LEAST_VALIDITY, 3 * period)


def attributes(report: Report, period: int = 0, node_is_healthy: bool = False) -> dict[str, Value]:
    reason = one_line(report.reason, _MAX_REASON)
    problems = report.problems.items()
    areas = (area for area in AREAS if area != "batch")
    values: dict[str, Value] = {
        "NodeCheckHealthy": report.status is not Status.FAIL,
        "NodeCheckStatus": report.status.value,
        "NodeCheckReason": reason,
        "NodeCheckRemedy": _remedy(report),
        "NodeCheckFailed": _joined(report.ids(Status.FAIL)),
        "NodeCheckWarned": _joined(report.ids(Status.WARN)),
        "NodeCheckUnknown": _joined(report.ids(Status.UNKNOWN)),
        **{f"NodeCheck{area.title()}Status": report.area_status(area).value for area in areas},
        **{name: report.accepts(kind) for kind, name in SWITCHES.items()},
        "NodeCheckBlockedBy": _joined(
            f"{id_}:{kind}" for id_, one in problems for kind in one.blocks or ()
        ),
        "NodeCheckTime": report.time,
        "NodeCheckValidUntil": report.time + validity(period),
        "NodeCheckGpusUsable": report.measured("gpus_usable"),
        "NodeCheckMemoryMiB": report.measured("memory_mib"),
        "NodeCheckDiskFreeKiB": report.measured("execute_free_kib"),
        "NodeCheckVersion": __version__,
    }
    if node_is_healthy:
        values["NODE_IS_HEALTHY"] = report.accepts("all")
        values["NODE_STATUS"] = "All_OK" if report.accepts("all") else reason
    return values


def _remedy(report: Report) -> str:
    """Of the worst finding. Commands that an ad cannot hold exactly are left out, not mangled."""
    remedy = next((finding.remedy for finding in report.problems.values()), "")
    lines = remedy.split("\n")
    commands = "".join(line for line in lines if not line.startswith("#"))
    if len(remedy) <= _MAX_REASON and ";;" not in remedy and _literal(commands) == f'"{commands}"':
        return LINE_BREAK.join(lines)
    note = lines[0] if lines[0].startswith("#") else ""
    return one_line(note.replace(";;", ";"), _MAX_REASON)


def _joined(items: Iterable[str]) -> str:
    text = ",".join(items)
    return text if len(text) <= _MAX_LIST else text[:_MAX_LIST].rpartition(",")[0]


def as_ad(values: dict[str, Value]) -> str:
    return "".join(f"{name} = {_literal(value)}\n" for name, value in values.items())


def _literal(value: Value) -> str:
    if not isinstance(value, str):
        return "undefined" if value is None else str(value).lower()
    # Old and new ClassAd syntax disagree about escapes, so a string holds nothing that needs one.
    plain = one_line(value, _MAX_LIST).encode("ascii", "replace").decode()
    return '"' + plain.replace("\\", "/").replace('"', "'") + '"'
