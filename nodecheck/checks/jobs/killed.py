from itertools import takewhile

from nodecheck.condor.job_outcome import JobRun
from nodecheck.model.check import check
from nodecheck.model.finding import Basis, Finding, ok, skip, warn
from nodecheck.model.text import advice, count
from nodecheck.probes.condor.starters import Starters

_SIGKILL = 9
_CODES = {"killed": "Find what kills them: the kernel, a timer or a script of the site's."}


@check("jobs.killed", _CODES, behind=("memory.available",), basis=Basis.JOB)
def jobs_are_not_killed(starters: Starters, *, jobs: int = 3, minutes: float = 60) -> Finding:
    """Nothing outside HTCondor kills one job after another.

    It warns when the last jobs to end all got a SIGKILL that HTCondor did not send. A job can do
    that to itself, so they must be of two owners or more. Jobs that ran out of memory in their
    cgroup do not count.
    """
    recent = (job for job in starters.runs if starters.time - job.ended < 60 * minutes)
    ended = [job for job in recent if job.status is not None and not job.ran_out_of_memory]
    if not ended:
        return skip(f"no job ended in the last {minutes:g} min")
    killed = list(takewhile(_was_killed, sorted(ended, key=lambda job: -job.ended)))
    owners = {job.owner for job in killed} - {""}
    if len(killed) < jobs or len(owners) < 2:
        return ok(f"{count(len(ended), 'job')} ended lately, {sum(map(_was_killed, ended))} killed")
    summary = (
        f"the last {len(killed)} jobs, of {len(owners)} owners, "
        "were killed by a signal 9 that HTCondor did not send"
    )
    note = "Find what kills them: the kernel, a timer or a script of the site's"
    looks = "dmesg | grep -i 'killed process'", "systemctl list-timers", "ls /etc/cron.d"
    return warn("killed", summary, advice(note, *looks))


def _was_killed(job: JobRun) -> bool:
    return job.status == -_SIGKILL
