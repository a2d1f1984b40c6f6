"""A seeded pool that gives the judge its attempts. It has the habits that could mislead one.

Slots are handed out a node at a time, jobs start in the order submitted, and a slot keeps its
claim: when its job ends, it takes the same user's next one within seconds.
"""

import heapq
import random
from collections import deque
from dataclasses import dataclass, field
from itertools import count

from nodecheck.condor.attempts import JobAttempt, seat_at, work_of
from nodecheck.condor.job_outcome import JobOutcome, outcome_of_exit
from nodecheck.model.record import replace

DAY, START = 86400, 1_800_000_000
NEGOTIATION, CLAIM_WORKLIFE = 60, 1200
# Each kind of node: how long it takes, against the usual, and its slots.
KINDS = {"new": (0.6, 8), "usual": (1.0, 4), "old": (1.8, 2), "oldest": (3.5, 1)}
HABITS = {
    "careful": 55,  # one job in 500 fails
    "careless": 12,  # 5 to 50 in 100 do, at any time
    "hopeless": 5,  # all do
    "stretch": 6,  # a sweep, with a stretch of bad parameters
    "tail": 4,  # ... that is at its end
    "periodic": 4,  # ... that comes round again and again
    "retried": 4,  # a tenth are bad, and each is tried five times
    "done before": 3,  # a stretch has nothing left to do, and ends at once
    "endless": 3,  # a few never end
    "removed": 4,  # its owner removes it halfway
}


@dataclass
class Node:
    name: str
    kind: str
    slowness: float
    breaks_at: float = DAY * 9
    loses: float = 0


@dataclass
class Batch:
    """A cluster, or as many one-job clusters."""

    owner: str
    first_cluster: int
    is_a_dag: bool
    habit: str
    seconds: float
    spread: float
    is_bad: object
    fails_after: float
    uses_the_server: bool
    removed_at: float
    waiting: deque = field(default_factory=deque)


