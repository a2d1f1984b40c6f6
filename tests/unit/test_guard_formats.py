"""What the guard reads and writes: the record of each attempt, its knobs, its lists and its ad."""

import os
import re
from pathlib import Path

import classad2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodecheck import condor
from nodecheck.condor.ads import parse_ads
from nodecheck.condor.epochs import records_so_far
from nodecheck.condor.knobs import Config
from nodecheck.model.closure import Closure, Scope, Source
from nodecheck.model.facts import Unavailable
from nodecheck.model.record import replace
from nodecheck.pool.guard import rule
from nodecheck.pool.guard.access_point import attempts_in
from nodecheck.pool.guard.exclusions import EXCLUDED, Exclusion, governing
from nodecheck.pool.guard.knobs import GuardKnobs, knobs_in
from nodecheck.pool.guard.report import GuardReport, for_the_schedd, report_in
from nodecheck.system.follow import FollowedFile
from samples import NOW, ad


def epoch(process, kind="EPOCH", more=""):
    return f"""Owner = "alice"
ClusterId = 7
procid = {process}
Cmd = "/home/alice/a \\"b\\" = c"
RequestMemory = ifThenElse(MemoryUsage =!= undefined,MemoryUsage,1)
RemoteHost = "slot2_5@EP2.pool.test"
JobStatus = 2
JobCurrentStartDate = {NOW}
EpochWriteDate = {NOW + 3}
ExitBySignal = false
ExitCode = 1
{more}*** {kind} ClusterId=7 ProcId={process} RunInstanceId=0 Owner="alice" CurrentTime={NOW}
""".encode()


@given(st.lists(st.integers(0, 1500), max_size=6))
def test_records_are_read_whole_wherever_the_file_is_cut(cuts):
    text = epoch(0) + epoch(1, "SPAWN") + epoch(2, more="NodeCheckTry = true\n") + epoch(3)
    places, found, rest = [0, *sorted(cuts), len(text)], [], b""
    for start, end in zip(places, places[1:]):
        records, rest = records_so_far(rest + text[start:end])
        found += attempts_in(records)
    told = [(a.job, a.seat.node.host, a.seat.slot_id, a.seconds, a.clue.status) for a in found]
    assert told == [(job, "ep2.pool.test", 2, 3, 1) for job in ("7.0", "7.3")]


@pytest.mark.parametrize(
    "line",
    [
        "ExitCode = nan",
        "ClusterId = 1e999",
        "Owner = 5",
        'RemoteHost = "\udcff@"',
        "\0 = ",
        'Cmd = "',
    ],
)
def test_nothing_that_a_user_puts_in_an_ad_stops_the_reading(line):
    odd = epoch(0).replace(b"***", line.encode(errors="surrogateescape") + b"\n***")
    assert [one.process for one in attempts_in(records_so_far(odd + epoch(1))[0])][-1] == 1


def test_a_file_is_followed_through_rotation_and_truncation(tmp_path):
    path = tmp_path / "epochs"
    followed = FollowedFile(str(path))
    assert (followed.last_bytes(3), followed.read()) == (b"", b"")
    path.write_text("one")
    assert followed.read() == b"one"
    with path.open("a") as file:
        file.write("two")
    path.rename(tmp_path / "old")
    path.write_text("three")
    assert [followed.read() for _ in range(3)] == [b"two", b"three", b""]
    path.write_text("4")
    assert followed.read() == b"4"
    followed.close()


def exclusion(host="b", owner="alice", on_trial=False, **more):
    closure = Closure(
        Scope("all", host=host, owner=owner), EXCLUDED, "failed", "exit status 1", NOW
    )
    closure = replace(closure, source=Source.POOL, until=NOW + 60, strikes=1, is_on_trial=on_trial)
    return Exclusion(closure, **{"lost": 6, "is_in_force": True, **more})


def test_the_lists_have_each_owner_the_trials_and_who_is_spared():
    exclusions = [
        exclusion("b", on_trial=True, slot=3),
        exclusion("c", on_trial=True, awaits_a_job=True),
        exclusion("c", "", spared=("bob",)),
    ]
    assert rule.lists_of(exclusions).splitlines() == [
        '* owner:alice "b b/3 c"',
        '* all "c"',
        '* owner:bob "c/spared"',
    ]
    assert [rule.lease_end(exclusions[:n], NOW) - NOW for n in (2, 3)] == [600, 90]


