"""Reads the node's history: the hook's copy and the agent's."""

import os
import time

from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, NotApplicable, Unavailable, known
from nodecheck.model.history import History
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Request
from nodecheck.probes.host.accounts import Identities
from nodecheck.store import HISTORY, RECENT_HISTORY
from nodecheck.store.cache import chosen_folder
from nodecheck.store.history import disk_folder

_USUAL_LOG, _MEMORY = "/var/log/condor", "memory"


class WholeHistory(Record):
    history: History


@probe(deadline=3, quick=True)
def read_recent_history(
    request: Request, config: Attempt[Config], who: Attempt[Identities]
) -> History:
    """the node's history"""
    own, folder = RECENT_HISTORY.load(History), disk_folder(os.geteuid(), _log_folder(config))
    if request.mode.periodic and folder and own == History():  # the first run since the boot
        _, kept = HISTORY.copy_in(folder, os.geteuid(), History) or (0, own)
        own = replace(kept, is_on_disk=False)
    recent = own.joined(*_of_other_accounts(who)).recent(time.time())
    is_on_disk = own.is_on_disk and set(recent.episodes) <= set(own.episodes)
    return replace(recent, is_on_disk=is_on_disk)


def _each_copy(config: Attempt[Config], who: Attempt[Identities]) -> list[Target]:
    """A disk that hangs must not hide the others."""
    return [Target(folder) for folder in (_MEMORY, *_owners_by_folder(config, who))]


@probe(plan=_each_copy, deadline=5)
def read_history(target: Target, config: Attempt[Config], who: Attempt[Identities]) -> WholeHistory:
    """the history in {}"""
    if target.key == _MEMORY:
        return WholeHistory(RECENT_HISTORY.load(History).joined(*_of_other_accounts(who)))
    path, owner = f"{target.key}/{HISTORY.file}", _owners_by_folder(config, who)[target.key]
    try:
        os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        raise NotApplicable(f"there is no {path}") from None
    except OSError as error:
        raise Unavailable(f"cannot read {path}: {error.strerror}") from None
    if not (copy := HISTORY.copy_in(target.key, owner, History)):
        raise Unavailable(f"{path} is damaged, another account's, or of a later version")
    return WholeHistory(copy[1])


def _of_other_accounts(who: Attempt[Identities]) -> list[History]:
    writers = {0, who.condor.uid} if isinstance(who, Identities) else {0}
    return [RECENT_HISTORY.load(History, uid) for uid in writers - {os.geteuid()}]


def _owners_by_folder(config: Attempt[Config], who: Attempt[Identities]) -> dict[str, int]:
    if chosen_folder():
        return {chosen_folder(): os.geteuid()}
    condor = who.condor.uid if isinstance(who, Identities) else os.geteuid()
    return {disk_folder(uid, _log_folder(config) or _USUAL_LOG): uid for uid in (0, condor)}


def _log_folder(config: Attempt[Config]) -> str:
    return known(config, Config({})).text("LOG")
