"""The startd's history: one ad for each job that left, whether or not it started."""

import re
from collections.abc import Iterator

from nodecheck.condor.ads import Ad
from nodecheck.model.kinds import kinds_of
from nodecheck.model.record import Record

_WANTED = """
    Owner MyAddress CompletionDate RemoteWallClockTime StarterExitStatus JobPid JobDuration ExitCode
    RemoteSlotID JobUniverse RequestGPUs WantDocker WantContainer SingularityImage DockerImage
"""
_ATTRIBUTE = rf"\n({'|'.join(_WANTED.split())}|RequestG[pP]us) = (.*)"
_BANNER = "\n*** "


class HistoryEntry(Record):
    began: float
    ended: float
    owner: str
    shadow: str
    slot: int
    kind: str
    started: bool
    exit_code: int  # -1 if it has none
    seconds: float  # that the job's own process ran
    starter_status: int  # as wait() gives it
    docker_image: str = ""

    @property
    def starter_signal(self) -> int:
        """That ended its starter; 0 if none did."""
        return self.starter_status % 128


def ads_in(history: str) -> list[str]:
    """The whole ones, in a part of the file that begins where an ad does."""
    return f"\n{history}".split(_BANNER)[:-1]


def entries_in(history: str) -> Iterator[HistoryEntry]:
    return map(entry_in, ads_in(history))


def entry_in(text: str) -> HistoryEntry:
    ad = Ad({name.lower(): _literal(value) for name, value in re.findall(_ATTRIBUTE, text)})
    ended, exit_code = ad.number("CompletionDate") or 0, ad.number("ExitCode")
    image = ad.text("DockerImage")[:200]
    return HistoryEntry(
        began=ended - (ad.number("RemoteWallClockTime") or 0),
        ended=ended,
        owner=ad.text("Owner")[:64],
        shadow=ad.text("MyAddress"),
        slot=int(ad.number("RemoteSlotID") or 0),
        kind=min(kinds_of(ad) - {"all"}, default="all"),
        # Of a Docker job, that can be the process that only created the container.
        started=ad.has("JobPid") and (not image or exit_code is not None),
        exit_code=-1 if exit_code is None else int(exit_code),
        seconds=ad.number("JobDuration") or 0,
        starter_status=int(ad.number("StarterExitStatus") or 0),
        docker_image=image,
    )


def from_an_ads_start(tail: str) -> str:
    return tail.partition(_BANNER)[2]


def _literal(value: str) -> object:
    if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?([eE]-[0-9]{1,2})?", value):
        return float(value)
    return {"true": True, "false": False, "undefined": None}.get(value, value.strip('"'))
