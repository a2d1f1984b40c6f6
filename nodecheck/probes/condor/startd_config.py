"""Asks the running startd for its own configuration."""

import math
import os
import re
import time
from contextlib import suppress
from typing import Optional

from nodecheck.condor import written
from nodecheck.condor.addresses import parse_address
from nodecheck.condor.knobs import Config
from nodecheck.model.request import Mode, Request, StartdConfig
from nodecheck.probes.condor.known_hosts import ask_a_daemon
from nodecheck.system.files import read_tail
from nodecheck.system.parent import parent_startd

_SHARE_OF_THE_RUN = 1 / 6
_ADDRESS_FILE = "STARTD_ADDRESS_FILE"


def ask_for_startd_config(config: Config, request: Request) -> Optional[StartdConfig]:
    """None if there is no startd, or it does not tell soon."""
    if request.startd_config or request.mode is Mode.PREFLIGHT:
        return request.startd_config
    if address := parent_startd().address or read_address(config.text(_ADDRESS_FILE)):
        with suppress(TimeoutError):
            return startd_config(config, address, request.timeout * _SHARE_OF_THE_RUN)
    return None


def startd_config(
    config: Config, address: str, seconds: float = math.inf
) -> Optional[StartdConfig]:
    """Each knob costs the startd a command, so it is asked only for those that the site sets."""
    configured, give_up = time.time(), time.monotonic() + seconds

    def ask(question: str) -> str:
        command = ("condor_config_val", "-address", address, "-startd", question)
        said = ask_a_daemon(config, *command, patience=give_up - time.monotonic())
        return "" if said.status else said.stdout.strip()

    if not (knobs := written.in_summary(summary := ask("-summary"))):
        return None
    personal = (n for n, knob in knobs.items() if re.search(written.OF_THE_READER, knob.text))
    expanded = {name: ask(name) for name in personal}
    with suppress(OSError):  # it writes its address again at each reconfig
        configured = os.stat(config.text(_ADDRESS_FILE)).st_mtime
    return StartdConfig(summary, configured, expanded)


def read_address(path: str) -> str:
    """The address in a daemon's address file, if it is there and well formed."""
    with suppress(OSError):
        line = read_tail(path, 64 * 1024).partition("\n")[0]
        if line.startswith("<") and line.isprintable() and parse_address(line):
            return line
    return ""
