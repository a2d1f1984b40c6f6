"""The judge, on attempts that are laid out by hand, and in a small simulated pool."""

import random
from itertools import combinations, count, cycle

import pytest
from bench_suspects import attempts_until_found, false_suspects
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated_pool import SimulatedPool

from nodecheck.condor.attempts import Clue, JobAttempt, Work, seat_at
from nodecheck.condor.job_outcome import NO_STARTER, JobOutcome
from nodecheck.model.record import replace
from nodecheck.pool.outliers import judge
from nodecheck.pool.outliers.chance import Count, chance_of
from nodecheck.pool.suspects.reading import ClueBudget
from samples import NOW

# How an attempt ends, and after how many seconds.
FATES = {
    "+": (JobOutcome.SUCCEEDED, 100),
    "-": (JobOutcome.FAILED_QUICKLY, 1),
    "f": (JobOutcome.FAILED, 90),
    "h": (JobOutcome.HELD, 1),
    "n": (JobOutcome.NOT_STARTED, 0),
    "x": (JobOutcome.REFUSED, 0),
    "l": (JobOutcome.LOST, 3),
    "c": (JobOutcome.CUT_OFF, 500),
    "0": (JobOutcome.SUCCEEDED, 0),
    "2": (JobOutcome.SUCCEEDED, 250),
    "4": (JobOutcome.SUCCEEDED, 400),
    "9": (JobOutcome.SUCCEEDED, 1200),
    "r": (JobOutcome.UNDER_WAY, 30),
    "b": (JobOutcome.UNDER_WAY, 2),
    "w": (JobOutcome.UNDER_WAY, 1500),
    "s": (JobOutcome.STOPPED, 5),
}


def cluster(jobs, number=1, owner="alice", at=0, as_a_dag=False, program="run"):
    """`jobs` is a word for each, in the order submitted: its node's name, then its fate."""
    return [
        JobAttempt(
            Work(owner, program),
            *((number + index, 0) if as_a_dag else (number, index)),
            seat_at(word[:-1]),
            NOW + at + index,
            FATES[word[-1]][1],
            FATES[word[-1]][0],
            Clue(1 if word[-1] in "-f" else None),
        )
        for index, word in enumerate(jobs.split())
    ]


def named(*clusters, kinds=None):
    kinds = {host.lower(): kind for host, kind in (kinds or {}).items()}
    found = judge([one for jobs in clusters for one in jobs], kinds)
    return {one.node.host.upper(): one.trouble.value for one in found.suspects}


def in_turn(nodes, rounds=1, fate="+"):
    return "".join(f"{node}{fate} " for node in nodes) * rounds


CROWD = [f"n{number}" for number in range(200)]
A_LOSES = {"A": "loses-jobs"}


@pytest.mark.parametrize("fate", "-fhnxl0")
@pytest.mark.parametrize("as_a_dag", [False, True])
def test_every_way_of_losing_a_job_counts(fate, as_a_dag):
    jobs = cluster(f"B+ A{fate} C+ " * 6, as_a_dag=as_a_dag)
    assert named([replace(one, began=one.began * 2 - NOW + 99 * one.process) for one in jobs]) == (
        A_LOSES
    )


@pytest.mark.parametrize(
    "jobs",
    [
        "A- A- Br Br Cr Cr " + "A- " * 8,
        "Br Br Cr Cr " + "A- " * 10,
        "Br Br Cr Cr " + "A0 " * 10,
        "Aw Aw " + "B+ C+ " * 14,
        "Ah Ah " + "B+ C+ " * 14,
        "A- B+ A+ C+ " * 12,
        "A+ B+ C+ " * 300 + "A- B+ A- C+ " * 3,
        "A- B+ C+ A- B- C+ A- B+ C+ A- B+ C- " * 4,
    ],
    ids=["first", "last", "instant", "hung", "held", "half", "lately", "careless"],
)
def test_it_finds_one_node_of_three(jobs):
    assert named(cluster(jobs)) == A_LOSES


