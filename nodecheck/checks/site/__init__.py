"""The site's own checks."""

from typing import Optional

from nodecheck.checks._gaps import unanswered
from nodecheck.checks.mounts._remedies import advice_if_hung
from nodecheck.checks.site._declared import CODES, findings_on, values_of
from nodecheck.checks.site._script import finding_in, values_in
from nodecheck.model.check import check
from nodecheck.model.declared import Declared, Scalar
from nodecheck.model.facts import Attempt, Each, NoAnswer
from nodecheck.model.finding import Basis, Finding, Status, fail, skip, unknown, warn
from nodecheck.model.kinds import as_blocks
from nodecheck.model.record import replace
from nodecheck.model.request import Request
from nodecheck.model.settings import Override, Settings
from nodecheck.model.text import advice, did_you_mean, listing, shell
from nodecheck.probes.site.declared import Seen, SlowlySeen
from nodecheck.probes.site.kind import kinds_in
from nodecheck.probes.site.scripts import SiteResult, SiteScripts

_CODES = {
    **CODES,
    "reported": "Mend what the script reports.",
    "no-script": "Put the executable in checks.d, or correct the name in the settings.",
    "cannot-run": "Make the program executable, or take the check away.",
    "name-taken": "Rename the script in checks.d, or the table in the settings.",
}
_HUNG = "Mend what it waits for, or give it a longer timeout"


@check("site.*", _CODES, basis=Basis.OBSERVED)
def site_checks_pass(
    request: Request,
    scripts: Attempt[SiteScripts],
    results: Attempt[Each[SiteResult]],
    seen: Each[Seen],
    slowly_seen: Each[SlowlySeen],
) -> dict[str, list[Finding]]:
    """Each `[site.NAME]` table in the settings holds, and each executable in checks.d passes.

    A program's exit status is read as Nagios reads it: 0 ok, 1 warn, 2 fail, anything else unknown.
    Its first line of output is the summary. A failure blocks nothing until the settings say what.
    Where they do, a check that hangs has failed, and so has a script that is gone. A program that
    cannot be started has failed; what only this account cannot start is left to the agent.
    """
    answers: dict[str, Attempt[Seen]] = {**seen, **slowly_seen}
    findings = {
        name: _of_a_table(asked, answers.get(name), request.settings.override(f"site.{name}"))
        for name, asked in request.settings.site.items()
        if request.runs(f"site.{name}")
    }
    if isinstance(scripts, NoAnswer) or isinstance(results, NoAnswer):
        gap = next(one for one in (scripts, results) if isinstance(one, NoAnswer))
        return findings | {"all": [unanswered(gap)]}
    for name, result in results.items():
        policy = scripts.policy_of(name, request.settings)
        found = _apply_policy(policy, _of_a_script(path := scripts.paths[name], result, policy))
        findings[name] = [found]
        # The table may have been meant to replace it.
        if found.status is Status.OK and scripts.namesakes.get(name) in request.settings.site:
            summary = f"{path} passes, but has the name of the table site.{scripts.namesakes[name]}"
            findings[name].append(warn("name-taken", summary, advice("Rename one of them")))
    for area, _, name in (id_.partition(".") for id_ in (*request.only, *request.settings.checks)):
        if area == "site" and name and request.runs(f"site.{name}") and name not in findings:
            findings[name] = [_of_an_undeclared(name, request.settings, scripts)]
    return findings


def _of_an_undeclared(name: str, settings: Settings, scripts: SiteScripts) -> Finding:
    hint = did_you_mean(name, {*scripts.paths, *settings.site} - {name})
    summary = f"no table declares it, and checks.d has no executable for it{hint}"
    if not settings.override(f"site.{name}").blocks:
        return unknown("no-script", summary)
    note = f"Restore the script, or take site.{name} out of this node's settings"
    return fail("missing", summary, advice(note, shell("ls -l {}", f"{settings.folder}/checks.d")))


def _apply_policy(policy: Override, finding: Finding) -> Finding:
    """The verdict applies only what the settings say under the check's own id."""
    if policy.severity and finding.status in (Status.FAIL, Status.WARN):
        finding = replace(finding, status=Status(policy.severity))
    return finding.blocking(as_blocks(policy.blocks or ()))


def _of_a_script(path: str, result: Attempt[SiteResult], policy: Override) -> Finding:
    """A script that guards against a hung mount most often hangs with it."""
    if isinstance(result, NoAnswer):
        remedy = advice(_HUNG, shell("{}", path)) if policy.blocks else ""
        return unanswered(result, remedy).about(path)
    return _with_values(finding_in(result), values_in(result), policy)


def _of_a_table(asked: Declared, seen: Optional[Attempt[Seen]], policy: Override) -> list[Finding]:
    if seen is None:
        return [skip(f"it is for the hosts {listing(asked.hosts)}")]
    if not isinstance(seen, NoAnswer):
        return [_with_values(one, values_of(seen), policy) for one in findings_on(seen, asked)]
    if seen.needs_root and not asked.as_root and any(one.as_condor for one in kinds_in(asked)):
        remedy = advice("Open the way to it, or add as_root = true to the check")
        return [unknown("unavailable", "condor may not reach its path", remedy)]
    if paths := [path for key in ("mount", "path") for path in asked.words.get(key, ())]:
        gap = replace(seen, reason=f"{listing(paths)}: {seen.reason}")
        return [unanswered(gap, advice_if_hung(listing(paths))).about(*paths)]
    is_a_fault = policy.blocks and any(one.can_hang for one in kinds_in(asked))
    return [unanswered(seen, advice(_HUNG) if is_a_fault else "")]


def _with_values(finding: Finding, values: dict[str, Scalar], policy: Override) -> Finding:
    wanted = {source: values[source] for source in policy.publish.values() if source in values}
    return replace(finding, values=wanted)
