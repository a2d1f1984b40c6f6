"""A small simulated pool with the guard in it: what the guard decides changes where jobs go.

It keeps to what real schedds were seen to do. A claim takes its owner's next job at once, a slot
starts a job a second at most, the negotiator comes now and then, and times are whole seconds.
"""

import random
from collections import deque
from dataclasses import dataclass, field

from nodecheck.condor.attempts import Clue, JobAttempt, in_its_slot, seat_at, work_of
from nodecheck.condor.job_outcome import JobOutcome, outcome_of_exit
from nodecheck.pool.guard.budget import Budget
from nodecheck.pool.guard.exclusions import governing
from nodecheck.pool.guard.guard import Guard, GuardState, Sighting

START, TICK = 1_800_000_000, 0.25


@dataclass
class Job:
    owner: str
    cluster: int
    process: int
    fate: object  # given the host, its seconds and its exit status or outcome
    only_on: str = ""


@dataclass
class Slot:
    host: str
    number: int
    claimed_by: str = ""
    job: Job = None
    began: float = 0
    ends: float = 0
    free_at: float = 0
    status: object = 0


@dataclass
class GuardedPool:
    hosts: str = "abc"
    slots_each: int = 2
    seed: int = 0
    negotiates_each: int = 3
    faults: dict = field(default_factory=dict)  # by host: given a job, its fate or None
    repairs: dict = field(default_factory=dict)  # by host: when its own nodecheck saw one

    def __post_init__(self):
        self.random, self.now = random.Random(self.seed), float(START)
        self.slots = [Slot(host, n + 1) for host in self.hosts for n in range(self.slots_each)]
        self.queues, self.ended, self.clusters = {}, [], 0
        self.judging = Budget(1, 1e9)
        self.start_the_guard(GuardState())

    def start_the_guard(self, state):
        self.guard = Guard(self, state)
        self.guard.enforces = True

    def submit(self, owner, jobs, fate=60, only_on="", as_a_dag=False):
        """`fate` is the seconds that each takes, or gives those and a status for a job's number."""
        for number in range(jobs):
            self.clusters += as_a_dag or not number
            own = fate(number) if callable(fate) else (fate, 0)
            job = Job(owner, self.clusters, 0 if as_a_dag else number, own, only_on)
            self.queues.setdefault(owner, deque()).append(job)

    def run(self, seconds):
        for _ in range(int(seconds / TICK)):
            self.now += TICK
            before = len(self.ended)
            for slot in self.slots:
                self._tend(slot)
            if self.now % self.negotiates_each == 0:
                self._negotiate()
            self.guard.step(self.ended[before:], self.now)

    def evict(self, host, outcome=JobOutcome.STOPPED):
        for slot in self.slots:
            if slot.host == host and slot.job:
                slot.ends, slot.status = self.now, outcome

    @property
    def out(self):
        return {(one.host, one.owner) for one in self.guard.exclusions if one.is_in_force}

    @property
    def ever_accused(self):
        state = self.guard.state
        return [(one.host, one.owner) for one in (*state.past, *state.exclusions)]

    def on(self, host, owner=""):
        """The attempts there, ended or not."""
        attempts = (*self.ended, *self.all_running())
        return [a for a in attempts if a.seat.node.host == host and owner in ("", a.work.owner)]

    def running_of(self, owner, clusters):
        return [one for one in self.all_running() if one.work.owner == owner]

    def running_on(self, hosts):
        return [one for one in self.all_running() if one.seat.node.host in hosts]

    def all_running(self):
        running = (slot for slot in self.slots if slot.job and slot.began <= self.now)
        return [self._attempt(slot, JobOutcome.UNDER_WAY) for slot in running]

    def look_at(self, hosts):
        def free(host):
            return tuple(s.number for s in self.slots if s.host == host and not s.claimed_by)

        return {host: Sighting(free(host), self.repairs.get(host, 0)) for host in hosts}

    def kinds_of_nodes(self):
        return dict.fromkeys(self.hosts, "alike")

    def _attempt(self, slot, outcome):
        job, seat = slot.job, in_its_slot(seat_at(slot.host), f"slot{slot.number}")
        seconds = max(0, int(self.now) - int(slot.began))
        clue = Clue(slot.status if isinstance(slot.status, int) else None)
        where = job.cluster, job.process, seat, int(slot.began)
        return JobAttempt(work_of(job.owner, "job"), *where, seconds, outcome, clue)

    def _tend(self, slot):
        if slot.job and self.now >= slot.ends:
            outcome = slot.status
            if isinstance(outcome, int):
                outcome = outcome_of_exit(outcome, slot.ends - slot.began)
            else:
                slot.claimed_by = ""
            self.ended.append(self._attempt(slot, outcome))
            if not slot.claimed_by and outcome is not JobOutcome.HELD:
                self.queues[slot.job.owner].appendleft(slot.job)
            slot.job = None
        if (owner := slot.claimed_by) and not slot.job:
            goes_on = not self._exclusion(slot.host, owner) and self._start(slot, owner)
            slot.claimed_by = owner if goes_on else ""

    def _negotiate(self):
        free = [slot for slot in self.slots if not slot.claimed_by]
        order = self.random.sample(self.hosts, len(self.hosts))
        for slot in sorted(free, key=lambda slot: order.index(slot.host)):
            claims = [one.claimed_by for one in self.slots]
            for owner in sorted(self.queues, key=claims.count):
                out = self._exclusion(slot.host, owner)
                may_come = not out or (out.admits_a_job and out.slot == slot.number)
                if may_come and self._start(slot, owner):
                    slot.claimed_by = owner
                    break

    def _exclusion(self, host, owner):
        own = (one for one in self.guard.exclusions if one.host == host and one.is_in_force)
        return governing(own, owner)

    def _start(self, slot, owner):
        queue = self.queues.get(owner, ())
        if not (job := next((one for one in queue if one.only_on in ("", slot.host)), None)):
            return False
        queue.remove(job)
        fault = self.faults.get(slot.host)
        seconds, slot.status = (fault and fault(job)) or job.fate
        slot.job, slot.began = job, self.now + self.random.uniform(0.5, 1)
        slot.ends = slot.began + seconds
        return True


