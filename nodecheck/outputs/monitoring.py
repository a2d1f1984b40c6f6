"""The report for monitoring systems: as a Nagios plug-in, and as Prometheus metrics."""

import re
from collections.abc import Iterator, Mapping
from typing import Optional

from nodecheck import __version__
from nodecheck.model.finding import Status
from nodecheck.model.report import Report
from nodecheck.model.text import one_line
from nodecheck.outputs.sentences import left_out

NAGIOS_CODES = {Status.OK: 0, Status.WARN: 1, Status.FAIL: 2, Status.UNKNOWN: 3}
# In the order of gravity, so that max() of them hides nothing.
SEVERITIES = {Status.OK: 0, Status.WARN: 1, Status.UNKNOWN: 2, Status.FAIL: 3}
SEVERITY_WORDS = "0 ok, 1 warn, 2 unknown, 3 fail."
_NAGIOS_WORDS = ("OK", "WARNING", "CRITICAL", "UNKNOWN")


def _measured(report: Report) -> Iterator[tuple[str, int, str]]:
    """The name, the value and the description of each figure."""
    found = report.measurements
    for name, value, scale, description in (
        ("gpus_usable", found.gpus_usable, 1, "GPUs that jobs can use."),
        ("memory_bytes", found.memory_mib, 1024**2, "Memory that is there for HTCondor."),
        ("execute_free_bytes", found.execute_free_kib, 1024, "Free space in EXECUTE."),
    ):
        if value is not None:
            yield name, value * scale, description


def nagios_code(report: Report, strict: bool) -> int:
    if report.closed_for_maintenance:
        return 0
    return 2 if strict and report.ids(Status.WARN) else NAGIOS_CODES[report.status]


def nagios_line(code: int, text: str) -> str:
    return f"NODECHECK {_NAGIOS_WORDS[code]} - {text.replace('|', '/')}"


def nagios(report: Report, strict: bool) -> str:
    figures = [f"{status.value}={len(report.ids(status))};;;0" for status in Status]
    for metric, value, _ in _measured(report):
        name, in_bytes, _ = metric.partition("_bytes")
        figures.append(f"{name}={value}{'B' if in_bytes else ''};;;0")
    closed = report.closed_for_maintenance
    parts = (
        f"closed for maintenance {closed.words}" if closed else "",
        report.reason or f"{len(report.ids(Status.OK))} checks passed",
        left_out(report),
    )
    headline = one_line("; ".join(filter(None, parts)), 2000)
    details = [
        f"{finding.status.value} {check_id}: {finding.summary.replace('|', '/')}"
        for check_id, finding in report.problems.items()
    ]
    first = f"{nagios_line(nagios_code(report, strict), headline)} | {' '.join(figures)}"
    return "\n".join([first, *details]) + "\n"


def prometheus(report: Report) -> str:
    """Labels are of letters, digits, dots and dashes."""
    codes = "0 ok, 1 warn, 2 fail, 3 unknown."
    statuses = {f'check="{id_}"': one.status for id_, one in report.findings.items()}
    checks = {label: NAGIOS_CODES.get(status) for label, status in statuses.items()}
    accepts = {f'kind="{kind}"': int(report.accepts(kind)) for kind in report.kinds}
    out = {labels(gpu=c.scope.card, check=c.check, code=c.code): c.since for c in report.gpus.out}
    severities = {label: SEVERITIES.get(status) for label, status in statuses.items()}
    since = {f'check="{id_}"': one.since or None for id_, one in report.problems.items()}
    silenced = {labels(check=id_): one.until for id_, one in report.maintenance.silenced.items()}
    turned_off = {labels(check=id_): 1 for id_ in report.turned_off}
    flapping = {labels(check=id_): times for id_, times in report.flapping.items()}
    last = report.last_failure
    failed = {labels(check=last.check, code=last.code): last.start} if last else {}
    is_closed = int(bool(report.closed_for_maintenance))
    metrics = [
        gauge("status", f"The worst status: {codes}", {"": NAGIOS_CODES[report.status]}),
        gauge("check_status", f"Each check that is not skipped: {codes}", checks),
        gauge("severity", f"The worst status: {SEVERITY_WORDS}", {"": SEVERITIES[report.status]}),
        gauge("check_severity", f"Each check that is not skipped: {SEVERITY_WORDS}", severities),
        gauge("check_since_timestamp_seconds", "Since when each problem has stood.", since),
        gauge("check_silenced_until_timestamp_seconds", "Each silenced check.", silenced),
        gauge("check_turned_off", "Each check or area that the settings skip.", turned_off),
        gauge("check_flaps", "A day's failures of each check that keeps failing.", flapping),
        gauge("last_failure_timestamp_seconds", "When the last failure began.", failed),
        gauge("maintenance", "Whether an admin has closed the node.", {"": is_closed}),
        gauge("accepts_jobs", "Whether the gate is open to this kind of job.", accepts),
        gauge("last_run_timestamp_seconds", "When the node was checked.", {"": report.time}),
        gauge("build_info", "The version of nodecheck.", {f'version="{__version__}"': 1}),
        gauge("gpus_out", "GPUs that a fault keeps from jobs.", {"": len(report.gpus.out)}),
        gauge("gpu_out_since_timestamp_seconds", "Each of those, with the cause.", out),
        *(gauge(name, words, {"": value}) for name, value, words in _measured(report)),
    ]
    return "".join(metrics)


def labels(**texts: str) -> str:
    plain = {name: re.sub(r"(?a)[^\w.-]", "-", text) for name, text in texts.items()}
    return ",".join(f'{name}="{text}"' for name, text in plain.items())


def gauge(name: str, description: str, samples: Mapping[str, Optional[float]]) -> str:
    """`samples` are by their labels."""
    lines = [f"# HELP nodecheck_{name} {description}", f"# TYPE nodecheck_{name} gauge"]
    for given, value in samples.items():
        if value is not None:
            lines.append(f"nodecheck_{name}{f'{{{given}}}' if given else ''} {value}")
    return "".join(f"{line}\n" for line in lines)