@pytest.mark.parametrize(
    "clusters",
    [
        pytest.param([cluster("A- A- A- B- C- " * 20)], id="they fail everywhere"),
        pytest.param([cluster("A- " * 30), cluster("B+ C+ " * 20, 2)], id="they ran only there"),
        pytest.param([cluster("Bb Bb Cb Cb " + "A- " * 20)], id="the others have only begun"),
        pytest.param([cluster("Br Br Cr Cr " + "Af " * 20)], id="the others may yet fail"),
        pytest.param([cluster("As As B+ C+ " * 20)], id="they are preempted"),
        pytest.param([cluster("A+ B+ C+ " * 5 + "A- " * 15 + "A+ B+ C+")], id="a bad stretch"),
        pytest.param([cluster("A+ B+ C+ " * 5 + "A- " * 15)], id="a bad tail"),
        pytest.param([cluster(in_turn(CROWD) + "A- B- " * 30)], id="a tail on new nodes"),
        pytest.param([cluster("A+ B+ C+ " * 5 + "A0 " * 15 + "A+ B+ C+")], id="done before"),
        pytest.param([cluster("A2 B+ C+ " * 30)], id="an older node"),
        pytest.param([cluster("A9 B+ C+ " * 3 + "Aw")], id="a much older one"),
        pytest.param([cluster("A- A+ A+ A+ " * 60 + "B- B+ C+ C+ " * 3)], id="it takes more"),
        pytest.param([cluster(in_turn(CROWD, 8, "-") + "A+ " * 8)], id="they need a rare node"),
        pytest.param([cluster("Ac Bc Cc " * 8)], id="the access point is cut off"),
        pytest.param(
            [cluster("A- " * 20, 1, as_a_dag=True), cluster("B+ C+ " * 9, 50, "bob", 0, True)],
            id="another owner's program",
        ),
    ],
)
def test_it_blames_no_healthy_node(clusters):
    assert named(*clusters, kinds={"A": "old"}) == {}


def test_an_outage_does_not_blame_the_nodes_that_had_free_slots():
    before = [cluster(in_turn(["A", "B", *CROWD]), n, f"u{n}") for n in range(1, 21)]
    during = [
        replace(one, process=one.process + 500)
        for n in range(1, 21)
        for one in cluster("AB"[n % 2] + "- " + f"{'AB'[n % 2]}- " * 9, n, f"u{n}", 900 + 10 * n)
    ]
    assert named(*before, during) == {}


def test_an_outage_does_not_blame_the_node_that_had_just_joined():
    jobs = cluster(in_turn(CROWD, 3) + "Af n1+ " * 9 + in_turn(CROWD[:9], 1, "f"))
    struck = [
        replace(one, seconds=NOW + 999 - one.began) if one.clue.status else one for one in jobs
    ]
    assert named(struck) == {}


def test_a_job_that_is_tried_again_counts_once_unless_it_then_does_well():
    others = cluster("A+ " + "B+ C+ " * 9, at=50)[1:]
    tries = [replace(one, process=0) for one in cluster("A- " * 20)]
    assert named(others, tries) == {}
    assert named(others, tries, [replace(others[0], process=0, began=NOW + 99)]) == A_LOSES


def test_a_closed_node_is_not_blamed_for_refusing_the_claims_that_it_had():
    assert named(cluster("A+ " * 20 + "B+ C+ " * 40 + "Ax B+ " * 20)) == {}


def test_a_bad_stretch_is_not_split_by_failures_that_seem_to_take_a_second():
    jobs = cluster("B+ " * 14 + "B- B- B- B- A- B- A- B- A- B- " + "B+ " * 10)
    seconds = {one: 4 if one.has_succeeded else int(one.seat.node.host == "b") for one in jobs}
    assert named([replace(one, seconds=seconds[one]) for one in jobs]) == {}


def test_dropped_jobs_that_span_a_tick_of_the_clock_do_not_count_for_their_node():
    jobs = cluster("B+ C+ A0 A0 A0 " * 6)
    seconds = cycle((4, 4, 0, 1, 1))
    assert named([replace(one, seconds=next(seconds)) for one in jobs]) == A_LOSES


def without_their_starters(jobs, seconds):
    gone = {"clue": Clue(words=NO_STARTER), "seconds": seconds}
    return [replace(one, **gone) if one.outcome is JobOutcome.NOT_STARTED else one for one in jobs]


def test_a_fast_drain_that_meets_jobs_on_their_way_is_no_fault_of_the_node():
    jobs = cluster("A+ B+ C+ " * 20 + "An B+ C+ " * 6)
    drained = without_their_starters(jobs, seconds=20)
    assert named(drained) == {}
    assert named(list(map(ClueBudget().trimmed, drained))) == {}  # as read from a schedd


def test_starters_that_go_on_dying_before_the_start_are():
    jobs = cluster("A+ B+ C+ " * 20 + "An B+ C+ " * 6)
    assert named(without_their_starters(jobs, seconds=1)) == A_LOSES


