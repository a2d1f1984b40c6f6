"""`nodecheck agent`: one run as root, for what the hook cannot see and a dead startd cannot say."""

import time
from typing import NamedTuple

from nodecheck.condor.hosts import own_name
from nodecheck.condor.knobs import Config
from nodecheck.engine.handover import leave_report
from nodecheck.engine.history import History
from nodecheck.engine.probe import NoAnswer, known
from nodecheck.engine.run import examine
from nodecheck.engine.scheduler import gather
from nodecheck.engine.state import RUN_FOLDER, load_history, save_history
from nodecheck.outputs import classad, json, monitoring
from nodecheck.periodic import conclude, with_settings
from nodecheck.probes.config import read_config
from nodecheck.probes.delivery import Advertised, Parcel, TextfileWritten
from nodecheck.report import Report
from nodecheck.request import Request

_HISTORY, _DELIVERY_HISTORY = "agent", "delivery"
_SHARE_FOR_DELIVERY = 0.2


class Outcome(NamedTuple):
    report: Report
    is_news: bool
    undelivered: list[str]  # why, for each place that the report has stopped reaching


def run_agent(request: Request, settings_file: str) -> Outcome:
    end = time.monotonic() + request.timeout
    request = request._replace(timeout=request.timeout * (1 - _SHARE_FOR_DELIVERY))
    request = with_settings(request, settings_file)
    findings, facts = examine(request, first=[read_config])
    report, is_news = conclude(_HISTORY, findings, load_history(_HISTORY))
    undelivered = []
    try:
        leave_report(json.document(report), report.time + classad.LEAST_VALIDITY)
    except OSError as error:
        undelivered.append(f"cannot write in {RUN_FOLDER}: {error.strerror or error}")
    config = known(facts[Config], Config({}))
    undelivered += _deliver(report, request, config, end - time.monotonic())
    return Outcome(report, is_news, undelivered if _is_new_trouble(undelivered) else [])


def _is_new_trouble(undelivered: list[str]) -> bool:
    """A collector that is away for a day must not fill the journal."""
    told = History(announced=" ".join(reason[:20] for reason in undelivered))
    earlier = load_history(_DELIVERY_HISTORY)
    if told != earlier:
        save_history(_DELIVERY_HISTORY, told, time.time())
    return told != earlier


def _deliver(report: Report, request: Request, config: Config, seconds: float) -> list[str]:
    settings = request.settings.agent
    wanted: list[type] = [TextfileWritten] if settings.textfile else []
    if settings.advertise and config.tools:
        wanted.append(Advertised)
    parcel = Parcel(_own_ad(report, config), monitoring.prometheus(report), settings.textfile)
    facts = gather(wanted, [parcel, config], seconds)
    return [facts[kind].reason for kind in wanted if isinstance(facts[kind], NoAnswer)]


def _own_ad(report: Report, config: Config) -> str:
    name = own_name(config) or report.host
    return classad.as_ad(
        {
            "MyType": "NodeCheck",
            "Name": name,
            "Machine": name,
            "ClassAdLifetime": classad.LEAST_VALIDITY,
            "DetectedCpus": report.measured("cpus"),
            **classad.attributes(report),
        }
    )
