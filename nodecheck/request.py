"""What a run was asked to do. Probes and checks can take it like any fact."""

from enum import Enum
from typing import NamedTuple

from nodecheck.settings.model import Settings


class Mode(Enum):
    MANUAL = "manual"
    CRON = "cron"
    PREFLIGHT = "preflight"
    AGENT = "agent"

    @property
    def periodic(self) -> bool:
        return self in (Mode.CRON, Mode.AGENT)


class Request(NamedTuple):
    mode: Mode = Mode.MANUAL
    timeout: float = 20
    settings: Settings = Settings()
    settings_error: str = ""  # why a periodic run is on the defaults
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    user: str = ""
    deep: bool = False
