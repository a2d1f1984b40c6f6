"""What a run was asked to do. Probes and checks can take it like any fact."""

from collections.abc import Collection
from enum import Enum
from typing import Optional

from nodecheck.model.record import Record
from nodecheck.model.report import area_of
from nodecheck.model.settings import Settings

CANARY_CHECK = "jobs.canary"
REQUIRED_MOUNTS_CHECK = "mounts.required"
SETTINGS_CHECK = "config.settings"


class Mode(Enum):
    MANUAL = "manual"
    CRON = "cron"
    PREFLIGHT = "preflight"
    AGENT = "agent"

    @property
    def periodic(self) -> bool:
        return self in (Mode.CRON, Mode.AGENT)


class StartdConfig(Record):
    """Its own configuration, which holds until the next reconfig."""

    summary: str  # as `condor_config_val -summary` prints it
    configured: float  # when it last read the files
    expanded: dict[str, str] = {}  # the knobs that depend on who reads them


class Request(Record, rename={"startd_config": "startds_word"}):
    mode: Mode = Mode.MANUAL
    timeout: float = 20
    settings: Settings = Settings()
    settings_error: str = ""  # why a periodic run is on the defaults
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    user: str = ""
    deep: bool = False
    period: int = 0  # of the hook, if the startd told it
    watches: bool = False  # the hook stays, so the period that it was told may be out of date
    doubts_jobs_start: bool = False  # the last verdict did
    spares_automounts: bool = False  # they answered lately, and must be left to expire
    host: str = ""
    settings_are_unread: bool = False  # their files gave no answer, so no other check runs
    is_rushed: bool = False  # a monitor set the timeout, which is too short to prove some hangs
    # What the hook that stays remembers of its startd:
    startd_config: Optional[StartdConfig] = None
    began_with: dict[str, str] = {}  # the knobs that no reconfig changes

    @property
    def sends_canary(self) -> bool:
        return self.runs(CANARY_CHECK)

    def asks(self, check_id: str) -> bool:
        """Whether the command line selects it."""
        return is_selected(check_id, self.only, self.skip)

    def allows(self, check_id: str) -> bool:
        """Whether the settings leave it on. Naming it in --only overrules them."""
        turned_off = set(self.settings.skip) - set(self.only)
        return check_id in self.only or is_selected(check_id, (), turned_off)

    def runs(self, check_id: str) -> bool:
        return self.asks(check_id) and self.allows(check_id)


def is_selected(check_id: str, only: Collection[str], skip: Collection[str]) -> bool:
    names = {check_id, area_of(check_id)}
    if check_id.endswith(".*"):
        only = {area_of(selector) for selector in only}
    return (not only or not names.isdisjoint(only)) and names.isdisjoint(skip)
