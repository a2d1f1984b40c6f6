"""`close`, `open`, `silence` and `unsilence`: record it, and see that the startd has heard."""

import time
from collections.abc import Callable
from typing import Optional

from nodecheck.actions.orders import Amended, Amendment, HookWoken, Mirrored
from nodecheck.condor import dropin
from nodecheck.condor.ads import Ad
from nodecheck.condor.knobs import Config
from nodecheck.condor.verdict_ad import blockers_in
from nodecheck.gather.scheduler import USUAL_TIMEOUT, Progress, gather
from nodecheck.model.facts import (
    Facts,
    NoAnswer,
    NoFact,
    NotApplicable,
    Unavailable,
    fact_in,
)
from nodecheck.model.finding import Finding, Status
from nodecheck.model.maintenance import CLOSED_BY, Maintenance, Notice, OrderResult
from nodecheck.model.record import Record
from nodecheck.model.report import Report
from nodecheck.model.request import Request
from nodecheck.model.run_state import AgentReport, RunState
from nodecheck.model.text import listing
from nodecheck.node.agent import run_agent_again
from nodecheck.node.facts import gather_facts
from nodecheck.node.periodic import TIMEOUT, with_settings
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.startd import Slots
from nodecheck.verdict import decide

_GATE_CHECK = "config.gate"
_LEAKS = ("bypassed", "draining", "attribute-dropped", "hook-dropped", "outdated")
# The hook may have just begun a run, and must end that first.
_PATIENCE_SECONDS, _POLL_SECONDS = TIMEOUT + 15, 0.4
_NO_GATE = (
    "the gate is not enforced here, so nodecheck cannot keep jobs away, and has done nothing."
    " Use condor_drain, or enforce it with nodecheck condor-config --enforce"
)


class _Answer(Record):
    ad: Ad = Ad({})  # the startd's, once it shows the change
    note: str = ""  # why there is no startd to hear of it
    doubt: str = ""  # why one that should hear of it was not seen to


