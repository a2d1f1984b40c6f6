from itertools import takewhile

from nodecheck.model.check import check
from nodecheck.model.finding import Finding, ok, skip, warn
from nodecheck.model.text import advice, count, shell
from nodecheck.probes.condor.starters import Starters

_KNOWN_CAUSES = (
    *("disk.execute", "disk.log", "mounts.required", "containers.apptainer", "config.starter"),
    *("config.job_wrapper", "config.slot_users", "config.booleans", "config.syntax"),
)
_CODES = {"failing": "Mend what the end of the starter's log reports."}


@check("jobs.starters", _CODES, behind=_KNOWN_CAUSES)
def starters_start_jobs(starters: Starters, *, failures: int = 5, minutes: float = 60) -> Finding:
    """The latest starters have not all failed before their jobs began.

    That marks a node that eats jobs, whatever the cause. It only warns. A job that is short, that
    exits with an error, or whose own program or input is missing does not count.
    """
    runs = [run for run in starters.runs if run.settled and starters.time - run.time < 60 * minutes]
    if not runs:
        return skip(f"no job came in the last {minutes:g} min")
    streak = list(takewhile(lambda run: run.failure, reversed(runs)))
    if not streak or len(streak) < failures:
        failed = sum(bool(run.failure) for run in runs)
        return ok(f"{count(len(runs), 'recent starter')}, of which {failed} failed")
    summary = f"the last {len(streak)} starters all failed to start their jobs: {streak[0].failure}"
    return warn(
        "failing",
        summary,
        advice("Mend what the log reports", shell("tail -n 20 {}", streak[0].log)),
    )
