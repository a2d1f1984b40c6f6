"""What the hook and the agent share: they survive bad settings, and remember earlier runs."""

import time

from nodecheck.engine.history import SETTINGS_CHECK, History, steady
from nodecheck.engine.run import report_on
from nodecheck.engine.state import save_history
from nodecheck.report import Finding, Report
from nodecheck.request import Request
from nodecheck.settings.load import load_settings
from nodecheck.settings.model import SettingsError, SettingsUnread

TIMEOUT = 60


def with_settings(request: Request, settings_file: str) -> Request:
    started = time.monotonic()
    try:
        request = request._replace(settings=load_settings(settings_file, request.timeout / 2))
    except SettingsUnread as error:  # the defaults might close a node that the settings keep open
        request = request._replace(settings_error=str(error), only=(SETTINGS_CHECK,))
    except SettingsError as error:
        request = request._replace(settings_error=str(error))
    return request._replace(timeout=request.timeout - (time.monotonic() - started))


def conclude(
    name: str, findings: dict[str, Finding], history: History, audience: str = ""
) -> tuple[Report, bool]:
    """The steadied report, and whether its verdict is news to `audience`."""
    now = time.time()
    findings, remembered = steady(findings, history, int(now))
    report = report_on(findings)
    announced = " ".join((audience, report.status.value, report.verdict()))
    save_history(name, remembered._replace(announced=announced), now)
    return report, announced != history.announced
