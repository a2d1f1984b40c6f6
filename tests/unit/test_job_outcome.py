"""One classifier of what became of a job, whichever record tells of it."""

import pytest

from nodecheck.condor.history import entry_in
from nodecheck.condor.job_ads import last_run
from nodecheck.condor.job_outcome import JobOutcome, JobRun
from nodecheck.condor.job_runs import run_in_history
from samples import ad
from verdicts import ended, not_started


@pytest.mark.parametrize(
    ("status", "seconds", "expected"),
    [
        (0, 0.1, JobOutcome.INSTANT),
        (0, 0.2, JobOutcome.SUCCEEDED),
        (1, 59, JobOutcome.FAILED_QUICKLY),
        (1, 60, JobOutcome.FAILED),
    ],
)
def test_the_node_and_the_access_point_agree(status, seconds, expected):
    fields = {"ExitCode": status, "JobDuration": seconds, "RemoteWallClockTime": seconds}
    fields |= {"JobStatus": 4, "JobPid": 7, "CompletionDate": 1000}
    entry = entry_in("".join(f"\n{name} = {value}" for name, value in fields.items()))
    assert run_in_history(entry, 0).outcome is last_run(ad(**fields)).outcome is expected


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (JobRun(5), JobOutcome.UNDER_WAY),
        (JobRun(5, 9), JobOutcome.STOPPED),
        (not_started(1), JobOutcome.NOT_STARTED),
        (ended(1, loss="dropped"), JobOutcome.LOST),
        (last_run(ad(JobStatus=4, ExitBySignal=True, ExitSignal=9)), JobOutcome.FAILED_QUICKLY),
    ],
)
def test_the_other_outcomes(run, expected):
    assert run.outcome is expected
