"""Checks' findings in, the report out: merging them, the site's policy, causes and doubts."""

import pytest

from nodecheck.checks import catalogue
from nodecheck.condor.knobs import Config
from nodecheck.model.closure import Retry, Streak
from nodecheck.model.facts import Attempt, RunContext
from nodecheck.model.finding import Status, fail, hung, ok, unknown, warn
from nodecheck.model.kinds import ALL, GPU, NOTHING, VM
from nodecheck.model.maintenance import Maintenance, Notice
from nodecheck.model.record import Record, replace
from nodecheck.model.report import NODE_AREAS
from nodecheck.model.request import Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.model.settings import Settings
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.site.scripts import SiteResult, SiteScripts
from nodecheck.verdict import decide
from samples import ABSENT, IDS, NOW, TIMEOUT, changed, config, survey
from verdicts import CRON, policy, told

# Stand-ins take the place of these. Each blocks all by default; only the last is first-hand.
A, B, C = "cpu.count", "memory.installed", "disk.null"
ONE, TWO = IDS
IN_DOUBT = replace(config(), doubt="why")


class Given(Record):
    findings: dict


@pytest.fixture
def judged(monkeypatch):
    def stand_in(check_id):
        def rule(given: Given, _: Attempt[Config]):
            return iter(given.findings[check_id])

        return replace(catalogue()[check_id], rule=rule, blocks=ALL, behind=())

    def report(findings, *changes):
        for check_id in findings:
            monkeypatch.setitem(catalogue(), check_id, stand_in(check_id))
        return decide(changed(Given(findings), *changes), AgentReport(), RunState()).report

    return report


def failing(code, blocks=None):
    return fail(code, code, "").blocking(blocks)


def of_cards(code, *ids, blocks=GPU):
    return failing(code, blocks).confined_to(*ids)


def in_short(finding):
    return " ".join((told(finding), *(card.id for card in finding.cards)))


HANG, WARNING, GAP = hung("", ""), warn("w", "w", ""), unknown("u", "u")
ON_TRIAL = failing("t", GPU).with_streak("gpu", Streak(Retry(45), *[NOW - 99] * 3))


def case(expected, findings, *changes):
    return expected, findings, changes


OF_ONE_CHECK = {
    "the worst leads": case("unknown u", [ok(""), WARNING, GAP]),
    "one that blocks leads a harmless one": case("fail timeout all", [failing("x", NOTHING), HANG]),
    "a sure one leads a hang, and does not take its blocks": case(
        "fail x vm", [HANG, failing("x", VM)]
    ),
    "one about the node leads one about a card": case(
        "fail y gpu", [of_cards("x", ONE), failing("y", GPU)]
    ),
    "bad cards add up": case(f"fail x gpu {ONE} {TWO}", [of_cards("x", ONE), of_cards("y", TWO)]),
    "but not with one that blocks nothing": case(
        f"fail y gpu {TWO}", [of_cards("x", ONE, blocks=NOTHING), of_cards("y", TWO)]
    ),
    "a card that is only suspected is not unfit": case("warn w", [WARNING.confined_to(ONE)]),
    "only a failure blocks": case("warn w", [WARNING.blocking(ALL)]),
    "a trial stands beside a block": case("fail x vm trial:gpu", [failing("x", VM), ON_TRIAL]),
    "a warning that the site makes a failure blocks nothing": case(
        "fail w", [WARNING], policy(A, severity="fail")
    ),
    "unless the site says what": case(
        "fail w vm", [WARNING], policy(A, severity="fail", blocks=VM)
    ),
    "no severity makes a gap a failure": case(
        "unknown u", [GAP], policy(A, severity="fail", blocks=VM)
    ),
    "the site's blocks come in their usual order": case(
        "fail x gpu vm", [failing("x")], policy(A, blocks=("vm", "gpu"))
    ),
    "they replace a block that stands beside a trial": case(
        "fail t all", [ON_TRIAL, failing("x", VM)], policy(A, blocks=ALL)
    ),
    "and are on trial in place of those that were lost": case(
        "fail t trial:all", [ON_TRIAL], policy(A, blocks=ALL)
    ),
    "the site's remedy changes nothing else": case(
        "fail x all", [failing("x")], policy(A, remedy=("Call us",))
    ),
    "a check that is turned off says so": case(
        "skip turned-off", [failing("x")], Request(settings=Settings(skip=(A,)))
    ),
    "a silenced one keeps nothing away": case(
        "skip silenced",
        [of_cards("x", ONE), ON_TRIAL],
        Maintenance(silenced={A: Notice("", "", NOW)}),
    ),
    "in doubt of the knobs, a failure warns": case("warn x", [failing("x")], IN_DOUBT),
    "one that blocks nothing stays": case("fail x", [failing("x", NOTHING)], IN_DOUBT),
    "a check that has no conclusion is unknown": case("unknown bug", []),
    "as is one that raises": case("unknown bug", None),
}


