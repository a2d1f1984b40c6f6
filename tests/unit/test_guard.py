"""What the guard decides, in a small simulated pool that obeys it."""

import pytest
from guarded_pool import GuardedPool, careless_hour

from nodecheck.condor.job_outcome import JobOutcome
from nodecheck.model.record import replace
from nodecheck.pool.guard.exclusions import Ending, within_the_cap
from nodecheck.pool.guard.guard import GuardState
from nodecheck.store import GUARD_STATE

ALICE = {("b", "alice")}


def dies(seconds=1, status=1, owners=None):
    return lambda job: (seconds, status) if not owners or job.owner in owners else None


def black_hole(*owners, fault=None, jobs=300, **shape):
    pool = GuardedPool(faults={"b": fault or dies()}, **shape)
    for owner in owners or ("alice",):
        pool.submit(owner, jobs)
    pool.run(20)
    return pool


def endings(pool):
    return [one.ending for one in pool.guard.state.past]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("owners", [("alice",), ("alice", "bob")])
@pytest.mark.parametrize("seconds", [0, 1])
def test_a_black_hole_is_out_in_ten_seconds_for_six_jobs_a_slot(seed, owners, seconds):
    pool = black_hole(*owners, fault=dies(seconds), seed=seed)
    pool.run(35)
    lost = pool.on("b")
    assert pool.out == {("b", owner) for owner in owners}
    assert len(lost) <= 12
    assert max(one.began for one in lost) <= min(one.ended for one in lost) + 10


@pytest.mark.parametrize(
    "fault",
    [(0, 0), (0, JobOutcome.HELD), (0, JobOutcome.NOT_STARTED), (3, JobOutcome.LOST), (20, -11)],
    ids=str,
)
def test_every_way_of_losing_jobs_puts_it_out(fault):
    pool = black_hole(fault=dies(*fault))
    pool.run(50)
    assert (pool.ever_accused, len(pool.on("b")) <= 16) == ([("b", "alice")], True)


