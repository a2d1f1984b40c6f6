"""A pytest plugin that makes mutmut's runs of the tests several times shorter.

Most of a test's time goes to the checks that no mutant touches. mutmut runs the tests once with no
mutant, and forks for each. So that first run remembers what the checks found, for the forks.
"""

import os
from collections import defaultdict

import pytest

from nodecheck import verdict
from nodecheck.checks import catalogue
from nodecheck.model.request import Request
from nodecheck.verdict.judge import judge, judge_all

# These repeat every row of the rules, or start a child.
LEFT_OUT = (
    "test_facts_that_were_saved",
    "test_no_wording_steers",
    "test_no_other_blocks",
    "test_a_missing_fact",
    "test_settings_that_give_no_answer",
)
# By the start of a mutant's name, the start of the ids of the checks that it can change.
REACH = {
    "nodecheck.checks.jobs.": "jobs.",
    "nodecheck.checks.config.gate.": "config.gate",
    "nodecheck.condor.dropin.": "config.",
    "nodecheck.verdict.judge.": "",
    "nodecheck.model.kinds.": "",
    "nodecheck.model.report.x_area_of": "",
}
_judged = defaultdict(list)  # by test: facts, and their findings


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(name):
    return [] if name.startswith(LEFT_OUT) else None


def pytest_runtest_setup(item):
    verdict.judge_all = lambda facts: _findings(facts, _judged[item.nodeid])


def _findings(facts, judged):
    mutant = os.environ.get("MUTANT_UNDER_TEST", "")
    if "__mutmut_" not in mutant:
        judged.append((dict(facts), findings := judge_all(facts)))
        return dict(findings)
    findings = next((dict(found) for known, found in judged if known == facts), None)
    reach = tuple(ids for name, ids in REACH.items() if mutant.startswith(name))
    if findings is None or "" in reach:
        return judge_all(facts)
    request = facts[Request]
    for id_ in [id_ for id_ in findings if id_.startswith(reach) and id_ in catalogue()]:
        if request.runs(id_):
            findings.update(judge(catalogue()[id_], facts, request.settings))
    return findings