@pytest.mark.parametrize("rule", OF_ONE_CHECK)
def test_one_check(judged, rule):
    expected, findings, changes = OF_ONE_CHECK[rule]
    assert in_short(judged({A: findings}, *changes).findings[A]) == expected


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        ([failing("x").inferred("STARTER")], "warn x"),
        ([failing("x").inferred("STARTER"), failing("y").about("STARTER")], "fail x all"),
        ([failing("x", NOTHING).inferred("STARTER")], "fail x"),
        ([failing("x").inferred()], "fail x all"),
    ],
)
def test_a_canary_spares_only_a_check_that_saw_nothing_itself(judged, findings, expected):
    found = judged({A: findings, "jobs.canary": [ok("").about("STARTER")]})
    assert told(found.findings[A]) == expected


def test_a_canary_that_warns_spares_nothing(judged):
    found = judged(
        {A: [failing("x").inferred("STARTER")], "jobs.canary": [WARNING.about("STARTER")]}
    )
    assert told(found.findings[A]) == "fail x all"


FOLDED = f"skip <{A}"
CAUSES = {
    "a cause that closes all explains any block": (failing("c"), failing("e", VM), FOLDED),
    "one that closes less does not": (failing("c", GPU), failing("e", VM), "fail e vm"),
    "a warning explains nothing": (WARNING, GAP, "unknown u"),
    "a pass needs no cause": (failing("c"), ok(""), "ok"),
    "a fault of the node explains a card's": (failing("c"), of_cards("e", ONE), FOLDED),
    "a card's explains a gap": (of_cards("c", ONE), GAP, FOLDED),
    "and the same card's": (of_cards("c", ONE), of_cards("e", ONE), FOLDED),
    "but no other's": (of_cards("c", ONE), of_cards("e", ONE, TWO), f"fail e gpu {TWO}"),
    "a card's explains no failure of all": (of_cards("c", ONE), failing("e", GPU), "fail e gpu"),
    "nor one that closes more": (
        of_cards("c", ONE),
        of_cards("e", ONE, blocks=ALL),
        f"fail e all {ONE}",
    ),
}


@pytest.mark.parametrize("rule", CAUSES)
def test_causes(judged, rule):
    cause, effect, expected = CAUSES[rule]
    found = judged({A: [cause], B: [effect.explained_by(A)]}).findings[B]
    assert in_short(found) + f" <{found.depends_on}" * bool(found.depends_on) == expected


@pytest.mark.parametrize(
    ("middle", "last", "cause"),
    [
        (failing("m"), failing("e"), A),
        (GAP, GAP, A),
        (GAP, failing("e"), ""),
        (WARNING, failing("e"), A),
        (ok(""), GAP, ""),
    ],
)
def test_blame_passes_along_problems_but_a_gap_explains_no_failure(judged, middle, last, cause):
    found = judged({A: [failing("c")], B: [middle.explained_by(A)], C: [last.explained_by(B)]})
    assert found.findings[C].depends_on == cause


