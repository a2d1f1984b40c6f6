"""What each run of the watching hook tells its parent, and so the next run."""

from typing import Optional

from nodecheck.condor.dropin import command_in
from nodecheck.condor.knobs import Config
from nodecheck.model.closure import Source
from nodecheck.model.facts import Facts
from nodecheck.model.finding import AGENT_STOPPED, Status
from nodecheck.model.record import Record, replace
from nodecheck.model.report import Verdict
from nodecheck.model.request import CANARY_CHECK, StartdConfig
from nodecheck.model.run_state import RunState
from nodecheck.node.log_watcher import WatchedLogs
from nodecheck.node.schedule import NextRunHints
from nodecheck.probes.condor.starters import starter_log


class WatchState(Record):
    hints: NextRunHints
    logs: WatchedLogs = WatchedLogs()
    command: str = ""  # that the configuration now gives for the hook
    state: Optional[RunState] = None
    startd_config: Optional[StartdConfig] = None
    began_with: dict[str, str] = {}

    def after(self, verdict: Verdict, facts: Facts) -> "WatchState":
        hints = _hints_from(verdict, self.hints.period)
        if not isinstance(config := facts.get(Config), Config):
            return replace(self, hints=hints, state=verdict.state)
        return WatchState(
            hints,
            WatchedLogs(starter_log(config), config.text("STARTD_HISTORY")),
            command_in(config),
            verdict.state,
            config.startd_config,
            self.began_with or ({} if config.doubt else config.kept_from_the_start),
        )

    def after_a_lost_run(self) -> "WatchState":
        """The gate may be waiting for its first verdict."""
        return replace(self, hints=replace(self.hints, is_closed=True))


def _hints_from(verdict: Verdict, last_period: int) -> NextRunHints:
    report, findings = verdict.report, verdict.report.findings.values()
    limits_disk = any(one.scope.disk_limits_kib for one in report.closures)
    of_faults = [one for one in report.closures if one.source is Source.CHECK]
    # A small shortfall of disk can last for months, and must not cost a look every half minute.
    lacks_much_disk = limits_disk and "disk.advertised" in report.ids(Status.FAIL)
    # A canary that has hung once is believed the second time.
    may_close = CANARY_CHECK in verdict.state.timeouts
    return NextRunHints(
        verdict.state.period or last_period,
        is_closed=lacks_much_disk or may_close or any(one.scope.kind for one in of_faults),
        awaits_a_job=limits_disk or report.area_status("jobs").is_problem,
        lacks_the_agent=any(one.code == AGENT_STOPPED for one in findings),
        is_closed_to_all=not report.is_fit_for("all"),
        maintenance_ends=report.maintenance.next_end,
    )
