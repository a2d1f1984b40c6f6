"""The schedd's record of each attempt, JOB_EPOCH_HISTORY, as it is in the file."""

import re
from typing import Union

from nodecheck.condor.ads import Ad
from nodecheck.condor.job_record import ATTRIBUTES, JobRecord, record_of

_BANNER = re.compile(rb"\n\*\*\* (\w+)[^\n]*(?=\n)")
# Before 23.9 a banner names no kind. Other kinds tell of a start or of a transfer.
_OF_AN_ATTEMPT = (b"EPOCH", b"ProcId", b"ClusterId")
_WANTED = {name.lower().encode() for name in ATTRIBUTES}
_LONGEST_AD = 4 * 1024 * 1024


def records_so_far(text: bytes) -> tuple[list[JobRecord], bytes]:
    """The whole records in `text`, and what is left: the beginning of the next."""
    *parts, rest = _BANNER.split(text)
    ads = (ad for ad, kind in zip(parts[::2], parts[1::2]) if kind in _OF_AN_ATTEMPT)
    return [record_of(_ad(one)) for one in ads], rest[-_LONGEST_AD:]


def _ad(text: bytes) -> Ad:
    lines = (line.partition(b" = ") for line in text.split(b"\n"))
    wanted = ((name, value) for name, _, value in lines if name.lower() in _WANTED)
    return Ad({name.decode().lower(): _value(value) for name, value in wanted})


def _value(source: bytes) -> Union[str, float, bool, None]:
    """None for an expression."""
    if source.startswith(b'"') and source.endswith(b'"'):
        return source[1:-1].replace(b'\\"', b'"').decode(errors="replace")
    try:
        return float(source)
    except ValueError:
        return {b"true": True, b"false": False}.get(source)