def test_a_gap_about_two_cards_keeps_its_code_if_one_is_explained(judged):
    gap = replace(of_cards("e", ONE, TWO), status=Status.UNKNOWN, code="u").explained_by(A)
    found = judged({A: [of_cards("c", ONE)], B: [gap]}, survey(offer=None))
    assert told(found.findings[B]) == "unknown u"


def test_a_warning_does_not_stand_in_the_way_of_the_real_cause(judged):
    found = judged({A: [WARNING], B: [failing("c")], C: [GAP.explained_by(A, B)]})
    assert found.findings[C].depends_on == B


def test_two_failures_that_explain_each_other_still_close_the_node(judged):
    found = judged({A: [failing("a").explained_by(B)], B: [failing("b").explained_by(A)]})
    assert (found.accepts("all"), len(found.ids(Status.FAIL))) == (False, 1)


def test_what_closes_the_most_leads_the_report(judged):
    found = judged({A: [failing("a", NOTHING)], B: [failing("b", VM)], C: [failing("c")]})
    assert list(found.problems) == [C, B, A]
    assert not any(map(found.accepts, found.kinds))


@pytest.mark.parametrize(
    ("change", "code", "areas"),
    [
        (RunContext("ep", NOW, interruption="stop"), "interrupted", NODE_AREAS),
        (
            replace(CRON, settings_are_unread=True, only=("config.settings",)),
            "unavailable",
            set(NODE_AREAS) - {"config"},
        ),
    ],
)
def test_a_run_that_could_not_look_leaves_each_area_unknown_and_open(judged, change, code, areas):
    problems = {id_: told(one) for id_, one in judged({}, change).problems.items()}
    assert problems == {f"{area}.all": f"unknown {code}" for area in areas}


def test_a_family_that_is_turned_off_has_no_finding(judged):
    found = judged({}, Request(settings=Settings(skip=("site",))))
    assert [id_ for id_ in found.findings if id_.startswith("site")] == []


def test_a_family_that_raises_is_unknown_as_a_whole(judged):
    assert told(judged({"site.*": None}).findings["site.all"]) == "unknown bug"


SCRIPT = SiteScripts({"x": "/x"}), {"x": SiteResult("/x", 2, "bad")}
ACCESS_POINT, NO_HTCONDOR = (config(DAEMON_LIST="MASTER SCHEDD"), Daemons(NOW)), [(Config, ABSENT)]
ROLE, FAILS = {"config.role": "unknown other-role"}, {"site.x": "fail reported"}


@pytest.mark.parametrize(
    ("host", "request_", "expected"),
    [
        (ACCESS_POINT, Request(), ROLE),
        (ACCESS_POINT, Request(only=("site",)), FAILS),
        (ACCESS_POINT, Request(only=("batch",)), {}),
        (ACCESS_POINT, Request(skip=NODE_AREAS), {}),
        (ACCESS_POINT, Request(only=("site", "cpu")), ROLE | FAILS),
        ((ACCESS_POINT[0], (Daemons, TIMEOUT)), Request(only=("cpu",)), ROLE),
        (ACCESS_POINT, replace(CRON, only=("cpu.count",)), {}),
        (
            NO_HTCONDOR,
            Request(only=("disk.execute",)),
            {"config.installed": "unknown not-installed"},
        ),
        (
            NO_HTCONDOR,
            Request(
                only=("jobs",),
                settings=Settings(skip=("jobs.canary", "jobs.starters", "jobs.killed")),
            ),
            {},
        ),
        (NO_HTCONDOR, Request(only=("site",)), FAILS),
        ([*NO_HTCONDOR, (SiteScripts, ABSENT)], Request(only=("site",)), {}),
        (NO_HTCONDOR, Request(only=("config.settings",)), {}),
    ],
)
def test_on_a_host_that_is_no_execute_node_only_what_applies_there_is_judged(
    judged, host, request_, expected
):
    found = judged({}, *SCRIPT, *host, request_)
    assert {id_: told(one) for id_, one in found.problems.items()} == expected
    assert found.accepts("all") is not any(id_.startswith("config.") for id_ in expected)
    assert all(one.blocks == NOTHING for one in found.findings.values())