def as_the_schedd_asks(exclusions, **ads):
    """guard_rule.conf, with a ClassAd in the place of the map."""
    text = Path(condor.__path__[0], "guard_rule.conf").read_text().replace("\\\n", "")
    knobs, expression = dict(re.findall(r"(?m)^(\w+) = (.*)", text)), "$(NODECHECK_GUARD_RULE)"
    while "$(" in expression:
        expression = re.sub(r"\$\((\w+):?(\w*)\)", lambda m: knobs.get(m[1], m[2]), expression)
    expression = re.sub(
        r'userMap\("NodeCheck", ("\w+"|strcat\(.*?""\)\))\)', r'(MAP[\1] ?: "-")', expression
    )
    lists = dict(re.findall(r'\* (\S+) "(.*)"', rule.lists_of(exclusions)))
    whole = classad2.parseOne(f"Rule = {expression}")
    for name, one in {"MAP": {"until": "9999999999", **lists}, **ads}.items():
        whole[name] = classad2.ClassAd(one)
    return whole.eval("Rule")


STATES = st.sampled_from([{}, {"on_trial": True}, {"on_trial": True, "awaits_a_job": True}])


@given(st.dictionaries(st.sampled_from(["alice", "bob", ""]), STATES), st.sampled_from([1, 2]))
def test_the_schedds_rule_keeps_off_whom_the_guard_means_to(states, slot):
    exclusions = [
        exclusion("b.test", owner, spared=() if owner else ("dave",), **state)
        for owner, state in states.items()
    ]
    at = {"Name": f"slot{slot}@pilot@B.test", "SlotID": slot}
    for owner in ("alice", "bob", "carol", "dave"):
        out, job = governing(exclusions, owner), {"Owner": owner}
        may_come = not out or (out.admits_a_job and slot == 1)
        assert as_the_schedd_asks(exclusions, SLOT=at, JOB=job) is may_come
        on_a_claim = as_the_schedd_asks(exclusions, SLOT={**at, "RemoteUser": f"{owner}@test"})
        assert on_a_claim is (False if out else classad2.Value.Undefined)
        for harmless in (
            {"SLOT": {**at, "Name": "slot1@ab.test"}, "JOB": job},
            {"SLOT": at, "JOB": {**job, "NodeCheckTry": True}},
            {"SLOT": at, "JOB": job, "MAP": {"until": "1", "all": "b.test"}},
            {"SLOT": at, "JOB": job, "MAP": {"until": "junk", "all": "b.test"}},
            {"SLOT": {"Name": 5}, "JOB": job},
            {"JOB": job},
        ):
            assert as_the_schedd_asks(exclusions, **harmless) is True


@pytest.fixture
def reconfigs(monkeypatch):
    done = []
    monkeypatch.setattr(rule, "_require_no_edit", lambda _: None)
    monkeypatch.setattr(rule, "_reconfigure", lambda: done.append(1))
    return done


def test_the_schedd_is_reconfigured_only_for_news_and_not_without_end(tmp_path, reconfigs):
    knobs = GuardKnobs(map_file=f"{tmp_path}/guard/lists")
    its_rule, times = rule.ScheddsRule(knobs), []
    for exclusions in ([], [exclusion()], [exclusion(lost=9)], [exclusion("c")], []):
        its_rule.update(
            exclusions, knobs, NOW, lambda: times.append(os.stat(knobs.map_file).st_mtime)
        )
    assert (len(reconfigs), len(set(map(int, times))), os.path.getsize(knobs.map_file)) == (3, 3, 0)
    for number in range(100):
        its_rule.update([exclusion(on_trial=True, slot=number)], knobs, NOW, lambda: None)
    routine = len(reconfigs)
    its_rule.update([exclusion("new")], knobs, NOW, lambda: None)
    assert (routine < 15, len(reconfigs)) == (True, routine + 1)


