"""Asks the running startd for its own configuration."""

import os
import re
import time
from contextlib import suppress
from functools import cache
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
    asked = time.time()

    @cache
    def ask(*question: str) -> str:
        patience = request.timeout * _SHARE_OF_THE_RUN
        whom = ("-address", address, "-startd")
        said = run_tool(config, "condor_config_val", *whom, *question, patience=patience)
        return "" if said.status else said.stdout.strip()

    try:
        summary = re.sub(written.OF_THE_READER, lambda knob: ask(knob[1].upper()), ask("-summary"))
    except TimeoutError:
        return None
    if not written.in_summary(summary):
        return None
    with suppress(OSError):  # it writes its address again at each reconfig
        return StartdsWord(summary, os.stat(address_file).st_mtime)
    return StartdsWord(summary, asked)


def read_address(path: str) -> str:
    """The address in a daemon's address file, if it is there and well formed."""
    with suppress(OSError):
        line = read_tail(path, 64 * 1024).partition("\n")[0]
        if line.startswith("<") and line.isprintable() and parse_address(line):
            return line
    return ""
