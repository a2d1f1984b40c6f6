"""What an admin has closed or silenced. These fields are stored: add, and never rename."""

from collections.abc import Mapping
from typing import Optional

from nodecheck.model.closure import Closure, Reopens, Scope, Source
from nodecheck.model.record import Record, replace
from nodecheck.model.text import moment

MOST_REASON, MOST_NAME, MOST_SILENCES = 200, 40, 100
CLOSED_BY = "maintenance"  # stands where a check's id would
_NO_ADMIN = "nodecheck"


class Notice(Record):
    reason: str
    by: str
    since: int
    until: int = 0  # 0: until it is lifted
    allows: tuple[str, ...] = ()  # of a closure: the owners whose jobs may still come

    def holds_at(self, time: float) -> bool:
        return not self.until or time < self.until

    @property
    def words(self) -> str:
        """To follow "closed" or "silenced"."""
        until = f" until {moment(self.until)}" if self.until else ""
        but = f", but for the jobs of {', '.join(self.allows)}" if self.allows else ""
        return f"by {self.by}{until}{but}: {self.reason}"

    def closure(self) -> Closure:
        closure = Closure(Scope("all"), CLOSED_BY, "closed", self.reason, self.since, Source.ADMIN)
        return replace(closure, reopens=Reopens.BY_HAND, until=self.until)


class Maintenance(Record, rename={"disk_error": "flaw"}):
    closed: Optional[Notice] = None
    silenced: Mapping[str, Notice] = {}  # by check id
    disk_error: str = ""  # why the record could not be read

    @classmethod
    def in_place_of_a_lost_closure(cls, why: str) -> "Maintenance":
        return cls(Notice("the record of maintenance cannot be read", _NO_ADMIN, 0), disk_error=why)

    @property
    def is_a_lost_closure(self) -> bool:
        return bool(self.closed and self.closed.by == _NO_ADMIN and not self.closed.since)

    def at(self, time: float) -> "Maintenance":
        """Without what has run out."""
        return Maintenance(
            self.closed if self.closed and self.closed.holds_at(time) else None,
            {id_: one for id_, one in sorted(self.silenced.items()) if one.holds_at(time)},
        )

    @property
    def next_end(self) -> int:
        """0 if nothing ends by itself."""
        notices = (self.closed, *self.silenced.values())
        return min((one.until for one in notices if one and one.until), default=0)


class OrderResult(Record):
    sentences: list[str]
    is_done: bool  # it is on disk, and the startd, if one runs, was seen to have it
