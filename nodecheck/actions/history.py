"""Adds to the node's history: first in memory, and then on a disk, which may hang."""

import os

from nodecheck.condor.knobs import Config
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import Done, Facts, fact_in
from nodecheck.model.history import History, HistoryUpdate
from nodecheck.model.probe import probe
from nodecheck.model.record import Record
from nodecheck.model.report import Verdict
from nodecheck.store.history import add_in_memory, add_on_disk, disk_folder

_SECONDS = 6


class HistoryAddition(Record):
    past: History  # as the run had it
    update: HistoryUpdate


class RecentHistory(Record):
    history: History


class HistoryWritten(Done): ...


def record_in_history(verdict: Verdict, facts: Facts) -> None:
    """If the disk does not take it, the next run tries again."""
    if verdict.update:
        addition = HistoryAddition(fact_in(facts, History()), verdict.update)
        gather({HistoryWritten}, [addition, fact_in(facts, Config({}))], _SECONDS)


@probe(deadline=2, stretches=False)
def write_recent_history(addition: HistoryAddition) -> RecentHistory:
    """the node's history, being noted"""
    return RecentHistory(add_in_memory(addition.past, addition.update))


@probe(deadline=4, stretches=False)
def write_history(
    addition: HistoryAddition, recent: RecentHistory, config: Config
) -> HistoryWritten:
    """the node's history, being written to disk"""
    if folder := disk_folder(os.geteuid(), config.text("LOG")):
        add_on_disk(folder, recent.history, addition.update)
    return HistoryWritten()
