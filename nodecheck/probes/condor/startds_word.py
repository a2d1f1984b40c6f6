"""Asks the running startd for its own configuration."""

import os
import re
import time
from contextlib import suppress
from typing import Optional

from nodecheck.condor import written
from nodecheck.condor.addresses import parse_address
from nodecheck.condor.knobs import Config
from nodecheck.model.request import Mode, Request, StartdsWord
from nodecheck.probes.condor.tools import run_tool
from nodecheck.system.files import read_tail
from nodecheck.system.parent import parent_startd

_SHARE_OF_THE_RUN = 1 / 6


def word_of_the_startd(config: Config, request: Request) -> Optional[StartdsWord]:
    """None if there is no startd, or it does not tell."""
    if request.startds_word or request.mode is Mode.PREFLIGHT:
        return request.startds_word
    address_file = config.text("STARTD_ADDRESS_FILE")
    if not (address := parent_startd().address or read_address(address_file)):
        return None
    configured, give_up = time.time(), time.monotonic() + request.timeout * _SHARE_OF_THE_RUN

    def ask(question: str) -> str:
        command = ("condor_config_val", "-address", address, "-startd", question)
        said = run_tool(config, *command, patience=give_up - time.monotonic())
        return "" if said.status else said.stdout.strip()

    try:
        if not (knobs := written.in_summary(summary := ask("-summary"))):
            return None
        personal = (n for n, knob in knobs.items() if re.search(written.OF_THE_READER, knob.text))
        expanded = {name: ask(name) for name in personal}
    except TimeoutError:
        return None
    with suppress(OSError):  # it writes its address again at each reconfig
        configured = os.stat(address_file).st_mtime
    return StartdsWord(summary, configured, expanded)


def read_address(path: str) -> str:
    """The address in a daemon's address file, if it is there and well formed."""
    with suppress(OSError):
        line = read_tail(path, 64 * 1024).partition("\n")[0]
        if line.startswith("<") and line.isprintable() and parse_address(line):
            return line
    return ""
