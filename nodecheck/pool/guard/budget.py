"""Keeps the guard cheap on any schedd: the dearer a thing, the less often it is done."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    """A share of the time. What is not spent is saved, up to `most` seconds."""

    def __init__(self, share: float, most: float) -> None:
        self._share, self._most = share, most
        self._saved, self._counted = most, time.monotonic()

    @property
    def saved(self) -> float:
        now = time.monotonic()
        self._saved = min(self._most, self._saved + (now - self._counted) * self._share)
        self._counted = now
        return self._saved

    def spend(self, seconds: float) -> None:
        self._saved -= seconds

    @contextmanager
    def spending(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            self.spend(time.monotonic() - began)
