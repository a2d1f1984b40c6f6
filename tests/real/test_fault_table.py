import pytest

from cases import all_cases
from cases.case import (
    LOST,
    RUNS,
    assert_it_stays,
    diagnose,
    follow_remedy,
    mismatch,
    stage,
    try_job,
)
from recorded import record
from testpool.versions import EVERY_VERSION, versions_for

PLAYABLE = [case for case in all_cases() if not case.needs_kvm]
ROWS = [
    pytest.param(case, version, id=f"{case.id}-{version}")
    for case in PLAYABLE
    for version in versions_for(case.name, case.versions)
]


def rows_that_go_on():
    """Those that lose a job, and one for each check and status that none of those has."""
    losing = [case for case in PLAYABLE if case.job == LOST]
    one_of_each = {(case.check, case.status): case for case in (*reversed(PLAYABLE), *losing)}
    return {case.id for case in (*losing, *one_of_each.values())}


GO_ON = rows_that_go_on()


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
    if not EVERY_VERSION and case.id not in GO_ON:
        return
    assert_it_stays(case, pool)

    if case.job and case.job != RUNS:
        assert try_job(case, pool)[1] == case.job
        pool.cm.run("condor_rm -all", "alice")
    if case.status in ("fail", "warn"):
        follow_remedy(case, pool, report)