class SimulatedPool:
    def __init__(self, seed, nodes=10_000, hours=24, broken=0, loses=1.0, is_calm=False):
        """In a calm pool all users are careful, and there is no outage."""
        self.habits = {"careful": 1} if is_calm else HABITS
        self.random, self.end = random.Random(seed), hours * 3600
        kinds = self.random.choices(list(KINDS), (2, 4, 3, 1), k=nodes)
        self.nodes = [
            Node(f"n{number}.test", kind, KINDS[kind][0] * self.random.uniform(0.85, 1.2))
            for number, kind in enumerate(kinds)
        ]
        self.broken = self.random.sample(self.nodes, broken)
        for node in self.broken:
            node.breaks_at, node.loses = self.random.uniform(0.2, 0.5) * self.end, loses
        self.kinds = {node.name: node.kind for node in self.nodes}
        self.free = [node for node in self.nodes for _ in range(KINDS[node.kind][1])]
        self.slots = len(self.free)
        self.attempts, self.queue, self.events, self.order = [], [], [], count()
        self.next_cluster = 1
        # A server that some jobs need is away twice. Once, it also takes the jobs that run.
        starts = [DAY * 9 if is_calm else self.random.uniform(0, self.end) for _ in range(2)]
        self.outages = [(start, start + self.random.uniform(60, 1200)) for start in starts]
        self._run()

    def seen_at(self, time):
        """The attempts, as the schedd would have told them so many seconds into the day."""
        now = START + int(time)
        return [
            one
            if one.ended <= now
            else replace(one, seconds=now - one.began, outcome=JobOutcome.UNDER_WAY)
            for one in self.attempts
            if one.began <= now
        ]

    def _run(self):
        for now in range(0, self.end, NEGOTIATION):
            self._submit(now)
            self._negotiate(now)
            while self.events and self.events[0][0] < now + NEGOTIATION:
                time, _, node, batch, claimed = heapq.heappop(self.events)
                if time - claimed > CLAIM_WORKLIFE or not self._start(node, batch, time, claimed):
                    self.free.append(node)

    def _submit(self, now):
        """Work comes in bursts, so that the pool is by turns full and half idle."""
        is_a_burst = now % 14400 < 7200
        backlog = sum(len(batch.waiting) for batch in self.queue)
        while backlog < (self.slots / 4 if is_a_burst else self.slots / 1000 + 1):
            self.queue.append(batch := self._new_batch(now))
            backlog += len(batch.waiting)

    def _new_batch(self, now):
        draw = self.random
        size = int(min(10 ** draw.uniform(0.7, 3.7), self.slots / 2))
        (habit,) = draw.choices(list(self.habits), self.habits.values())
        seconds = 10 ** draw.uniform(2.3, 4.3)
        batch = Batch(
            owner=f"user{draw.randrange(60)}",
            first_cluster=self.next_cluster,
            is_a_dag=draw.random() < 0.2,
            habit=habit,
            seconds=seconds,
            spread=draw.choice((0.05, 0.3, 0.8)),
            is_bad=self._bad_jobs(habit, size).__contains__,
            fails_after=draw.choice((0, 0, draw.random())),
            uses_the_server=draw.random() < 0.5,
            removed_at=now + seconds * draw.uniform(0.2, 2) if habit == "removed" else DAY * 9,
            waiting=deque((number, 1) for number in range(size)),
        )
        self.next_cluster += size
        return batch

    def _bad_jobs(self, habit, size):
        draw = self.random
        length = draw.randint(1, max(1, min(size // 3, 60)))
        if habit in ("stretch", "done before", "tail"):
            first = size - length if habit == "tail" else draw.randrange(size)
            return range(first, first + length)
        if habit == "periodic":
            period = length * draw.randint(2, 10)
            return {number for number in range(size) if number % period < length}
        shares = {"careless": draw.uniform(0.05, 0.5), "hopeless": 1, "retried": 0.1}
        share = {**shares, "endless": 0.02}.get(habit, 0.002)
        return {number for number in range(size) if draw.random() < share}

    def _negotiate(self, now):
        self.queue = [batch for batch in self.queue if batch.waiting and now < batch.removed_at]
        self.random.shuffle(self.queue)
        rank = {node.name: self.random.random() for node in self.free}
        self.free.sort(key=lambda node: rank[node.name])
        share, time = len(self.free) // max(1, len(self.queue)) + 1, now
        for batch in self.queue:
            for _ in range(share):
                if self.free and self._start(self.free[-1], batch, time, now):
                    self.free.pop()
                    time = min(time + 0.02, now + NEGOTIATION - 1)

    def _start(self, node, batch, time, claimed):
        if not batch.waiting or time >= batch.removed_at:
            return False
        number, tries = batch.waiting.popleft()
        seconds, outcome = self._fate(node, batch, number, time)
        is_retried = batch.habit == "retried" and outcome is not JobOutcome.SUCCEEDED and tries < 5
        if is_retried and seconds < 5:
            batch.waiting.appendleft((number, tries + 1))
        first = batch.first_cluster
        cluster, process = (first + number, 0) if batch.is_a_dag else (first, number)
        work, seat = work_of(batch.owner, f"program{first}"), seat_at(node.name)
        began = START + int(time + self.random.uniform(0, 2))
        self.attempts.append(JobAttempt(work, cluster, process, seat, began, int(seconds), outcome))
        heapq.heappush(self.events, (time + seconds + 2, next(self.order), node, batch, claimed))
        return True

    def _fate(self, node, batch, number, time):
        draw, at_once = self.random, self.random.uniform(0, 2)
        seconds, status = batch.seconds * node.slowness * draw.lognormvariate(0, batch.spread), 0
        if time >= node.breaks_at and draw.random() < node.loses:
            return at_once, JobOutcome.FAILED_QUICKLY
        if batch.uses_the_server and any(start <= time < end for start, end in self.outages):
            return at_once, JobOutcome.FAILED_QUICKLY
        if batch.is_bad(number):
            if batch.habit == "endless":
                return DAY / 2, JobOutcome.STOPPED
            seconds, status = at_once + seconds * batch.fails_after, batch.habit != "done before"
        if batch.uses_the_server and time < self.outages[0][0] < time + seconds:
            seconds, status = self.outages[0][0] - time + draw.uniform(0, 30), 1
        preempted = draw.expovariate(1 / (10_000 if node.kind == "oldest" else 200_000))
        if (stopped := min(preempted, batch.removed_at - time)) < seconds:
            return stopped, JobOutcome.STOPPED
        return seconds, outcome_of_exit(status, seconds)
