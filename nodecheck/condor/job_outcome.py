"""What became of one try of a job. The node and the access point both ask here."""

import re
from enum import Enum
from typing import Optional

from nodecheck.model.record import Record

# A job that lasts this long has got past whatever the node does to start it.
SETTLED_SECONDS = 60
# Jobs that a wrapper drops, with status 0, differ from others only by ending at once.
INSTANT_SECONDS, INSTANTS_IN_A_ROW = 0.2, 3
# A VacateReasonCode says why a job left a node, to be run again. Below 1000, it is a hold code.
# These are somebody's choice: a person's, the job's policy, the schedd's or the startd's.
_CHOSEN_HOLDS = {1, 3, 5, 15, 16, 20, 21, 26, 27, 32, 33, 34, 46, 47}
_CHOSEN = _CHOSEN_HOLDS | {1000, 1001, 1004, 1009, 1010, 1011, *range(1013, 1020), 1022, 1025, 1037}
# An interruption with no cause given; a claim that expired, or was preempted, before the start.
_INNOCENT_ONCE = {1005, 1029, 1030}
VACATED_BY_AN_ERROR, VACATED_REMOVED = 1007, 1023
VACATED_BY_A_GATE = (1006, 1027)  # any refusal, up to 25.0 at least; later, one for no match
_REFUSALS = {1006, *range(1026, 1029), *range(1031, 1037)}  # to activate a claim
_FIRST_VACATE_CODE = 1000
_LEASE_RAN_OUT = "disconnected too long"
NO_STARTER = "Job not found at execution machine"


class JobOutcome(Enum):
    UNDER_WAY = "under-way"
    SUCCEEDED = "succeeded"
    INSTANT = "instant"  # status 0, in no time
    FAILED_QUICKLY = "failed-quickly"  # by its own exit status or a signal
    FAILED = "failed"  # the same, after it had settled
    NOT_STARTED = "not-started"
    LOST = "lost"  # by the node, after its start
    STOPPED = "stopped"  # by somebody's choice: it was removed, held or evicted
    # Only the access point sees these:
    HELD = "held"  # for an error
    REFUSED = "refused"  # by the startd, which may only have been closed or drained
    CUT_OFF = "cut-off"  # its node fell silent


class Blame(Enum):
    NODE = "node"
    ACCOUNT = "account"  # the node's, but perhaps for this owner alone
    LIKELY_NODE = "likely-node"  # the node's, once a second owner's job meets it
    HOOK = "hook"  # a prepare hook's, which may refuse a job on purpose
    UNCLEAR = "unclear"
    JOB = "job"  # or its access point's, or the network's


class Failure(Record):
    blame: Blame
    words: str
    knob: str = ""  # one that the site set, and that the words name or that led to them
    cgroup: str = ""  # in which it could not make the job's
    lacks_a_volume: bool = False  # LVM had no room for the job's


class JobRun(Record):
    began: float
    ended: float = 0  # 0 while it runs, or is on its way
    slot_type: int = 0
    kind: str = "all"
    owner: str = ""  # empty until the history has it
    started: bool = True
    status: Optional[int] = None  # with which it ended by itself; negative for a signal
    seconds: Optional[float] = None  # exactly, once the history has it
    failure: Optional[Failure] = None  # why it did not start
    log: str = ""
    account: str = ""  # that it runs as
    is_docker: bool = False
    ran_out_of_memory: bool = False
    loss: str = ""  # how the node lost it after its start
    host: str = ""  # on the access point

    @property
    def outcome(self) -> JobOutcome:
        if self.failure:
            return JobOutcome.NOT_STARTED
        if self.loss:
            return JobOutcome.LOST
        if self.status is None:
            return JobOutcome.STOPPED if self.ended else JobOutcome.UNDER_WAY
        if not self.status and self.seconds is not None and self.seconds < INSTANT_SECONDS:
            return JobOutcome.INSTANT
        return outcome_of_exit(self.status, self.ended - self.began)

    @property
    def blame(self) -> Blame:
        if self.loss:
            return Blame.LIKELY_NODE
        return self.failure.blame if self.failure else Blame.JOB

    @property
    def words(self) -> str:
        """Why it did not start, or how it was lost."""
        return self.loss or (self.failure.words if self.failure else "")

    @property
    def missing_account(self) -> str:
        found = re.search(r'Uid for "(.+)" not found in passwd file', self.words)
        return found[1] if found else ""

    @property
    def has_failed(self) -> bool:
        return self.outcome in (JobOutcome.FAILED_QUICKLY, JobOutcome.FAILED)

    @property
    def points_at_the_node(self) -> bool:
        return self.blame in (Blame.NODE, Blame.LIKELY_NODE, Blame.ACCOUNT)

    def is_the_nodes_loss(self, node_has_a_fault: bool) -> bool:
        """A known fault takes the blame for what could otherwise be the job's own."""
        is_unclear = self.blame is Blame.UNCLEAR or self.outcome is JobOutcome.FAILED_QUICKLY
        return self.points_at_the_node or (is_unclear and node_has_a_fault)

    def lasted(self, now: float) -> bool:
        return self.started and (self.ended or now) - self.began >= SETTLED_SECONDS

    def got_through(self, now: float) -> bool:
        """Whatever the node does to start a job."""
        return self.status == 0 or self.lasted(now)


def outcome_of_exit(status: int, seconds: float) -> JobOutcome:
    if not status:
        return JobOutcome.SUCCEEDED
    return JobOutcome.FAILED_QUICKLY if seconds < SETTLED_SECONDS else JobOutcome.FAILED


def outcome_of_vacating(code: float, started: bool, words: str) -> JobOutcome:
    """Of a job that left its node without ending. `code` is a hold's or an eviction's."""
    if not is_vacated_by_error(code):
        return JobOutcome.STOPPED
    if code in _REFUSALS:
        return JobOutcome.REFUSED
    if code < _FIRST_VACATE_CODE:
        return JobOutcome.HELD
    if _LEASE_RAN_OUT in words:
        return JobOutcome.CUT_OFF
    return JobOutcome.LOST if started else JobOutcome.NOT_STARTED


def is_vacated_by_choice(code: float) -> bool:
    return code in _CHOSEN or code == VACATED_REMOVED


def is_vacated_by_error(code: float) -> bool:
    """Also of a code that is newer than these lists: nearly all that HTCondor adds are."""
    return code > 0 and not is_vacated_by_choice(code) and code not in _INNOCENT_ONCE
