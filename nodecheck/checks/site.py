"""The site's own checks."""

from nodecheck.engine.check import check, unanswered
from nodecheck.engine.probe import Each, NoAnswer
from nodecheck.probes.site import SiteResult, SiteScripts
from nodecheck.report import Finding, Status, unknown
from nodecheck.request import Request
from nodecheck.text import advice, did_you_mean, one_line, shell, without_secrets

_NAGIOS = {0: Status.OK, 1: Status.WARN, 2: Status.FAIL}


@check("site.*")
def site_checks_pass(
    request: Request, scripts: SiteScripts, results: Each[SiteResult]
) -> dict[str, Finding]:
    """Each executable in /etc/nodecheck/checks.d passes.

    Its exit status is read as Nagios reads it: 0 ok, 1 warn, 2 fail, anything else unknown. Its
    first line of output is the summary. A failure blocks nothing until the settings say what.
    """
    findings = {
        name: unanswered(result) if isinstance(result, NoAnswer) else _finding(result)
        for name, result in results.items()
    }
    for area, _, name in (id_.partition(".") for id_ in (*request.only, *request.settings.checks)):
        wanted = request.asks(f"site.{name}") and request.allows(f"site.{name}")
        if area == "site" and name and wanted and name not in scripts.paths:
            hint = did_you_mean(name, scripts.paths)
            findings[name] = unknown(f"checks.d has no executable for it{hint}")
    return findings


def _finding(result: SiteResult) -> Finding:
    status = _NAGIOS.get(result.status, Status.UNKNOWN)
    first, *rest = without_secrets(result.output).split("\n")
    ending = f"exit status {result.status}" if result.status >= 0 else f"signal {-result.status}"
    summary = (
        one_line(first.partition("|")[0], 300) or f"it printed nothing, and ended with {ending}"
    )
    output = [one_line(line, 300) for line in rest[:20] if line.strip()]
    if result.cut or rest[20:]:
        output.append("[cut]")
    by_hand = shell("{}" if result.as_root else "runuser -u condor -- {}", result.path)
    remedy = advice("Mend what it reports; to run it by hand", by_hand)
    evidence = {"exit_status": result.status, "output": output}
    return Finding(status, summary, remedy if status.is_problem else "", evidence)