def test_where_most_nodes_hang_the_one_that_works_is_not_called_too_quick():
    jobs = cluster("Aw Aw Bw Bw " + "C+ " * 30)
    assert "C" not in named([replace(one, seconds=5) if one.process > 3 else one for one in jobs])


@pytest.mark.parametrize("others", [2, 30])
def test_a_node_that_drops_long_jobs_makes_no_other_look_slow(others):
    assert named(cluster(in_turn(CROWD[:others], 4, "w") + "A0 " * 40)) == A_LOSES


def test_jobs_that_often_fail_in_the_end_can_still_die_at_once_on_one_node():
    assert named(cluster("Bf B+ Cf C+ Df Df " * 2 + "A- " * 40)) == A_LOSES
    assert named(cluster("A- Bf Cf " * 8)) == A_LOSES


def test_small_clusters_that_each_meet_one_node_are_compared_one_draw_each():
    def clusters(nodes):
        fates = {"A": "A- ", "B": "B+ ", "C": "C+ "}
        return [cluster(fates[node] * 4, n, at=9 * n) for n, node in enumerate(nodes, 1)]

    assert named(*clusters("ABC" * 6)) == A_LOSES
    assert named(*clusters("A" + "BC" * 6)) == {}
    spread = [cluster("B+ B+ C+", n, at=9 * n) for n in range(7, 19)]
    assert named(*clusters("A" * 6), *spread) == A_LOSES


def test_a_sweep_of_lengths_that_fills_one_node_is_no_slow_node():
    assert named(cluster("A9 " * 16 + in_turn(CROWD[:30], 16))) == {}


def test_a_site_whose_hosts_each_lose_one_job_is_named_as_a_whole():
    jobs = cluster(" ".join(f"n{n}{'-+++'[n % 4]}" for n in range(80)))
    seated = [replace(a, seat=seat_at(a.seat.node.host, "WXYZ"[a.process % 4])) for a in jobs]
    assert [str(one.node) for one in judge(seated).suspects] == ["the site W"]


def test_a_suspect_is_not_charged_with_jobs_that_fail_everywhere():
    (suspect,) = judge(cluster("A- B+ C+ " * 6) + cluster("A- B- C- " * 6, 2, at=5)).suspects
    assert {one.attempt.cluster for one in suspect.lost} == {1}


def test_bad_nodes_do_not_hide_each_other():
    holes = in_turn("ABCDE", 20, "-")
    assert named(cluster(f"{holes}n1+ n2+ {holes}n3+ n4+ {in_turn(CROWD[:20])}")).keys() == {
        *"ABCDE"
    }


@pytest.mark.parametrize("nodes", [3, 200, 10_000])
def test_six_attempts_are_enough_at_any_size(nodes):
    crowd = in_turn([f"n{number}" for number in range(nodes)], 4 if nodes < 9 else 1)
    assert named(cluster(crowd + "A- " * 6)) == A_LOSES


def test_one_owners_fault_is_found_among_anothers_successes_and_told_as_hers():
    jobs = cluster("A- B+ C+ " * 6, at=300) + cluster("A+ A+ B+ A- B- C+ " * 200, 2, "bob")
    (suspect,) = judge(jobs).suspects
    assert (suspect.owners, suspect.tried, suspect.elsewhere) == ({"alice": 6}, 6, Count(0, 12))


@pytest.mark.parametrize(("after", "goes_on"), [("", True), ("A+ B+", False)])
def test_it_says_since_when_and_whether_it_goes_on(after, goes_on):
    (suspect,) = judge(cluster("A+ B+ C+ " * 50 + "A- B+ C+ " * 8 + after)).suspects
    assert (suspect.since, suspect.losses, suspect.tried) == (NOW + 150, 8, 8)
    assert suspect.goes_on is goes_on


def test_one_success_does_not_end_a_fault_that_takes_half():
    (suspect,) = judge(cluster("A+ B+ A- C+ " * 15 + "A+")).suspects
    assert (suspect.losses, suspect.tried, suspect.goes_on) == (15, 31, True)


@pytest.mark.parametrize(
    ("fate", "kinds", "is_slow"),
    [
        ("4", "aaa", True),
        ("2", "aaa", False),
        ("9", "baa", False),
        ("4", "", False),
        ("9", "", True),
    ],
)
def test_a_node_is_slow_only_against_its_own_kind(fate, kinds, is_slow):
    found = named(cluster(f"A{fate} B+ C+ " * 8), kinds=dict(zip("ABC", kinds)))
    assert found == ({"A": "slow"} if is_slow else {})


