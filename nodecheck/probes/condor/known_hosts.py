"""HTCondor's programs record each new SSL certificate that they meet, as trusted or as not.

The daemons go by root's record, so a probe's programs get a copy to write in.
"""

import os
import pwd
from contextlib import ExitStack, suppress
from typing import Optional

from nodecheck.condor.knobs import Config
from nodecheck.model.record import replace
from nodecheck.probes.condor.tools import run_tool
from nodecheck.system.files import read_text
from nodecheck.system.parent import parent_startd
from nodecheck.system.programs import MAX_OUTPUT_BYTES, Output
from nodecheck.system.temp_home import temp_folder


def ask_a_daemon(
    config: Config,
    tool: str,
    *arguments: str,
    patience: Optional[float] = None,
    limit: int = MAX_OUTPUT_BYTES,
) -> Output:
    """As `run_tool`."""
    with ExitStack() as stack:
        # A startd's own child is let in without a certificate, and must cost little.
        if parent_startd().address not in arguments:
            with suppress(OSError):  # with no room for a copy, an answer matters more
                config = _with_a_copy(config, stack.enter_context(temp_folder()))
        return run_tool(config, tool, *arguments, patience=patience, limit=limit)


def _with_a_copy(config: Config, folder: str) -> Config:
    with open(copy := f"{folder}/known_hosts", "w") as file:
        file.write(read_text(_record_of(config)))
    return replace(config, environment=config.environment | {"_CONDOR_SEC_KNOWN_HOSTS": copy})


def _record_of(config: Config) -> str:
    if chosen := config.text("SEC_KNOWN_HOSTS"):
        return chosen
    with suppress(KeyError):
        if os.geteuid() != 0:
            return f"{pwd.getpwuid(os.geteuid()).pw_dir}/.condor/known_hosts"
    return config.text("SEC_SYSTEM_KNOWN_HOSTS")
