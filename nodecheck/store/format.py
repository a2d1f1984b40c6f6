"""A record as JSON with a version, and how one of an earlier version is brought up to date."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec

from nodecheck.model import wire
from nodecheck.model.record import Record
from nodecheck.system.private import read_private

RUN_FOLDER, DISK_FOLDER = "/run/nodecheck", "/var/lib/nodecheck"  # root's
Value = TypeVar("Value", bound=Record)
Plain = dict[str, Any]


class _Stamp(Record):
    format: int
    saved: float = 0


class Format(Record):
    name: str
    version: int
    upgrades: Mapping[int, Callable[[Plain], Plain]] = {}  # each from that version to the next

    @property
    def file(self) -> str:
        return f"{self.name}.json"

    def encode(self, value: object) -> bytes:
        stamp = {"format": self.version, "saved": time.time()}
        return wire.encode(stamp | msgspec.to_builtins(value))

    def read_file(self, folder: str, owner: int, kind: type[Value]) -> tuple[float, Value]:
        """Raises OSError, or as `decode` does."""
        return self.decode(read_private(folder, self.file, owner), kind)

    def decode(self, data: bytes, kind: type[Value]) -> tuple[float, Value]:
        """When it was saved, and what. Raises ValueError if it is damaged or of a later version."""
        plain = wire.decode(Plain, data)
        stamp = wire.convert(_Stamp, plain)
        version = stamp.format
        while version in self.upgrades:
            plain, version = self.upgrades[version](plain), version + 1
        if version != self.version:
            raise ValueError(f"it has format {stamp.format}")
        return stamp.saved, wire.convert(kind, plain)