def test_a_node_that_vanished_is_named_unless_it_is_a_glidein_or_is_back():
    assert named(cluster("Ac Ac Br Cr")) == {"A": "vanished"}
    assert named(cluster("Ac Ac Br Cr"), cluster("Ar", 2, at=900)) == {}
    assert named(cluster("glidein_1@Ac " * 30 + in_turn(CROWD))) == {}


def test_one_bad_card_is_named():
    jobs = cluster("A- A+ B+ C+ " * 12)
    seated = [
        replace(one, seat=seat_at(one.seat.node.host, card=f"GPU-{one.process % 4}"))
        for one in jobs
    ]
    assert [one.card for one in judge(seated).suspects] == ["GPU-0"]


def test_two_sites_may_use_one_name():
    jobs = cluster("n1- n1+ " * 9)
    seated = [replace(one, seat=seat_at("n1", "XY"[one.process % 2])) for one in jobs]
    assert [str(one.node) for one in judge(seated).suspects] == ["n1 at X"]


@pytest.mark.parametrize(
    ("jobs", "is_enough"),
    [
        ("", False),
        ("A- B+", False),
        ("A- " * 50, False),
        ("A+ B+ " * 5, True),
        ("A- B- " * 5, True),
    ],
)
def test_it_knows_when_there_is_too_little(jobs, is_enough):
    assert judge(cluster(jobs)).is_conclusive is is_enough


def test_a_bad_tail_on_one_node_is_left_open():
    (lost,) = judge(cluster("A+ B+ C+ " * 5 + "A- " * 15)).unsettled
    assert (lost[0].node.host, len(lost)) == ("a", 15)


def test_the_order_of_the_attempts_does_not_matter():
    jobs = cluster("A- B+ A+ C+ " * 12)
    assert judge(random.Random(1).sample(jobs, len(jobs))) == judge(jobs)


WORDS = st.tuples(st.sampled_from("ABCD"), st.sampled_from(sorted(FATES)), st.integers(1, 12))


@settings(max_examples=300)
@given(st.lists(st.tuples(st.lists(WORDS, max_size=12), st.booleans()), max_size=3), st.booleans())
def test_whatever_the_jobs_did_a_suspect_has_evidence(layouts, has_sites):
    jobs = [
        replace(one, seat=seat_at(one.seat.node.host, "XY"[one.seat.node.host in "ab"] * has_sites))
        for number, (words, as_a_dag) in enumerate(layouts, 1)
        for one in cluster(
            "".join(f"{n}{f} " * k for n, f, k in words),
            200 * number,
            f"u{number % 2}",
            0,
            as_a_dag,
        )
    ]
    assert all(0 < one.losses <= one.tried and one.since for one in judge(jobs).suspects)


def test_the_chance_is_that_of_dealing_the_losses_out():
    pairs = [(Count(2, 3), Count(1, 4)), (Count(1, 2), Count(2, 3))]
    deals = [
        [
            sum(seat < here.tried for seat in deal)
            for deal in combinations(seats, here.lost + rest.lost)
        ]
        for here, rest in pairs
        for seats in [range(here.tried + rest.tried)]
    ]
    sums = [first + second for first in deals[0] for second in deals[1]]
    assert chance_of(pairs) == pytest.approx(sum(total >= 3 for total in sums) / len(sums))


@pytest.mark.parametrize(("nodes", "stated"), [(3, 0.05), (30, 0.01)])
def test_false_alarms_stay_within_the_stated_rate(nodes, stated):
    draw, runs = random.Random(nodes), 400

    def careless():
        share = draw.uniform(0.05, 0.6)
        fates = ("-" if draw.random() < share else "+" for _ in count())
        return " ".join(f"n{draw.randrange(nodes)}{next(fates)}" for _ in range(12 * nodes))

    assert sum(bool(named(cluster(careless()))) for _ in range(runs)) <= stated * runs


def test_a_small_simulated_pool():
    assert sum(suspects for _, suspects in false_suspects(days=6, nodes=200)) == 0
    pool = SimulatedPool(1, nodes=500, hours=6, broken=4, is_calm=True)
    assert set(attempts_until_found(pool, [6])) == {6}


def test_a_dropped_job_that_seems_to_take_a_second_is_no_repair():
    *jobs, last = cluster("A0 B+ C+ " * 8 + "A0")
    jobs = [replace(one, seconds=min(one.seconds, 4)) for one in jobs]
    (suspect,) = judge([*jobs, replace(last, seconds=1)]).suspects
    assert (suspect.goes_on, suspect.losses) == (True, 8)
