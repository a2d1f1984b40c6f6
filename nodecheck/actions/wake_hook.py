"""Has the watching hook see at once that the record of maintenance has changed."""

import os
import signal
from contextlib import suppress

from nodecheck.model.facts import Done
from nodecheck.model.probe import probe
from nodecheck.probes.condor.processes import Daemons
from nodecheck.store import MAINTENANCE

WAKE_SIGNAL = signal.SIGCONT  # it harms no process that gets it by mistake


class HookWoken(Done): ...


@probe(deadline=3)
def wake_the_hook(daemons: Daemons) -> HookWoken:
    """the hook"""
    import psutil

    os.utime(MAINTENANCE.path)  # without the signal, the hook sees this within seconds
    for child in psutil.Process(daemons.startd.pid).children() if daemons.startd else ():
        with suppress(psutil.Error):
            if {"cron", "--watch"} <= set(child.cmdline()):
                child.send_signal(WAKE_SIGNAL)
    return HookWoken()
