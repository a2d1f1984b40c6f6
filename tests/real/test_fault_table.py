import pytest

from cases import all_cases
from cases.case import RUNS, assert_it_stays, diagnose, follow_remedy, mismatch, stage, try_job
from recorded import record
from testpool.versions import versions_for

ROWS = [
    pytest.param(case, version, id=f"{case.id}-{version}")
    for case in all_cases()
    if not case.needs_kvm
    for version in versions_for(case.name, case.versions)
]


@pytest.mark.parametrize(("case", "version"), ROWS)
def test_case(case, version, boot, pytestconfig):
    pool = boot(version)
    stage(case, pool)
    if case.job == RUNS:
        try_job(case, pool)

    report = diagnose(case, pool)
    assert not mismatch(case, report), mismatch(case, report)
    if pytestconfig.getoption("record"):
        record(case, pool)
    assert_it_stays(case, pool)

    if case.job and case.job != RUNS:
        assert try_job(case, pool)[1] == case.job
        pool.cm.run("condor_rm -all", "alice")
    if case.status in ("fail", "warn"):
        follow_remedy(case, pool, report)
