"""The guard's questions to the schedd and the collector. Each kind has a budget of time."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from itertools import islice
from typing import Optional

from nodecheck.condor import jobs
from nodecheck.condor.ad_attempts import attempt_in
from nodecheck.condor.ads import Ad
from nodecheck.condor.attempts import JobAttempt, in_its_slot
from nodecheck.condor.job_record import JobRecord
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import Unavailable
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.pool.context import time_in
from nodecheck.pool.guard.budget import Budget
from nodecheck.pool.guard.guard import Sighting
from nodecheck.pool.job_records import JobList, job_records
from nodecheck.pool.nodes import WHOLE_SLOT, Nodes, Selection
from nodecheck.pool.queries import Site, is_on_one_of, literal, slot_ads
from nodecheck.pool.suspects.traits import kind_of

_BRIEF_SECONDS, _LONG_SECONDS = 5, 20
_MOST_OF_AN_OWNER, _MOST_RUNNING = 1000, 30_000
_RUNS = f"JobStatus == {jobs.RUNNING}"


class Hosts(Record):
    names: tuple[str, ...]


class Sightings(Record):
    by_host: dict[str, Sighting]


@probe(deadline=3)
def look_at_hosts(hosts: Hosts) -> Sightings:
    """the collector"""
    wanted = ("Name", "SlotID", "State", "DaemonStartTime", "NodeCheckLastFailureEnd")
    slots = defaultdict(list)
    for ad in slot_ads(Site(), f"{WHOLE_SLOT} && {is_on_one_of('Name', hosts.names)}", wanted):
        slots[ad.text("Name").rpartition("@")[2].lower()].append(ad)
    return Sightings({host: _sighting(ads) for host, ads in slots.items()})


def _sighting(slots: list[Ad]) -> Sighting:
    free = {int(ad.number("SlotID") or 1) for ad in slots if ad.text("State") == "Unclaimed"}
    started = min(ad.number("DaemonStartTime") or 0 for ad in slots)
    repaired = max(started, *(time_in(ad, "LastFailureEnd") for ad in slots))
    return Sighting(tuple(sorted(free)), int(repaired))


def attempts_in(records: Iterable[JobRecord]) -> Iterable[JobAttempt]:
    """Without their words and paths, which take the most memory. `nodecheck try` proves nothing."""
    now = int(time.time())
    for job in records:
        if not job.NodeCheckTry and (one := attempt_in(job, now)):
            seat = in_its_slot(one.seat, (job.RemoteHost or job.LastRemoteHost or "").split("@")[0])
            yield replace(one, seat=seat, clue=one.clue.bare())


class OwnSchedd:
    def __init__(self) -> None:
        self.trouble = ""  # with the last question to the schedd
        self.judging = Budget(0.01, most=1)
        self._siblings, self._trials = Budget(0.007, most=5), Budget(0.004, most=5)
        self._collector = Budget(0.003, most=3)

    def running_of(self, owner: str, clusters: Collection[int]) -> Optional[list[JobAttempt]]:
        which = " || ".join(f"ClusterId == {one}" for one in clusters) or "true"
        constraint = f"Owner == {literal(owner)} && ({which})"
        return self._ask(self._siblings, constraint, _MOST_OF_AN_OWNER, _BRIEF_SECONDS)

    def running_on(self, hosts: Collection[str]) -> Optional[list[JobAttempt]]:
        constraint = is_on_one_of("RemoteHost", hosts)
        return self._ask(self._trials, constraint, _MOST_RUNNING, _BRIEF_SECONDS)

    def all_running(self) -> Optional[list[JobAttempt]]:
        return self._ask(self.judging, "true", _MOST_RUNNING, _LONG_SECONDS)

    def look_at(self, hosts: Collection[str]) -> Optional[Mapping[str, Sighting]]:
        if self._collector.saved <= 0:
            return None
        with self._collector.spending():
            found = gather([Sightings], [Hosts(tuple(hosts))], _BRIEF_SECONDS)[Sightings]
        return found.by_host if isinstance(found, Sightings) else None

    def kinds_of_nodes(self) -> Optional[Mapping[str, str]]:
        found = gather([Nodes], [Selection(wants_builds=True)], _LONG_SECONDS)[Nodes]
        return {one.name: kind_of(one) for one in found.nodes} if isinstance(found, Nodes) else None

    def _ask(
        self, budget: Budget, constraint: str, most: int, seconds: float
    ) -> Optional[list[JobAttempt]]:
        if budget.saved <= 0:
            return None
        give_up = time.monotonic() + seconds
        records = job_records(Site(), JobList.QUEUE, f"{_RUNS} && {constraint}", give_up)
        try:
            with budget.spending(), closing(records):
                running, self.trouble = list(islice(attempts_in(records), most)), ""
                return running
        except (Unavailable, TimeoutError) as error:
            self.trouble = f"it cannot read the queue: {str(error) or 'the schedd did not answer'}"
            return None
