"""What a job's ad says that it is, and wants."""

import re

from nodecheck.condor.ads import Ad
from nodecheck.condor.expressions import conjuncts, evaluate

IDLE, RUNNING, REMOVED, COMPLETED, HELD = 1, 2, 3, 4, 5
ON_A_NODE = (RUNNING, 6, 7)  # or sending its output, or suspended
GRID, PARALLEL = 9, 11
UNGUARDED = (7, GRID, PARALLEL, 12)  # and the scheduler and local universes
BLAHP_HOLD = "Error parsing classad or job not found"

_WORD = r'"(?:[^"\\]|\\.)*"|(?<![\w.])((?i:my|target)\.)?([A-Za-z_]\w*)(\s*\()?'
_NAMING = r'(?i)\b(?:Machine|Name)\s*(?:==|=\?=|is)\s*\(?"(?:[^"@]*@)?([\w.-]+)"'
_MAX_DEPTH = 16


def id_of(job: Ad) -> str:
    return f"{job.number('ClusterId') or 0:.0f}.{job.number('ProcId') or 0:.0f}"


def is_plain_name(host: str) -> bool:
    """Whether it means only itself, to a shell and to condor_submit."""
    return bool(re.fullmatch(r"\w[\w.-]*", host, re.ASCII))


def is_waiting(job: Ad) -> bool:
    """A job that a node keeps losing is shown as running for part of the time."""
    # NumJobStarts can reach the schedd many minutes late.
    has_executed = job.has("JobCurrentStartExecutingDate") or job.number("NumJobStarts")
    begun = has_executed or job.flag("TransferringInput")
    return job.number("JobStatus") in ((IDLE,) if begun else (IDLE, RUNNING))


def dedicated_scheduler_of(job: Ad) -> str:
    schedd = job.text("GlobalJobId").partition("#")[0]
    return job.text("Scheduler") or f"DedicatedScheduler@{schedd}"


def as_constraint(job: Ad) -> str:
    """Its Requirements with its own attributes filled in, for the collector to evaluate."""

    def filled(attribute: str, within: tuple[str, ...]) -> str:
        def replace(word: re.Match[str]) -> str:
            scope, name, is_call = (word[1] or "").lower(), word[2], word[3]
            if not name or is_call:
                return word[0]
            if scope == "target." or not (scope or job.has(name)):
                return name
            circular = name.lower() in within or len(within) > _MAX_DEPTH
            return "undefined" if circular else f"({filled(name, (*within, name.lower()))})"

        return re.sub(_WORD, replace, job.expression(attribute))

    return filled("Requirements", ())


def classes_of(job: Ad, refusal: str) -> tuple[str, ...]:
    """Those that a slot's expression gives for it, which asks only about the job."""
    if not refusal.startswith("strcat"):
        return ()
    own = re.sub(r'(?i)("(?:[^"\\]|\\.)*")|\bTARGET\.', lambda found: found[1] or "", refusal)
    plain = filter(str.isidentifier, job.attributes)
    attributes = "".join(f"{name} = {job.expression(name)}; " for name in plain)
    names = evaluate(f"[{attributes}NodeCheckClasses = {own}].NodeCheckClasses")
    return tuple(filter(None, names.split(","))) if isinstance(names, str) else ()


def disk_asked_for(job: Ad) -> float:
    """In KiB. By default RequestDisk is only the name of another attribute."""
    return job.number("RequestDisk") or job.number(job.expression("RequestDisk")) or 0


def machines_named_by(job: Ad) -> list[str]:
    """Those of which it can run on no other. Naming one to avoid or to prefer does not count."""
    if running_on := re.findall(r"[\w.-]+$", job.text("RemoteHost"), re.ASCII):
        return [running_on[0].lower()]
    for term in conjuncts(as_constraint(job)):
        if not re.sub(rf"{_NAMING}|\|\||[()\s]", "", term):
            return [name.lower() for name in re.findall(_NAMING, term)]
    return []
