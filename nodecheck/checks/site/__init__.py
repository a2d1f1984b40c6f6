"""The site's own checks."""

from nodecheck.checks._gaps import unanswered
from nodecheck.model.check import check
from nodecheck.model.facts import Each, NoAnswer
from nodecheck.model.finding import Finding, Status, ok, unknown
from nodecheck.model.request import Request
from nodecheck.model.settings import Override
from nodecheck.model.text import advice, did_you_mean, one_line, shell, without_secrets
from nodecheck.probes.host.site import SiteResult, SiteScripts

_NAGIOS = {0: Status.OK, 1: Status.WARN, 2: Status.FAIL}
_CODES = {
    "reported": "Mend what the script reports.",
    "no-script": "Put the executable in checks.d, or correct the name in the settings.",
}


@check("site.*", _CODES, is_first_hand=True)
def site_checks_pass(
    request: Request, scripts: SiteScripts, results: Each[SiteResult]
) -> dict[str, Finding]:
    """Each executable in /etc/nodecheck/checks.d passes.

    Its exit status is read as Nagios reads it: 0 ok, 1 warn, 2 fail, anything else unknown. Its
    first line of output is the summary. A failure blocks nothing until the settings say what.
    Where they do, a script that hangs has failed.
    """
    findings = {
        name: _unanswered(result, scripts.paths[name], request.settings.override(f"site.{name}"))
        if isinstance(result, NoAnswer)
        else _finding(result)
        for name, result in results.items()
    }
    for area, _, name in (id_.partition(".") for id_ in (*request.only, *request.settings.checks)):
        if area == "site" and name and request.runs(f"site.{name}") and name not in scripts.paths:
            hint = did_you_mean(name, scripts.paths)
            findings[name] = unknown("no-script", f"checks.d has no executable for it{hint}")
    return findings


def _unanswered(gap: NoAnswer, path: str, policy: Override) -> Finding:
    """A script that guards against a hung mount most often hangs with it."""
    remedy = advice("Mend what it waits for, or give it a longer timeout", shell("{}", path))
    return unanswered(gap, remedy if policy.blocks else "").about(path)


def _finding(result: SiteResult) -> Finding:
    status = _NAGIOS.get(result.status, Status.UNKNOWN)
    first, *rest = without_secrets(result.output).split("\n")
    ending = f"exit status {result.status}" if result.status >= 0 else f"signal {-result.status}"
    said = one_line(first.partition("|")[0], 300)
    summary = said or f"it printed nothing, and ended with {ending}"
    output = [one_line(line, 300) for line in rest[:20] if line.strip()]
    if result.cut or rest[20:]:
        output.append("[cut]")
    by_hand = shell("{}" if result.as_root else "runuser -u condor -- {}", result.path)
    remedy = advice("Mend what it reports; to run it by hand", by_hand)
    evidence = {"exit_status": result.status, "output": output}
    if not status.is_problem:
        return ok(summary, **evidence)
    # One script can test many things, and only its own line tells which has failed.
    return Finding(status, "reported", summary, remedy, evidence).about(result.path, said[:200])