def test_a_new_guard_clears_the_lists_of_the_last(tmp_path, reconfigs):
    knobs = GuardKnobs(map_file=f"{tmp_path}/guard/lists")
    rule.ScheddsRule(knobs).update([exclusion()], knobs, NOW, lambda: None)
    rule.ScheddsRule(knobs).update([], knobs, NOW, lambda: None)
    assert (len(reconfigs), os.path.getsize(knobs.map_file)) == (2, 0)


def test_lists_that_the_schedd_refuses_do_not_count_as_in_force(tmp_path, reconfigs, monkeypatch):
    def refuse():
        raise Unavailable("denied")

    monkeypatch.setattr(rule, "_reconfigure", refuse)
    knobs = GuardKnobs(map_file=f"{tmp_path}/guard/lists")
    (its_rule := rule.ScheddsRule(knobs)).update([exclusion()], knobs, NOW, lambda: None)
    assert (its_rule.until, its_rule.trouble.endswith("denied")) == (0, True)


@pytest.mark.parametrize("number", [0, 2, 1200])
def test_a_report_comes_through_the_schedds_ad_whole(number):
    hosts = (f"node{n}.cluster.example.org" for n in range(number))
    exclusions = [exclusion(host, "", True, spared=("bob", "c.d")) for host in hosts]
    report = GuardReport(exclusions, True, 7, "a 'trouble'", NOW, NOW + 90, host="ap")
    printed = for_the_schedd(report)
    parsed = classad2.parseOne(f'Machine = "AP"\n{printed.removesuffix("-" + chr(10))}')
    assert max(map(len, printed.splitlines())) < 4000
    assert len(list(filter(None, parsed.eval("NodeCheckGuardOut").split(",")))) == number
    assert report_in(parse_ads(f"[{parsed.printJson()}]")[0]) == report


def test_an_ad_that_is_old_or_odd_is_told_as_such():
    odd = "\x1b[2Jb,,,force,,,x,-1,,;;b,c"
    report = report_in(
        ad(NodeCheckGuardTime=NOW, MyCurrentTime=NOW + 999, NodeCheckGuardExclusions=odd)
    )
    assert (report.is_silent, [one.host for one in report.exclusions]) == (True, ["?[2Jb"])
    assert report_in(ad(Machine="ap")) is None


ENFORCING = {
    "NODECHECK_GUARD_RULE_FORM": "1",
    "JOB_EPOCH_HISTORY": "/epochs",
    "SCHEDD_CLASSAD_USER_MAP_NAMES": "theirs NodeCheck",
    "START_VANILLA_UNIVERSE": '(true) && userMap("NodeCheck", "all") == "-"',
}


@pytest.mark.parametrize(
    ("knobs", "enforces", "percent", "says"),
    [
        ({}, True, 10, ""),
        ({"NODECHECK_ENFORCE": "False # for now"}, False, 10, ""),
        ({"NODECHECK_GUARD_RULE_FORM": "", "START_VANILLA_UNIVERSE": ""}, False, 10, ""),
        ({"NODECHECK_GUARD_MOST_OUT": "2.5 %"}, True, 2.5, ""),
        ({"NODECHECK_GUARD_MOST_OUT": "half"}, True, 10, "not a percentage"),
        ({"SCHEDD.START_VANILLA_UNIVERSE": "true"}, False, 10, "a later file sets START_VANILLA"),
        ({"START_VANILLA_UNIVERSE": '(&) && userMap("NodeCheck")'}, False, 10, "no expression"),
        ({"SCHEDD_CLASSAD_USER_MAP_NAMES": "theirs"}, False, 10, "USER_MAP_NAMES"),
        ({"CONDOR_VERSION": "23.0.28"}, False, 10, "before 23.8 lacks the record of why"),
        ({"CONDOR_VERSION": "23.8.1"}, True, 10, ""),
        ({"JOB_EPOCH_HISTORY": ""}, True, 10, "sees no job end"),
    ],
)
def test_the_knobs_and_what_would_defeat_the_guard(knobs, enforces, percent, says):
    found = knobs_in(Config(ENFORCING | knobs), Config({}))
    assert (found.enforces, found.percent, bool(found.trouble)) == (enforces, percent, bool(says))
    assert says in found.trouble
