"""What became of an admin's order."""

from nodecheck.model.record import Record


class OrderResult(Record):
    sentences: list[str]
    is_done: bool  # it is on disk, and the startd, if one runs, was seen to have it
