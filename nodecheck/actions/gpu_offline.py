"""Changes the record of the cards that are out, and has the running startd follow it.

It runs only for `gpu.auto_offline` and `nodecheck gpu`.
"""

import os
import signal
import time
from contextlib import suppress

from nodecheck.condor.gpus import OFFLINE_KNOB
from nodecheck.condor.knobs import Config
from nodecheck.condor.offline import OFFLINE_FILE, POINTER, POINTER_NAME, offline_lines
from nodecheck.model.facts import NoFact, Unavailable
from nodecheck.model.offline_gpus import OfflineChange, OfflineGpus
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.probes.condor.processes import Daemons, find_process
from nodecheck.probes.condor.startd import query_slots
from nodecheck.probes.gpu.offer import Offer, offer_in, read_offline_gpus, remember
from nodecheck.store import OFFLINE_GPUS
from nodecheck.store.format import RUN_FOLDER
from nodecheck.system.files import read_text
from nodecheck.system.private import locked, write_atomically, write_private

DEADLINE = 20
_PATIENCE_SECONDS, _POLL_SECONDS = 4, 0.25


class OfflineRequest(Record):
    change: OfflineChange
    offer: Offer
    objection: str = ""  # to a reconfig


class OfflineResult(Record):
    taken_out: OfflineGpus
    offer: Offer


@probe(deadline=DEADLINE, stretches=False)
def apply_offline_change(order: OfflineRequest, config: Config, daemons: Daemons) -> OfflineResult:
    """the startd, told which GPUs to leave out"""
    try:
        with locked(RUN_FOLDER, "gpus"):
            before = read_offline_gpus()
            taken_out = before.revised(order.change)
            if taken_out != before:  # also where the disk's copy is not as it should be
                OFFLINE_GPUS.save(taken_out)
            startd = _Startd(config, daemons, order.offer)
            trouble = startd.follow(taken_out, order)
            if trouble != taken_out.trouble:
                OFFLINE_GPUS.save(taken_out := replace(taken_out, trouble=trouble))
    except OSError as error:
        raise Unavailable(f"cannot write in {RUN_FOLDER}: {error.strerror or error}") from None
    return OfflineResult(read_offline_gpus(), startd.offer)


class _Startd:
    def __init__(self, config: Config, daemons: Daemons, offer: Offer) -> None:
        self.config, self.daemons, self.offer = config, daemons, offer
        self.pid = daemons.startd.pid if daemons.startd else 0
        self.folder = os.path.dirname(config.own_file)

    def follow(self, taken_out: OfflineGpus, order: OfflineRequest) -> str:
        """Gives what kept it from doing so."""
        ids = [one for one in self.offer.ids if one in taken_out.cards]
        try:
            lines = offline_lines(self.pid, ids) if ids else ""
        except ValueError as error:
            return str(error)
        is_written = lines == read_text(OFFLINE_FILE)
        if is_written and self._has_offline(ids):
            return ""
        if is_written and taken_out.trouble and not order.change.by_hand:
            return taken_out.trouble  # another reconfig would do no better
        if order.objection:
            return order.objection
        self._write(lines)
        if self._reconfigure(ids):
            return ""
        try:
            folder = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
            write_atomically(folder, POINTER_NAME, POINTER.encode())
        except OSError as error:
            return f"cannot write {self.folder}/{POINTER_NAME}: {error.strerror}"
        return "" if self._reconfigure(ids) else self._why_not()

    def _write(self, lines: str) -> None:
        if lines:
            write_private(*os.path.split(OFFLINE_FILE), lines.encode())
            return
        for path in (OFFLINE_FILE, f"{self.folder}/{POINTER_NAME}"):
            with suppress(OSError):
                os.unlink(path)

    def _has_offline(self, ids: list[str]) -> bool:
        return set(ids) <= set(self.offer.offline)

    def _reconfigure(self, ids: list[str]) -> bool:
        """By a signal, which needs no credential, network or name server."""
        process = find_process(self.pid)
        if not process or process.name != "condor_startd":
            return True  # the next one is told once it runs
        os.kill(self.pid, signal.SIGHUP)
        meant = {*ids, *self.config.words(OFFLINE_KNOB)}
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < give_up:
            time.sleep(_POLL_SECONDS)
            with suppress(NoFact):
                self.offer = offer_in(query_slots(self.config, self.daemons))
                remember(self.offer, self.pid)
                if self._has_offline(ids) and meant.issuperset(self.offer.offline):
                    break
        return self._has_offline(ids)

    def _why_not(self) -> str:
        if self.config.file_of(OFFLINE_KNOB) in ("", OFFLINE_FILE):
            return f"the startd has not heeded {self.folder}/{POINTER_NAME}"
        return f"{self.config.cite(OFFLINE_KNOB)} is read last; add $({OFFLINE_KNOB}) and reconfig"
