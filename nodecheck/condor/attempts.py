"""One start of one job on one node, as the access point knows it.

A million are held at once, so they are small, and share the parts that are alike.
"""

import re
from functools import lru_cache
from operator import attrgetter
from typing import Optional

from nodecheck.condor.job_outcome import NO_STARTER, JobOutcome
from nodecheck.model.record import Record, replace
from nodecheck.model.text import one_line

# Where glideins tell their site, best first.
SITE_ATTRIBUTES = ("GLIDEIN_ResourceName", "GLIDEIN_Site")
EVERY_HOST = "*"  # of a site
_MOST_SHARED = 2**17


class ExecutePoint(Record, order=True, cache_hash=True):
    """A glidein's slots come and go, so it is known by its host. Two sites can share a name."""

    host: str
    site: str = ""

    def __str__(self) -> str:
        if self.host == EVERY_HOST:
            return f"the site {self.site}"
        return f"{self.host} at {self.site}" if self.site else self.host


class Seat(Record):
    """Where an attempt ran."""

    node: ExecutePoint
    address: str = ""
    card: str = ""
    is_a_glidein: bool = False
    is_flocked: bool = False  # to a node of another pool
    slot: str = ""  # such as slot1_7. Only the guard asks for it

    @property
    def slot_id(self) -> int:
        number = re.search(r"(\d{1,5})(_\d+)*$", self.slot, re.ASCII)
        return int(number[1]) if number else 1


class Work(Record, cache_hash=True):
    """What like jobs have in common."""

    owner: str
    program: str = ""
    request: str = ""  # a job that asks for more meets other nodes, and other limits


class Clue(Record, gc=False):
    """What may tell why an attempt was lost."""

    status: Optional[int] = None  # with which it ended by itself; negative for a signal
    words: str = ""  # HTCondor's, not yet fit to show
    stderr: str = ""  # a path, as is the next
    stdout: str = ""
    recorded: int = 0  # files that were written later are another attempt's

    @property
    def lacks_a_starter(self) -> bool:
        return NO_STARTER in self.words

    def bare(self) -> "Clue":
        """Only what judging needs, which takes no memory of its own."""
        return _shared_clue(self.status, NO_STARTER if self.lacks_a_starter else "")


NO_CLUE = Clue()


class JobAttempt(Record, gc=False):
    work: Work
    cluster: int
    process: int
    seat: Seat
    began: int  # when its program did, or else when it came to the node
    seconds: int  # so far, if it is under way
    outcome: JobOutcome
    clue: Clue = NO_CLUE

    @property
    def job(self) -> str:
        return f"{self.cluster}.{self.process}"

    @property
    def ended(self) -> int:
        return self.began + self.seconds

    @property
    def has_succeeded(self) -> bool:
        return self.outcome is JobOutcome.SUCCEEDED

    @property
    def key(self) -> tuple[int, int, int]:
        """The same in every record of it."""
        return self.cluster, self.process, self.began

    def is_told_by(self, other: "JobAttempt") -> bool:
        """Whether that is a record of the same attempt, perhaps from before its program began."""
        is_the_job = (self.cluster, self.process) == (other.cluster, other.process)
        return is_the_job and self.began <= other.ended and other.began <= self.ended


def sort_as_submitted(attempts: list[JobAttempt]) -> None:
    for field in ("began", "process", "cluster"):  # one key of three would double the memory
        attempts.sort(key=attrgetter(field))


@lru_cache(_MOST_SHARED)
def seat_at(
    machine: str, site: str = "", address: str = "", card: str = "", is_flocked: bool = False
) -> Seat:
    """`machine` is a slot's name without its first part: a host, or `glidein_12_34@host`."""
    pilot, _, host = machine.rpartition("@")
    node = _node(one_line(host.lower(), 255), one_line(site, 100))
    return Seat(node, address, one_line(card, 200), bool(pilot or site), is_flocked)


@lru_cache(2**14)
def in_its_slot(seat: Seat, slot: str) -> Seat:
    return replace(seat, slot=slot[:40])


_node = lru_cache(_MOST_SHARED)(ExecutePoint)
work_of = lru_cache(_MOST_SHARED)(Work)
_shared_clue = lru_cache(1024)(Clue)
