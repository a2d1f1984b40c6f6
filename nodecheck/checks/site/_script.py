"""Reads what a site's program said, as Nagios does."""

import re

from nodecheck.model.declared import Scalar
from nodecheck.model.finding import Finding, Status, fail, ok
from nodecheck.model.text import advice, ending, one_line, shell, without_secrets
from nodecheck.probes.site.scripts import SiteResult
from nodecheck.probes.site.starting import CANNOT_RUN, NOT_FOUND

_NAGIOS = {0: Status.OK, 1: Status.WARN, 2: Status.FAIL}
_NOT_STARTED = {NOT_FOUND: "missing", CANNOT_RUN: "cannot-run"}
_ASSIGNMENT = r"(?m)^[ \t]*(\w+)[ \t]*=[ \t]*(.*?)\s*$"


def finding_in(result: SiteResult) -> Finding:
    status = _NAGIOS.get(result.status, Status.UNKNOWN)
    first, *rest = without_secrets(result.output).split("\n")
    said = one_line(first.partition("|")[0], 300)
    summary = said or f"it printed nothing ({ending(result.status)})"
    output = [one_line(line, 300) for line in rest[:20] if line.strip()]
    if result.cut or rest[20:]:
        output.append("[cut]")
    command = as_typed(result.path, *result.arguments)
    by_hand = command if result.as_root else f"runuser -u condor -- {command}"
    evidence = {"exit_status": result.status, "output": output}
    if not status.is_problem:
        return ok(summary, **evidence)
    if code := _NOT_STARTED.get(result.status):
        remedy = advice("Restore the program, or take the check away; to try it", by_hand)
        return fail(code, summary, remedy, **evidence).about(result.path)
    remedy = advice("Mend what it reports; to run it by hand", by_hand)
    # One script can test many things, and only its own line tells which has failed.
    return Finding(status, "reported", summary, remedy, evidence).about(result.path, said[:200])


def as_typed(*words: str) -> str:
    return shell(" ".join(["{}"] * len(words)), *words)


def values_in(result: SiteResult) -> dict[str, Scalar]:
    """Of its lines `Name = value`, by lower-case name; and its first line, as `output`."""
    text = without_secrets(result.output)
    pairs = [("output", text.partition("\n")[0]), *re.findall(_ASSIGNMENT, text)]
    return {name.lower(): _as_data(value) for name, value in pairs}


def _as_data(text: str) -> Scalar:
    """Never an expression."""
    if re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]{1,18})?", text):
        return float(text) if "." in text else int(text)
    return {"true": True, "false": False}.get(text.lower(), re.sub(r'^"(.*)"$', r"\1", text))
