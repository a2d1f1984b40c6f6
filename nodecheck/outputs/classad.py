"""The report as ClassAd attributes: the same names on every run."""

from typing import Union

from nodecheck import __version__
from nodecheck.report import AREAS, Report, Status
from nodecheck.text import one_line

Value = Union[bool, int, str, None]

LEAST_VALIDITY = 15 * 60
LINE_BREAK = " ;; "  # a string in an ad cannot hold a real one
_MAX_REASON, _MAX_LIST = 400, 1500  # the startd may cut an ad that is over 8 KiB


def validity(period: int) -> int:
    return max(LEAST_VALIDITY, 3 * period)


def attributes(report: Report, period: int = 0, node_is_healthy: bool = False) -> dict[str, Value]:
    reason = one_line(report.reason, _MAX_REASON)
    areas = (area for area in AREAS if area != "batch")
    values: dict[str, Value] = {
        "NodeCheckHealthy": report.status is not Status.FAIL,
        "NodeCheckStatus": report.status.value,
        "NodeCheckReason": reason,
        "NodeCheckRemedy": _remedy(report),
        "NodeCheckFailed": _ids(report, Status.FAIL),
        "NodeCheckWarned": _ids(report, Status.WARN),
        "NodeCheckUnknown": _ids(report, Status.UNKNOWN),
        **{f"NodeCheck{area.title()}Status": report.area_status(area).value for area in areas},
        "NodeCheckAcceptsJobs": report.accepts("all"),
        "NodeCheckAcceptsGpuJobs": report.accepts("gpu"),
        "NodeCheckAcceptsVmJobs": report.accepts("vm"),
        "NodeCheckAcceptsContainerJobs": report.accepts("container"),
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
    """Of the worst finding. A command that an ad cannot hold exactly is left out, not mangled."""
    remedy = next((finding.remedy for finding in report.problems.values()), "")
    lines = remedy.split("\n")
    commands = "".join(line for line in lines if not line.startswith("#"))
    if len(remedy) > _MAX_REASON or _literal(commands) != f'"{commands}"' or ";;" in remedy:
        lines = [
            one_line(line.replace(";;", ";"), _MAX_REASON) for line in lines if line.startswith("#")
        ][:1]
    return LINE_BREAK.join(lines)


def _ids(report: Report, status: Status) -> str:
    ids = ",".join(report.ids(status))
    return ids if len(ids) <= _MAX_LIST else ids[:_MAX_LIST].rpartition(",")[0]


def as_ad(values: dict[str, Value]) -> str:
    return "".join(f"{name} = {_literal(value)}\n" for name, value in values.items())


def _literal(value: Value) -> str:
    if not isinstance(value, str):
        return "undefined" if value is None else str(value).lower()
    # Old and new ClassAd syntax disagree about escapes, so a string holds nothing that needs one.
    plain = one_line(value, _MAX_LIST).encode("ascii", "replace").decode()
    return '"' + plain.replace("\\", "/").replace('"', "'") + '"'