def careless_work(pool, owner):
    """Submits one batch, of a habit drawn at random. Gives the habit's name."""
    draw = pool.random
    size, seconds, dies_in = (
        draw.randint(8, 40),
        draw.choice((4, 10, 60)),
        draw.choice((0, 0, 1, 3)),
    )
    first, length, share = draw.randrange(size), draw.randint(1, 12), draw.uniform(0.05, 0.6)
    habits = {
        "careful": lambda _: False,
        "hopeless": lambda _: True,
        "careless": lambda _: draw.random() < share,
        "periodic": lambda number: number % (length + 1) == first % (length + 1),
        "a stretch": lambda number: first <= number < first + length,
        "pinned": lambda _: True,
    }
    habit = draw.choice(list(habits))

    def fate(number):
        return (dies_in, 1) if habits[habit](number) else (seconds * draw.uniform(0.8, 1.3), 0)

    only_on = draw.choice(pool.hosts) if habit == "pinned" else ""
    pool.submit(owner, size, fate, only_on, as_a_dag=draw.random() < 0.15)
    return habit


def careless_hour(seed, hosts="abc", slots_each=2):
    """On healthy nodes, with evictions and restarts. Gives the pool, and each cluster's habit."""
    pool, habits = GuardedPool(hosts, slots_each, seed), {}
    for _ in range(360):
        for owner in ("alice", "bob", "carol"):
            if not pool.queues.get(owner) and pool.random.random() < 0.3:
                first, habit = pool.clusters + 1, careless_work(pool, owner)
                habits |= dict.fromkeys(range(first, pool.clusters + 1), habit)
        if pool.random.random() < 0.1:
            outcome = pool.random.choice((JobOutcome.STOPPED, JobOutcome.LOST, JobOutcome.REFUSED))
            pool.evict(pool.random.choice(hosts), outcome)
        pool.run(10)
    return pool, habits
