"""Every row of the fault table, judged anew from the facts that a real node gave."""

import re
from dataclasses import replace

import pytest

from cases import all_cases
from cases.case import judged_again, mismatch
from nodecheck.snapshot.form import snapshot_in
from recorded import FOLDER, file_of, recording_of


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.id)
def test_row(case):
    report = judged_again(snapshot_in(recording_of(case)))
    if re.search(r"hidden\d", str(report[case.check])):  # a snapshot keeps no stranger's words
        case = replace(case, says=())
    unmet = mismatch(case, report)
    assert not unmet, unmet


def test_each_row_has_one_recording_and_each_recording_a_row():
    assert sorted(map(file_of, all_cases())) == sorted(FOLDER.glob("*.json.gz")), "run make record"
