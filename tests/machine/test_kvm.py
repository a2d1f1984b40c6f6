"""The rows of the fault table that need KVM, with the gate enforced."""

from dataclasses import replace

import pytest

from cases import all_cases
from cases.case import LOST, diagnose, follow_remedy, mismatch, perform
from cases.vm import STOP_LIBVIRT
from recorded import record
from testpool.gate import assert_kept_away

ROWS = [replace(one, options="--only vm --timeout 400") for one in all_cases() if one.needs_kvm]
UNDO_THE_LAST_ROW = f"""
{STOP_LIBVIRT}
rm -rf /etc/condor/config.d/50-site.conf /etc/vm-networking /etc/libvirt/qemu/networks/*.xml
rm -rf /run/libvirt /run/nodecheck/report.json
"""


@pytest.mark.parametrize("case", ROWS, ids=lambda case: case.id)
def test_row(case, pool, pytestconfig):
    pool.ep.sh(UNDO_THE_LAST_ROW)
    pool.configure(case.config)
    perform(case.before, pool)
    pool.restart()
    perform(case.after, pool)

    report = diagnose(case, pool)
    assert not mismatch(case, report), mismatch(case, report)
    if pytestconfig.getoption("record"):
        record(case, pool)
    if not case.as_condor:
        pool.ep.run(f"nodecheck agent {case.options}")
    pool.look_again()
    assert pool.advertised("NodeCheckBlockedBy") == [f"{case.check}:vm" if case.blocks else ""]
    if case.job == LOST:
        assert_kept_away(pool, pool.submit(case.submit))
    if case.job:
        pool.run_job()
    if case.status in ("fail", "warn"):
        follow_remedy(case, pool, report)