class Maintainer:
    """Its methods raise NoFact with the reason that nothing was done."""

    def __init__(self, settings_file: str, progress: Progress) -> None:
        self._settings_file, self._progress = settings_file, progress
        self._facts: Facts = {}

    def close(self, notice: Notice) -> OrderResult:
        self._look()
        gate = self._judge_the_gate()
        publish = self._facts[Request].settings.publish
        is_heeded = dropin.heeds_the_verdict(self._config, publish.node_is_healthy)
        if gate.status is not Status.UNKNOWN and (not is_heeded or gate.code == "not-in-force"):
            raise Unavailable(_NO_GATE)
        said = [f"Closed {notice.words}", "Running jobs are left alone. To end it: nodecheck open"]
        unkept = self._amend(CLOSED_BY, notice)
        may_leak = gate.status is Status.UNKNOWN or gate.code in _LEAKS

        def has_heard(ad: Ad) -> bool:
            if may_leak:  # the ad then does not call it maintenance, so that no alert is quiet
                return _is_closed(ad)
            is_over = 0 < notice.until <= time.time()
            told = ad.number("NodeCheckMaintenanceSince"), ad.text("NodeCheckMaintenanceAllows")
            return is_over or told == (notice.since, ",".join(notice.allows))

        heard = self._await(has_heard)
        run_agent_again(self._settings_file)
        if may_leak:
            heard = _Answer(doubt=f"But jobs may still come: {gate.summary}")
        return _outcome([*said, heard.note], unkept, heard.doubt)

    def open(self) -> OrderResult:
        was_closed = self._look().maintenance.closed
        said = ["The node is no longer closed." if was_closed else "The node was not closed."]
        unkept = self._amend(CLOSED_BY, None)
        heard = self._await(lambda ad: not _is_closed(ad))
        run_agent_again(self._settings_file)
        return _outcome([*said, heard.note, _what_still_blocks(heard.ad)], unkept, heard.doubt)

    def silence(self, check_id: str, notice: Optional[Notice]) -> OrderResult:
        """Without a notice, it ends the silence."""
        report = self._look(check_id) if notice else self._look()
        found = report.findings.get(check_id)
        if notice and found and found.code == "no-script":
            raise NotApplicable(f"there is no check {check_id}: {found.summary}")
        if notice:
            said = [f"{check_id} is silenced {notice.words}"]
        else:
            how = "is no longer" if check_id in report.maintenance.silenced else "was not"
            said = [f"{check_id} {how} silenced."]
        unkept = self._amend(check_id, notice)
        run_agent_again(self._settings_file)  # first, since the hook may go by its report
        # The ad has whole seconds, and a verdict from this one may have missed that report.
        time.sleep(-time.time() % 1)
        told = int(time.time())

        def has_heard(ad: Ad) -> bool:
            is_silenced = check_id in ad.text("NodeCheckSilenced").split(",")
            return is_silenced == bool(notice) and (ad.number("NodeCheckTime") or 0) >= told

        heard = self._await(has_heard)
        return _outcome([*said, heard.note, _what_still_blocks(heard.ad)], unkept, heard.doubt)

    def _look(self, *check_ids: str) -> Report:
        """A mistake in the settings must not keep anyone from closing the node."""
        request = with_settings(Request(), self._settings_file)
        only = (_GATE_CHECK, *check_ids)
        self._facts = gather_facts(Request(settings=request.settings, only=only), self._progress)
        return decide(self._facts, AgentReport(), RunState()).report

    def _judge_the_gate(self) -> Finding:
        """Even if it is silenced; and where no startd runs, as the next one will have it."""
        facts = self._facts | {Maintenance: Maintenance()}
        if self._has_no_startd():
            facts[Slots] = NotApplicable("no startd runs").answer
        return decide(facts, AgentReport(), RunState()).report.findings[_GATE_CHECK]

    @property
    def _config(self) -> Config:
        return fact_in(self._facts, Config({}))

    def _has_no_startd(self) -> bool:
        daemons = self._facts[Daemons]
        return isinstance(daemons, Daemons) and not (daemons.startd or daemons.hidden)

    def _amend(self, what: str, notice: Optional[Notice]) -> str:
        """Gives what keeps the change from outliving a reboot, if anything does."""
        amended = gather({Amended}, [Amendment(what, notice)], USUAL_TIMEOUT)[Amended]
        if not isinstance(amended, Amended):
            raise NoFact(amended)
        mirrored = gather({Mirrored}, [], USUAL_TIMEOUT)[Mirrored]
        if isinstance(mirrored, NoAnswer):
            return f"But a reboot would undo this: {mirrored.reason}"
        return ""

    def _await(self, has_heard: Callable[[Ad], bool]) -> _Answer:
        config, daemons = self._config, self._facts[Daemons]
        if isinstance(daemons, NoAnswer) and daemons.is_a_gap:
            return _Answer(doubt=f"The startd could not be asked: {daemons.reason}")
        if not dropin.runs_the_hook(config) or self._has_no_startd():
            return _Answer(note="No startd runs the hook now. It takes effect when one does.")
        gather({HookWoken}, [daemons], USUAL_TIMEOUT)
        if not dropin.stays(config):
            return _Answer(
                doubt="It takes effect at the hook's next run; condor_reconfig starts one."
            )
        began = time.monotonic()
        while (waited := time.monotonic() - began) < _PATIENCE_SECONDS:
            self._progress({"the hook to tell the startd": waited})
            slots = gather({Slots}, [config, daemons], USUAL_TIMEOUT)[Slots]
            if not isinstance(slots, Slots):
                return _Answer(doubt=f"It should take effect in seconds, but {slots.reason}")
            if all(map(has_heard, slots.whole)):
                return _Answer(slots.machine)
            time.sleep(_POLL_SECONDS)
        return _Answer(doubt="The startd has not heard of it. To see why: nodecheck --only config")


def _outcome(said: list[str], *doubts: str) -> OrderResult:
    return OrderResult([*said, *doubts], is_done=not any(doubts))


def _is_closed(ad: Ad) -> bool:
    return CLOSED_BY in blockers_in(ad)


def _what_still_blocks(ad: Ad) -> str:
    causes = listing(blockers_in(ad))
    return f"Some or all jobs are still blocked, by {causes}." if causes else ""
