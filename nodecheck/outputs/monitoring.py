"""The report for monitoring systems: as a Nagios plug-in, and as Prometheus metrics."""

from collections.abc import Iterator, Mapping
from typing import Optional

from nodecheck import __version__
from nodecheck.report import JOB_KINDS, Report, Status

NAGIOS_CODES = {Status.OK: 0, Status.WARN: 1, Status.FAIL: 2, Status.UNKNOWN: 3}
_NAGIOS_WORDS = ("OK", "WARNING", "CRITICAL", "UNKNOWN")
# A figure in the checks' evidence: its metric, the metric's scale, and its help.
_MEASURES = {
    "gpus_usable": ("gpus_usable", 1, "GPUs that jobs can use."),
    "memory_mib": ("memory_bytes", 1024**2, "Memory that is there for HTCondor."),
    "execute_free_kib": ("execute_free_bytes", 1024, "Free space in EXECUTE."),
}


def nagios_code(report: Report, strict: bool) -> int:
    return 2 if strict and report.ids(Status.WARN) else NAGIOS_CODES[report.status]


def nagios_line(code: int, text: str) -> str:
    return f"NODECHECK {_NAGIOS_WORDS[code]} - {text.replace('|', '/')}"


def nagios(report: Report, strict: bool) -> str:
    figures = [f"{status.value}={len(report.ids(status))};;;0" for status in Status]
    figures += [
        f"{metric.removesuffix('_bytes')}={value * scale}{'B' * (scale > 1)};;;0"
        for name, (metric, scale, _) in _MEASURES.items()
        if (value := report.measured(name)) is not None
    ]
    headline = report.reason or f"{len(report.ids(Status.OK))} checks passed"
    details = [
        f"{finding.status.value} {check_id}: {finding.summary.replace('|', '/')}"
        for check_id, finding in report.problems.items()
    ]
    first = f"{nagios_line(nagios_code(report, strict), headline)} | {' '.join(figures)}"
    return "\n".join([first, *details]) + "\n"


def prometheus(report: Report) -> str:
    """No label holds text from the machine: ids are of letters, digits, dots and dashes."""
    codes = "0 ok, 1 warn, 2 fail, 3 unknown."
    checks = {
        f'check="{check_id}"': NAGIOS_CODES.get(finding.status)
        for check_id, finding in report.findings.items()
    }
    accepts = {f'kind="{kind}"': int(report.accepts(kind)) for kind in JOB_KINDS}
    metrics = [
        _gauge("status", f"The worst status: {codes}", {"": NAGIOS_CODES[report.status]}),
        _gauge("check_status", f"Each check that is not skipped: {codes}", checks),
        _gauge("accepts_jobs", "Whether the gate is open to this kind of job.", accepts),
        _gauge("last_run_timestamp_seconds", "When the node was checked.", {"": report.time}),
        _gauge("build_info", "The version of nodecheck.", {f'version="{__version__}"': 1}),
        *(
            _gauge(metric, description, {"": value * scale})
            for name, (metric, scale, description) in _MEASURES.items()
            if (value := report.measured(name)) is not None
        ),
    ]
    return "".join(f"{line}\n" for metric in metrics for line in metric)


def _gauge(name: str, description: str, samples: Mapping[str, Optional[int]]) -> Iterator[str]:
    yield f"# HELP nodecheck_{name} {description}"
    yield f"# TYPE nodecheck_{name} gauge"
    for labels, value in samples.items():
        if value is not None:
            yield f"nodecheck_{name}{f'{{{labels}}}' if labels else ''} {value}"