@pytest.mark.parametrize("as_a_dag", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_so_does_a_fault_that_begins_while_every_slot_is_busy(seed, as_a_dag):
    pool = GuardedPool(seed=seed)
    pool.submit("alice", 300, lambda _: (pool.random.uniform(200, 600), 0), as_a_dag=as_a_dag)
    pool.run(700)
    pool.faults["b"], before = dies(), len(pool.on("b"))
    while not pool.out and pool.queues["alice"]:
        pool.run(1)
    assert (pool.out, len(pool.on("b")) - before <= 12) == (ALICE, True)


def test_a_node_that_loses_most_jobs_is_mostly_out_though_some_succeed():
    pool = GuardedPool(faults={"b": lambda job: job.process % 3 and (0, 127)})
    pool.submit("alice", 9000, lambda number: (3 if number % 3 else 1, 0))
    pool.run(1800)
    assert len(pool.on("b")) < len(pool.on("a")) / 4
    spans = sorted((one.closure.since, one.ended) for one in pool.guard.state.past)
    assert all(earlier[1] <= later[0] for earlier, later in zip(spans, spans[1:]))


def test_and_jobs_that_hang():
    pool = GuardedPool(slots_each=4, faults={"b": dies(10**6)})
    pool.submit("alice", 2000, 5)
    pool.run(200)
    assert pool.out == ALICE


def test_each_pause_ends_with_one_job_and_is_longer_than_the_last():
    pool = black_hole(jobs=3000)
    before = len(pool.on("b"))
    pool.run(3 * 3600)
    trials = [one.began for one in pool.on("b")[before - 1 :]]
    pauses = [later - earlier for earlier, later in zip(trials, trials[1:])]
    assert [round(one / 60) for one in pauses] == [1, 2, 7, 20, 60, 60]


def test_a_trial_that_lasts_readmits_it_long_before_it_ends():
    pool = GuardedPool(faults={"b": dies()})
    pool.submit("alice", 100, 86400)
    pool.run(20)
    del pool.faults["b"]
    pool.run(65)
    assert (pool.out, endings(pool)) == (set(), [Ending.JOB_DID_WELL])
    assert len(pool.running_on("b")) == 2


def test_a_dropped_job_is_no_success():
    pool = black_hole(fault=dies(0, 0))
    pool.run(400)
    assert (pool.out, endings(pool)) == (ALICE, [])


def test_a_repair_that_the_node_reports_is_tried_at_once_and_only_once():
    pool = black_hole()
    pool.run(600)
    before, pool.repairs["b"] = len(pool.on("b")), int(pool.now) + 7200  # its clock is ahead
    pool.run(60)
    assert (len(pool.on("b")) - before, pool.out) == (1, ALICE)


def test_with_no_job_to_try_it_an_exclusion_ends_by_itself():
    pool = black_hole(jobs=20)
    pool.queues.clear()
    pool.run(3700)
    assert (pool.out, endings(pool)) == (set(), [Ending.NO_JOB_CAME])


def test_it_ends_too_if_the_queue_can_no_longer_be_read_during_a_trial():
    pool = black_hole()
    del pool.faults["b"]
    while not any(one.awaits_a_job for one in pool.guard.exclusions):
        pool.run(1)
    pool.running_on, pool.slots = lambda _: None, []
    pool.run(3800)
    assert not pool.out


def test_a_trial_by_a_job_that_fails_everywhere_proves_nothing():
    pool = black_hole(jobs=20)
    del pool.faults["b"]
    pool.queues.clear()
    pool.submit("alice", 900, lambda _: (1, 1))
    pool.run(90)
    assert (pool.out, endings(pool)) == (set(), [Ending.JOBS_AT_FAULT])


def test_a_relapse_is_out_for_longer():
    pool = black_hole()
    del pool.faults["b"]
    pool.run(100)
    pool.faults["b"] = dies()
    pool.run(70)
    (again,) = pool.guard.exclusions
    assert (again.closure.strikes, again.closure.until - again.closure.seen > 100) == (2, True)


def test_readmit_ends_it_and_old_losses_alone_do_not_begin_it_again():
    pool = black_hole()
    pool.queues.clear()
    pool.guard.readmit("b", int(pool.now))
    pool.run(60)
    assert (pool.out, endings(pool)) == (set(), [Ending.READMITTED])
    pool.submit("alice", 300)
    pool.run(20)
    pool.guard.readmit("b", int(pool.now) - 70)  # the same order, as a new guard reads it
    assert pool.out == ALICE


@pytest.mark.parametrize("careless", [("alice",), ("alice", "bob"), ("alice", "bob", "dave")])
def test_nothing_that_users_submit_takes_the_node_from_one_whose_jobs_do_well(careless):
    pool = GuardedPool(slots_each=4, faults={"b": dies(owners=careless)})
    pool.submit("carol", 5000, 20)
    for owner in careless:
        pool.submit(owner, 300, 20)
    for _ in range(900):
        pool.run(1)
        assert not pool._exclusion("b", "carol")
    assert {("b", owner) for owner in careless} <= set(pool.ever_accused)


def test_it_takes_three_owners_to_keep_a_newcomer_off():
    assert ("b", "") not in black_hole("alice", "bob", slots_each=4).out
    pool = black_hole("alice", "bob", "dave", slots_each=4)
    pool.submit("erin", 50)
    pool.run(30)
    assert (("b", "") in pool.out, pool.on("b", "erin")) == (True, [])


def test_several_owners_try_it_one_at_a_time_and_a_newcomers_failure_counts_once():
    pool = black_hole("alice", "bob", "dave", slots_each=4, jobs=2000)
    pool.submit("erin", 2000)
    before = len(pool.on("b"))
    pool.run(1800)
    trials = [one.began for one in pool.on("b")[before:]]
    assert min(later - earlier for earlier, later in zip(trials, trials[1:])) >= 60
    pool.faults["b"] = dies(owners=("erin",))
    pool.run(3700)
    assert {("b", ""), ("b", "alice"), ("b", "erin")} & pool.out == {("b", "erin")}


def test_no_more_than_a_share_is_out_and_several_owners_come_first():
    hosts = "abcdefghijklmnopqrst"
    pool = GuardedPool(hosts, faults=dict.fromkeys("bcd", dies(owners=("alice",))))
    pool.submit("alice", 3000)
    pool.run(55)
    assert (len(pool.out), len(pool.guard.exclusions)) == (2, 3)
    (left_in,) = (one for one in pool.guard.exclusions if not one.is_in_force)
    bobs = replace(
        left_in, closure=replace(left_in.closure, scope=replace(left_in.closure.scope, owner="bob"))
    )
    assert left_in.host in within_the_cap([*pool.guard.exclusions, bobs], 2, pool.now)


def test_a_node_that_no_job_wants_makes_room_for_one_that_is_losing_them():
    pool = black_hole(jobs=20)
    pool.queues.clear()
    pool.run(300)
    pool.faults = {"c": dies()}
    pool.submit("bob", 50)
    pool.run(30)
    assert pool.out == {("c", "bob")}


def test_a_slow_node_is_named_and_not_excluded():
    pool = GuardedPool(faults={"b": dies(28, 0)})
    pool.submit("alice", 900, 5)
    pool.run(300)
    assert [(one.node.host, one.trouble.value) for one in pool.guard.suspects] == [("b", "slow")]
    assert not pool.ever_accused


def test_a_guard_that_only_watches_changes_nothing_and_forgets_after_the_repair():
    pool = GuardedPool(faults={"b": dies()})
    pool.guard.enforces = False
    pool.submit("alice", 300)
    pool.run(100)
    assert (pool.out, pool.ever_accused, len(pool.on("b")) > 90) == (set(), [("b", "alice")], True)
    del pool.faults["b"]
    pool.run(20)
    assert endings(pool) == [Ending.JOB_DID_WELL]


def test_a_new_guard_goes_on_from_the_stored_state():
    pool = black_hole()
    pool.run(100)
    state = pool.guard.state
    pool.start_the_guard(GUARD_STATE.decode(GUARD_STATE.encode(state), GuardState)[1])
    pool.run(5)
    assert (pool.guard.state, pool.out) == (state, ALICE)


def test_a_clock_that_is_set_back_leaves_no_node_out_for_longer():
    pool = black_hole()
    pool.queues.clear()
    pool.now -= 30 * 86400
    pool.run(2 * 3600 + 5)
    assert not pool.out


@pytest.mark.parametrize("name", ['b"', "b c", "b;x", "b,x", "b/1"])
def test_a_name_that_could_spoil_the_lists_is_left_out(name):
    pool = GuardedPool(("a", name, "c"), faults={name: dies()})
    pool.submit("alice", 50)
    pool.run(30)
    assert (len(pool.on(name)) > 20, pool.ever_accused) == (True, [])


HARMLESS = {
    "all fail": lambda number: (1, 1),
    "all end at once": lambda number: (0, 0),
    "every third fails": lambda number: (0, 1) if number % 3 == 1 else (20, 0),
    "a stretch of seven": lambda number: (0, 1) if 9 <= number < 16 else (50 + number, 0),
    "a long stretch of short jobs": lambda n: (0, 1) if 9 <= n < 40 else (5 + n % 3, 0),
}


@pytest.mark.parametrize("as_a_dag", [False, True])
@pytest.mark.parametrize("habit", HARMLESS)
def test_jobs_that_fail_by_themselves_exclude_nothing(habit, as_a_dag):
    pool = GuardedPool()
    pool.submit("alice", 60, HARMLESS[habit], as_a_dag=as_a_dag)
    pool.run(900)
    assert (len(pool.ended), pool.ever_accused) == (60, [])


@pytest.mark.parametrize("as_a_dag", [False, True])
def test_nor_does_a_bad_batch_after_a_good_one_that_only_one_node_gets(as_a_dag):
    pool = GuardedPool()
    pool.submit("alice", 30, 10)
    pool.submit("alice", 4, 600)
    pool.run(100)
    pool.submit("alice", 60, lambda _: (1, 1), only_on="b", as_a_dag=as_a_dag)
    pool.run(700)
    assert (len(pool.ended), pool.ever_accused) == (94, [])


@pytest.mark.parametrize("outcome", [JobOutcome.STOPPED, JobOutcome.REFUSED, JobOutcome.LOST])
def test_nor_do_evictions_and_restarts(outcome):
    pool = GuardedPool(slots_each=16)
    pool.submit("alice", 2000, 30)
    for _ in range(5):
        pool.run(100)
        pool.evict("b", outcome)
    pool.run(100)
    assert not pool.ever_accused


def test_nor_does_a_careless_hour():
    pool, _ = careless_hour(seed=0)
    assert (len(pool.ended) > 1000, pool.ever_accused) == (True, [])
