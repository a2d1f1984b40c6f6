"""What the hook and the agent share: they survive bad settings, and remember earlier runs."""

import time

from nodecheck.model.record import replace
from nodecheck.model.request import SETTINGS_CHECK, Request
from nodecheck.model.run_state import RunState
from nodecheck.model.settings import SettingsError, SettingsUnread
from nodecheck.settings.files import load_settings

TIMEOUT = 60
# Over twice autofs's usual timeout, since the hook and the agent each visit.
_AUTOMOUNTS_REST_SECONDS = 1800


def with_hints(request: Request, state: RunState) -> Request:
    spares = 0 <= time.time() - state.mounts_answered < _AUTOMOUNTS_REST_SECONDS
    return replace(request, doubts_jobs_start=state.doubts_jobs_start, spares_automounts=spares)


def with_settings(request: Request, settings_file: str) -> Request:
    started = time.monotonic()
    try:
        request = replace(request, settings=load_settings(settings_file, request.timeout / 2))
    except SettingsUnread as error:  # the defaults might close a node that the settings keep open
        request = replace(
            request, settings_error=str(error), settings_are_unread=True, only=(SETTINGS_CHECK,)
        )
    except SettingsError as error:
        request = replace(request, settings_error=str(error))
    return replace(request, timeout=request.timeout - (time.monotonic() - started))
