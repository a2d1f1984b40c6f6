"""The attempts that have lately ended, to be had by node and by kind of work."""

from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

from nodecheck.condor.attempts import JobAttempt, Work

_MOST, _OLDEST_SECONDS = 50_000, 86400
_Key = TypeVar("_Key")


class Recent:
    def __init__(self) -> None:
        self.all: deque[JobAttempt] = deque()
        self._by_host: dict[str, deque[JobAttempt]] = defaultdict(deque)
        self._by_work: dict[Work, deque[JobAttempt]] = defaultdict(deque)

    @property
    def hosts(self) -> int:
        return len(self._by_host)

    def add(self, ended: Iterable[JobAttempt], now: float) -> list[JobAttempt]:
        """Gives those that are new: one that ends in a hold is recorded twice."""
        new = []
        for one in ended:
            if not any(map(one.is_told_by, self.on_host(one.seat.node.host, 4))):
                new.append(one)
                self.all.append(one)
                self._by_host[one.seat.node.host].append(one)
                self._by_work[one.work].append(one)
        while len(self.all) > _MOST or (self.all and self.all[0].ended < now - _OLDEST_SECONDS):
            oldest = self.all.popleft()
            _drop_oldest(self._by_host, oldest.seat.node.host)
            _drop_oldest(self._by_work, oldest.work)
        return new

    def on_host(self, host: str, most: int) -> list[JobAttempt]:
        """The newest first, as for the next."""
        return list(islice(reversed(self._by_host.get(host, ())), most))

    def of_work(self, work: Work, most: int) -> list[JobAttempt]:
        return list(islice(reversed(self._by_work.get(work, ())), most))


def _drop_oldest(index: dict[_Key, deque[JobAttempt]], key: _Key) -> None:
    index[key].popleft()
    if not index[key]:
        del index[key]
