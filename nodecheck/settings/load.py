"""From the --config option to Settings."""

import os

from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import NoAnswer
from nodecheck.model.record import replace
from nodecheck.model.settings import DEFAULT_FILE, Settings, SettingsError, SettingsUnread
from nodecheck.settings.files import SettingsFiles, SettingsPath


def load_settings(given: str = "", timeout: float = 20) -> Settings:
    """Files are read in a child like everything else: they may be on a mount that hangs."""
    given = given and os.path.abspath(given)
    files = gather({SettingsFiles}, [SettingsPath(given)], timeout)[SettingsFiles]
    if isinstance(files, NoAnswer):
        raise SettingsUnread(f"{given or DEFAULT_FILE}: {files.reason}")
    if files.error:
        raise SettingsError(files.error)
    settings = Settings()
    if files.texts:
        from nodecheck.settings.parse import parse

        settings = parse(files.texts)
    return replace(settings, folder=os.path.dirname(given or DEFAULT_FILE))
