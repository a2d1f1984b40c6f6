"""Frozen data with named fields. Every fact is a record, and so is most of the model."""

from typing import TYPE_CHECKING

import msgspec

__all__ = ["Record", "replace"]

if TYPE_CHECKING:  # the same, in the words by which mypy checks the names of fields
    from dataclasses import replace

    from typing_extensions import dataclass_transform

    @dataclass_transform(frozen_default=True)
    class Record(msgspec.Struct, frozen=True): ...

else:
    from msgspec.structs import replace

    class Record(msgspec.Struct, frozen=True): ...
