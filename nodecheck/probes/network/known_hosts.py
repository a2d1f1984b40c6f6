"""HTCondor's programs record each new SSL certificate that they meet, as trusted or as not.

The daemons go by root's record, so a probe's programs get a copy to write in.
"""

import os
import pwd
from contextlib import ExitStack, suppress

from nodecheck.condor.knobs import Config
from nodecheck.model.record import replace
from nodecheck.probes.condor.tools import run_tool
from nodecheck.system.files import read_text
from nodecheck.system.homes import scratch_home
from nodecheck.system.programs import Output


def ask_another_host(config: Config, tool: str, *arguments: str) -> Output:
    """As `run_tool`. Call it only in a probe, since it changes HOME."""
    with ExitStack() as stack:
        with suppress(OSError):  # with no room for a copy, an answer matters more
            stack.enter_context(scratch_home())
            with open(copy := os.path.expanduser("~/known_hosts"), "w") as file:
                file.write(read_text(_record_of(config)))
            environment = config.environment | {"_CONDOR_SEC_KNOWN_HOSTS": copy}
            config = replace(config, environment=environment)
        return run_tool(config, tool, *arguments)


def _record_of(config: Config) -> str:
    if chosen := config.text("SEC_KNOWN_HOSTS"):
        return chosen
    with suppress(KeyError):
        if os.geteuid() != 0:
            return f"{pwd.getpwuid(os.geteuid()).pw_dir}/.condor/known_hosts"
    return config.text("SEC_SYSTEM_KNOWN_HOSTS")
